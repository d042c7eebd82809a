"""What a language model is shown for a question: solved examples, a picture or a scene's text."""

import dataclasses
import functools
import hashlib
import heapq
import random
from collections.abc import Sequence
from typing import Any

from jaxvqa.data.benchmarks import BenchmarkFolder
from jaxvqa.data.files.questions import stream_questions
from jaxvqa.data.images import pixels_of
from jaxvqa.errors import InputError
from jaxvqa.models.language_model import PLACEHOLDER, Conversation, Turn
from jaxvqa.models.scene_text import scene_text
from jaxvqa.symbolic.questions import Example

TRAINING = "train"


@dataclasses.dataclass(frozen=True)
class Prompting:
    """Every question follows the same `shots`, so a server can cache them."""

    template: str
    shots: Sequence[Example] = ()
    scene_as_text: bool = False

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        shown = [(e.question.text, e.question.answer, self.digest(e)) for e in self.shots]
        return {
            "shots": len(shown),
            "shots_sha256": _digest(repr(shown).encode()) if shown else None,
            "scene_as_text": self.scene_as_text,
        }

    def conversation(self, example: Example) -> Conversation:
        return [*self._solved, self._asking(example)]

    def digest(self, example: Example) -> dict[str, str]:
        """Of what is shown with the question."""
        if self.scene_as_text:
            return {"scene_sha256": _digest(_text_of(example).encode())}
        return {"image_sha256": _digest(example.image or b"")}

    @functools.cached_property
    def _solved(self) -> list[Turn]:
        pairs = ((self._asking(e), Turn("assistant", str(e.question.answer))) for e in self.shots)
        return [turn for pair in pairs for turn in pair]

    def _asking(self, example: Example) -> Turn:
        text = self.template.replace(PLACEHOLDER, example.question.text)
        if self.scene_as_text:
            return Turn("user", f"{_text_of(example)}\n\n{text}")
        return Turn("user", text, pixels_of(example))


def draw_shots(folder: BenchmarkFolder, count: int, seed: int) -> list[Example]:
    """Training examples at random. With one seed, fewer shots are the first of more."""
    if count < 0:
        raise InputError(f"the number of shots cannot be {count}")
    if not count:
        return []
    if TRAINING not in folder.splits:
        raise InputError(f"shots come from the split {TRAINING!r}, which {folder.root} lacks")
    rng, questions = (
        random.Random(seed),
        stream_questions(folder.questions_file(TRAINING), folder.world),
    )
    answered = ((at, each) for at, each in enumerate(questions) if each.answer is not None)
    drawn = dict(heapq.nsmallest(count, answered, key=lambda _: rng.random()))
    if len(drawn) < count:
        raise InputError(f"{count} shots are more than the {len(drawn)} training questions")
    return list(map(folder.examples_of(TRAINING, drawn).__getitem__, drawn))


def _text_of(example: Example) -> str:
    if example.scene is None:
        raise InputError(f"question {example.question.question_index} has no scene to put in words")
    return scene_text(example.scene)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
