"""What a test split shares with training that it should not: scenes, and what is held out."""

import dataclasses
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from jaxvqa.errors import InputError, located
from jaxvqa.symbolic.analysis.patterns import Pattern, description, parse_pattern
from jaxvqa.symbolic.questions import Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import VALUE_OF

_WORD = re.compile(rf"\b({'|'.join(VALUE_OF)})s?\b")
_PHRASE = re.compile(rf"{_WORD.pattern}(?:(?<!s),?\s+{_WORD.pattern})*")
# Positions pass through float32 in TFDS and are rounded by some writers.
_SAME_PLACE = 0.02

_Fingerprint = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class HeldOut:
    """Combinations that training must lack, in its "questions" or in its "scenes"; and patterns
    that its programs must not match.
    """

    combinations: tuple[frozenset[str], ...]
    of: str = "questions"
    patterns: tuple[Pattern, ...] = ()

    @classmethod
    def parse(cls, phrases: Iterable[str], of: str = "questions") -> "HeldOut":
        """From phrases such as "red cubes", "shiny,ball" or "union > same_*"."""
        with located("held out"):
            found = {phrase: description(re.sub(r"[-_+/]", " ", phrase)) for phrase in phrases}
            patterns = tuple(parse_pattern(phrase) for phrase in found if not found[phrase])
        if patterns and of != "questions":
            raise InputError("held out: only a description can be held out of scenes")
        return cls(tuple(frozenset(values) for values in found.values() if values), of, patterns)

    def occurs_in(self, question: Question, scene: Scene) -> bool:
        if self.patterns and question.program is None:
            raise InputError(
                f"question {question.question_index} has no program to match a pattern with"
            )
        if any(pattern.matches(question.program or ()) for pattern in self.patterns):
            return True
        kinds = (item.kind for item in scene.objects)
        groups = _descriptions(question) if self.of == "questions" else kinds
        return any(each.issubset(group) for group in groups for each in self.combinations)


def _descriptions(question: Question) -> Iterator[Iterable[str]]:
    """The values in each noun phrase of the text, and in each chain of the program's filters."""
    for phrase in _PHRASE.finditer(question.text.lower()):
        yield [VALUE_OF[word] for word in _WORD.findall(phrase[0])]
    chains: dict[int, tuple[str, ...]] = {}
    for position, node in enumerate(question.program or ()):
        if node.operator == "remove":
            yield node.values
        elif node.operator.startswith("filter_") and node.inputs:
            chains[position] = (*chains.get(node.inputs[0], ()), *node.values)
            yield chains[position]


@dataclasses.dataclass
class _Side:
    """Training, or the rest."""

    scenes: dict[int, Scene] = dataclasses.field(default_factory=dict)
    questions: int = 0
    held_out_ids: list[int] = dataclasses.field(default_factory=list)


class Leaks:
    def __init__(self, held_out: HeldOut | None) -> None:
        self._held_out = held_out
        self._training, self._tested = _Side(), _Side()

    def add(self, question: Question, scene: Scene, *, trains: bool) -> None:
        side = self._training if trains else self._tested
        side.scenes[scene.image_index] = scene
        side.questions += 1
        if self._held_out and self._held_out.occurs_in(question, scene):
            side.held_out_ids.append(question.question_index)

    def to_json(self) -> dict[str, Any]:
        """None stands for a check that could not be made, which is not the same as no leak."""
        training, tested = self._training, self._tested
        pairs = _shared(tested.scenes.values(), training.scenes.values())
        shared = list(pairs) if training.questions and tested.questions else None
        checks_training = self._held_out and training.questions
        checks_tested = self._held_out and tested.questions
        return {
            "training_questions": training.questions,
            "other_questions": tested.questions,
            "shared_scenes": None if shared is None else len(shared),
            "shared_scene_pairs": shared or [],
            "held_out_in_training": len(training.held_out_ids) if checks_training else None,
            "held_out_in_training_ids": training.held_out_ids,
            "held_out_in_other": len(tested.held_out_ids) if checks_tested else None,
        }


def _shared(tested: Iterable[Scene], training: Iterable[Scene]) -> Iterator[dict[str, int]]:
    """Scenes that hold the same objects in the same places, whatever their indices or order."""
    candidates: dict[_Fingerprint, list[Scene]] = {}
    for scene in training:
        candidates.setdefault(_fingerprint(scene), []).append(scene)
    for scene in tested:
        twins = (c for c in candidates.get(_fingerprint(scene), ()) if _same_places(scene, c))
        if twin := next(twins, None):
            yield {"image_index": scene.image_index, "training_image_index": twin.image_index}


def _fingerprint(scene: Scene) -> _Fingerprint:
    return tuple(sorted(item.kind_mask for item in scene.objects))


def _same_places(scene: Scene, other: Scene) -> bool:
    """Where a position is not given, the attributes alone decide."""
    return all(
        any(
            a.kind == b.kind
            and not (a.position and b.position and math.dist(a.position, b.position) > _SAME_PLACE)
            for b in other.objects
        )
        for a in scene.objects
    )
