"""Generates a split's examples. A scene with no valid question is skipped."""

import dataclasses
import functools
import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import tqdm

from data_pipelines.questions.balance import Balance
from data_pipelines.questions.everyday import misfits, sentences
from data_pipelines.questions.instantiation import Rejected, Rules, instantiate
from data_pipelines.questions.templates import Template
from data_pipelines.scenes.sources import SceneAndImage, check_drawable
from data_pipelines.splits.split import EVERYDAY_VARIED, GRAMMARS, Split
from data_pipelines.splits.template_schedule import TemplateSchedule
from jaxvqa.errors import InputError, located
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.symbolic.operators.table import MAX_NUMBER
from jaxvqa.symbolic.questions import Answer, Example, Question

_PLAIN_ANSWERS = {*range(MAX_NUMBER + 1), "yes", "no"}
_TRIES_PER_SCENE = 40
_SCENES_PER_QUESTION = 250
_MISFIT_EVERY = 3  # of the varied grammar's training questions


def generate(split: Split, data_dir: Path) -> Iterator[Example]:
    """The split's examples. `data_dir` is where rendered images are kept, if it has any."""
    return generate_about(split, lambda: split.scenes.shown(split.size, data_dir))


def with_progress(split: Split, data_dir: Path, name: str, made: list | None = None) -> tqdm.tqdm:
    """`generate`, unless its examples are `made` already, with a bar if it takes a while."""
    return tqdm.tqdm(
        made or generate(split, data_dir), f"making {name}", split.size, mininterval=1, delay=1
    )


def check_satisfiable(splits: Mapping[str, Split]) -> None:
    """Poses each split's first questions without images, so that none fails after rendering."""
    for name, split in splits.items():
        if split.scenes.image_size:
            check_drawable(split.world)
        if not split.scenes.clevr:
            scenes = dataclasses.replace(split.scenes, image_size=())
            size = min(split.size, len(split.depths or split.hops))
            with located(f"split {name}"):
                list(generate(dataclasses.replace(split, size=size, scenes=scenes), Path()))


def generate_about(
    split: Split, scenes: Callable[[], Iterable[SceneAndImage]]
) -> Iterator[Example]:
    """A question for each scene in turn, going round the scenes again if they run out.

    Templates and hop counts take turns too, so any prefix of a split is representative of it. A
    scene with no valid question for the current template is skipped in that round.
    """
    sampler, stream = split.scenes.sampler, _rounds(scenes)
    balance = Balance() if split.rules.balanced else None
    shots = dataclasses.replace(split.rules, excluded=(), required=split.rules.excluded)
    turns = functools.cache(lambda rules: TemplateSchedule(split, rules))
    for index in range(split.size):
        # Seeded by the hops too, or a 2-hop test question would extend the 1-hop one.
        rng = random.Random(f"{sampler.seed}/{sampler.partition}/{split.hops}/question {index}")
        if split.family in GRAMMARS:
            yield _from_grammar(split, index, stream, rng)
        else:
            rules = shots if index < split.shots else split.rules
            yield _from_templates(turns(rules).turn(index, rng), index, stream, rules, rng, balance)


def _rounds(scenes: Callable[[], Iterable[SceneAndImage]]) -> Iterator[SceneAndImage]:
    while True:
        empty = True
        for shown in scenes():
            empty = False
            yield shown
        if empty:
            raise InputError("there are no scenes that fit the split")


def _from_templates(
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


def _from_grammar(
    split: Split, index: int, scenes: Iterator[SceneAndImage], rng: random.Random
) -> Example:
    """The grammar does not look at scenes, and many a description fits nothing in one.

    A parser can learn from such a question all the same, so only those of other splits need an
    answer: a count, "yes", "no" or a value, which is what scoring knows.
    """
    world, varied = split.world, split.family == EVERYDAY_VARIED
    trains = split.scenes.sampler.partition == "train"
    if varied and trains and world is CLEVR and index % _MISFIT_EVERY == _MISFIT_EVERY - 1:
        return _example(index, misfits.sample(rng), None, None, next(scenes), split.family)
    while True:
        text, program = sentences.sample(rng, world=world, varied=varied)
        for shown in itertools.islice(scenes, _TRIES_PER_SCENE):
            answer = try_execute(program, shown[0])
            if trains or answer in _PLAIN_ANSWERS or answer in world.answers.values():
                return _example(index, text, program, answer, shown, split.family)


def _example(
    index: int,
    text: str,
    program: programs.Program | None,
    answer: Answer | None,
    shown: SceneAndImage,
    template: str,
) -> Example:
    scene, hops = shown[0], len(programs.hop_positions(program or (), shown[0].world)) or None
    about = (scene.image_filename, scene.split, hops, template)
    return Example(Question(text, scene.image_index, index, program, answer, *about), *shown)
