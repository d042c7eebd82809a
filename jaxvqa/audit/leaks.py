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

    def occurs_in(self, question: Question, scene: Scene | None, world: World) -> bool:
        if self.patterns and question.program is None:
            raise InputError(
                f"question {question.question_index} has no program to match a pattern with"
            )
        if any(pattern.matches(question.program or ()) for pattern in self.patterns):
            return True
        if not self.combinations:
            return False
        if self.of == "questions":
            groups: Iterable[Iterable[str]] = _descriptions(question, world)
        elif scene is None:
            raise InputError("what is held out of scenes cannot be looked for without --scenes")
        else:
            groups = scene.kinds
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
    images: set[tuple[int, str | None]] = dataclasses.field(default_factory=set)  # index and name
    questions: int = 0
    held_out_ids: list[int] = dataclasses.field(default_factory=list)


class Leaks:
    def __init__(self, held_out: HeldOut | None, world: World) -> None:
        self._held_out, self._world = held_out, world
        self._training, self._tested = _Side(), _Side()

    def add(self, question: Question, scene: Scene | None, *, trains: bool) -> None:
        side = self._training if trains else self._tested
        side.images.add((question.image_index, question.image_filename))
        # Two photographs may well show things of the same names, and they have no 3D places.
        if scene is not None and not self._world.is_open:
            side.scenes[scene.image_index] = scene
        side.questions += 1
        if self._held_out and self._held_out.occurs_in(question, scene, self._world):
            side.held_out_ids.append(question.question_index)

    def to_json(self) -> dict[str, Any]:
        """None stands for a check that could not be made, which is not the same as no leak."""
        training, tested = self._training, self._tested
        if by_content := bool(tested.scenes and training.scenes):
            pairs = _shared(tested.scenes.values(), training.scenes.values())
        else:
            pairs = _shared_images(tested, training)
        shared = list(pairs) if training.questions and tested.questions else None
        checks_training = self._held_out and training.questions
        checks_tested = self._held_out and tested.questions
        return {
            "training_questions": training.questions,
            "other_questions": tested.questions,
            "shared_scenes": None if shared is None else len(shared),
            "shared_scene_pairs": shared or [],
            "compared_by": "content" if by_content else "name",
            "held_out_in_training": len(training.held_out_ids) if checks_training else None,
            "held_out_in_training_ids": training.held_out_ids,
            "held_out_in_other": len(tested.held_out_ids) if checks_tested else None,
        }


def _shared_images(tested: _Side, training: _Side) -> Iterator[dict[str, int]]:
    """Images of one name; or, where either has none, of one index."""
    by_name = {name: index for index, name in training.images if name}
    indices = {index for index, _ in training.images}
    nameless = {index for index, name in training.images if not name}
    for index, name in sorted(tested.images, key=lambda image: image[0]):
        if name in by_name or index in (nameless if name else indices):
            yield {"image_index": index, "training_image_index": by_name.get(name or "", index)}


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
