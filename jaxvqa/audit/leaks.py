"""What a test split shares with training that it should not: scenes, and what is held out."""

import dataclasses
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from jaxvqa.errors import InputError, located
from jaxvqa.symbolic.analysis.patterns import Pattern, description, parse_pattern, term_forms
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.programs import terms_of
from jaxvqa.symbolic.questions import Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import Kind, World

# Positions pass through float32 in TFDS and are rounded by some writers.
_SAME_PLACE = 0.02

_Fingerprint = tuple[Kind, ...]


@dataclasses.dataclass(frozen=True)
class HeldOut:
    """Combinations that training must lack, in its "questions" or in its "scenes"; and patterns
    that its programs must not match.
    """

    combinations: tuple[frozenset[str], ...]
    of: str = "questions"
    patterns: tuple[Pattern, ...] = ()

    @classmethod
    def parse(
        cls, phrases: Iterable[str], of: str = "questions", world: World = CLEVR
    ) -> "HeldOut":
        """From phrases such as "red cubes", "shiny,ball" or "union > same_*"."""
        with located("held out"):
            found = {
                phrase: description(phrase, world)
                or description(re.sub("[-+/]", " ", phrase), world)
                for phrase in phrases
            }
            patterns = tuple(parse_pattern(phrase, world) for phrase in found if not found[phrase])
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
        world = scene.world
        groups = _descriptions(question, world) if self.of == "questions" else scene.kinds
        implied = map(world.with_categories, groups)
        return any(each <= group for group in implied for each in self.combinations)


def _descriptions(question: Question, world: World) -> Iterator[Iterable[str]]:
    """The terms in each noun phrase of the text, and in each chain of the program's filters.

    Outside CLEVR a word may have several meanings, so there a program alone decides.
    """
    if world is CLEVR or question.program is None:
        yield from _noun_phrases(spaced(question.text.lower()), world)
    chains: dict[int, tuple[str, ...]] = {}
    for position, node in enumerate(question.program or ()):
        if node.operator == "remove":
            yield terms_of(node, world)
        elif node.operator.startswith("filter_") and node.inputs:
            chains[position] = (*chains.get(node.inputs[0], ()), *terms_of(node, world))
            yield chains[position]


def _noun_phrases(text: str, world: World) -> Iterator[list[str]]:
    pattern, named = term_forms(world)
    for words in (w for relation in world.relations for w in world.words(relation) if " " in w):
        text = text.replace(f" {words} ", " | ")
    phrase, end = list[str](), 0
    for match in pattern.finditer(text):
        ended = phrase and world.attribute_of[phrase[-1]] == world.noun and text[end - 1] == "s"
        goes_on = not ended and re.fullmatch(r",?\s+", text[end : match.start()])
        phrase, end = [*(phrase if goes_on else ()), *named[match[0]]], match.end()
        yield phrase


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
    return tuple(sorted(scene.kinds))


def _same_places(scene: Scene, other: Scene) -> bool:
    """Where a position is not given, the attributes alone decide."""
    return all(
        any(
            kind == other_kind
            and not (a.position and b.position and math.dist(a.position, b.position) > _SAME_PLACE)
            for b, other_kind in zip(other.objects, other.kinds, strict=True)
        )
        for a, kind in zip(scene.objects, scene.kinds, strict=True)
    )
