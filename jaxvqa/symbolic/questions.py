"""Questions, alone and paired with what they ask about."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING

from jaxvqa.errors import InputError
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.programs import Program, Tokens
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trees import Parse
from jaxvqa.symbolic.world import World

if TYPE_CHECKING:
    from jaxvqa.symbolic.executor import Workings

Answer = int | str  # a number, "yes", "no" or an attribute value


@dataclasses.dataclass(frozen=True)
class Question:
    text: str
    image_index: int
    question_index: int = 0
    program: Program | None = None
    answer: Answer | None = None
    image_filename: str | None = None
    split: str | None = None
    hops: int | None = None  # how many times the question changes the scene, if that is known
    template: str | None = dataclasses.field(default=None, compare=False)  # that it came from
    id: str | None = dataclasses.field(default=None, compare=False)  # its file's own name for it
    type: str | None = dataclasses.field(default=None, compare=False)  # as its file says


@dataclasses.dataclass(frozen=True)
class Example:
    question: Question
    scene: Scene | None = None
    image: bytes | None = None  # an encoded PNG or JPEG
    stated_world: World = dataclasses.field(default=CLEVR, compare=False)  # if it has no scene

    @property
    def world(self) -> World:
        return self.scene.world if self.scene else self.stated_world

    def required_scene(self) -> Scene:
        if self.scene is None:
            raise InputError(f"question {self.question.question_index} has no scene")
        return self.scene


@dataclasses.dataclass(frozen=True)
class Prediction:
    answer: Answer | None  # None if the program failed, and then `error` says why
    program: Tokens | None = None  # None for a model that makes no program
    error: str | None = None
    # These come from the chart parser.
    parse: Parse | None = dataclasses.field(default=None, compare=False)
    confidence: float | None = dataclasses.field(default=None, compare=False)  # from 0 to 1
    doubts: tuple[str, ...] = dataclasses.field(default=(), compare=False)  # in plain words
    # How much of each kind of doubt the confidence was worked out from.
    evidence: Mapping[str, float] = dataclasses.field(default_factory=dict, compare=False)
    is_run: bool = True  # False where a parser had no scene and no image, and gave only a program
    # Where the answer came from probabilities, the likeliest objects of each step.
    workings: "Workings | None" = dataclasses.field(default=None, compare=False)

    @property
    def doubtful(self) -> bool:
        return bool(self.doubts)
