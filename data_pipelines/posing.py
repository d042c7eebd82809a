"""Poses a split's questions, each about the next scene that can bear it."""

import dataclasses
import functools
import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from data_pipelines.questions.balance import Balance
from data_pipelines.questions.everyday import sentences
from data_pipelines.questions.instantiation import Rejected, Rules, instantiate
from data_pipelines.questions.templates import Template
from data_pipelines.scene_sources import SceneAndImage
from data_pipelines.template_turns import TemplateTurns
from jaxvqa.errors import InputError
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.attributes import ATTRIBUTE_OF
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.symbolic.operators import MAX_NUMBER
from jaxvqa.symbolic.questions import Answer, Example, Question

if TYPE_CHECKING:
    from data_pipelines.splits import Split

EVERYDAY = "everyday"  # the family that comes from a grammar, not from templates
_PLAIN_ANSWERS = {*range(MAX_NUMBER + 1), "yes", "no", *ATTRIBUTE_OF}
_TRIES_PER_SCENE = 40
_SCENES_PER_QUESTION = 250


def pose_questions(
    split: "Split", scenes: Callable[[], Iterable[SceneAndImage]]
) -> Iterator[Example]:
    """A question for each scene in turn, going round the scenes again if they run out.

    Templates and hop counts take turns too, so any prefix of a split is representative of it. A
    scene that cannot bear the question whose turn it is is passed over for that round.
    """
    sampler, stream = split.scenes.sampler, _rounds(scenes)
    balance = Balance() if split.rules.balanced else None
    shots = dataclasses.replace(split.rules, excluded=(), required=split.rules.excluded)
    turns = functools.cache(lambda rules: TemplateTurns(split, rules))
    for index in range(split.size):
        # Seeded by the hops too, or a 2-hop test question would extend the 1-hop one.
        rng = random.Random(f"{sampler.seed}/{sampler.partition}/{split.hops}/question {index}")
        if split.family == EVERYDAY:
            yield _pose_everyday(index, stream, rng, answered=sampler.partition != "train")
        else:
            rules = shots if index < split.shots else split.rules
            yield _pose(turns(rules).turn(index, rng), index, stream, rules, rng, balance)


def _rounds(scenes: Callable[[], Iterable[SceneAndImage]]) -> Iterator[SceneAndImage]:
    while True:
        empty = True
        for shown in scenes():
            empty = False
            yield shown
        if empty:
            raise InputError("there are no scenes that fit the split")


def _pose(
    templates: Iterator[Template],
    index: int,
    scenes: Iterator[SceneAndImage],
    rules: Rules,
    rng: random.Random,
    balance: Balance | None,
) -> Example:
    rejections: Counter[str] = Counter()
    for template, shown in itertools.islice(
        zip(templates, scenes, strict=False), _SCENES_PER_QUESTION
    ):
        # A long template costs more to try, and a split that cannot be had must fail quickly.
        for _ in range(max(2, min(_TRIES_PER_SCENE, 8 * _TRIES_PER_SCENE // len(template.nodes)))):
            try:
                text, program, answer = instantiate(template, shown[0], rules, rng, balance)
            except Rejected as rejection:
                rejections[str(rejection)] += 1
                continue
            return _example(index, text, program, answer, shown, template.name)
    causes = [f"{cause} ({count} times)" for cause, count in rejections.most_common(3)]
    raise InputError(
        f"the split cannot be satisfied: no question from {template.name} in "
        f"{_SCENES_PER_QUESTION} scenes. Attempts failed on {'; '.join(causes)}"
    )


def _pose_everyday(
    index: int, scenes: Iterator[SceneAndImage], rng: random.Random, answered: bool
) -> Example:
    """The grammar does not look at scenes, and many a description fits nothing in one.

    A parser can learn from such a question all the same, so only others need to be `answered`:
    with a count, "yes", "no" or a value, which is what scoring knows.
    """
    while True:
        text, program = sentences.sample(rng)
        for shown in itertools.islice(scenes, _TRIES_PER_SCENE):
            answer = try_execute(program, shown[0])
            if not answered or answer in _PLAIN_ANSWERS:
                return _example(index, text, program, answer, shown)


def _example(
    index: int,
    text: str,
    program: programs.Program,
    answer: Answer | None,
    shown: SceneAndImage,
    template: str = EVERYDAY,
) -> Example:
    scene, hops = shown[0], len(programs.hop_positions(program)) or None
    about = (scene.image_filename, scene.split, hops, template)
    return Example(Question(text, scene.image_index, index, program, answer, *about), *shown)
