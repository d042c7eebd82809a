"""What a concept learner is trained and tested on: many simple questions about each render."""

import contextlib
import dataclasses
import functools
import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import tqdm
from ml_collections import ConfigDict

from data_pipelines.questions.families import NESTING
from data_pipelines.splits.definition import define_splits
from data_pipelines.splits.generation import check_satisfiable, generate_about
from data_pipelines.splits.split import Split
from jaxvqa.config import check_at_least
from jaxvqa.data.datasets import ExampleList
from jaxvqa.errors import InputError, first_few, located
from jaxvqa.models.concepts.pictures import check_answer
from jaxvqa.models.concepts.plans import plan_of
from jaxvqa.models.parsers.parser import Parser
from jaxvqa.storage.weights import SHIPPED
from jaxvqa.symbolic.programs import Program, to_nodes
from jaxvqa.symbolic.questions import Answer, Example
from jaxvqa.worlds.loading import world_of

_MOST_COUNTED = 40
_SIMPLE = (0, 0, 1)  # links in one question; deeper ones teach little until much is learned


def load_concept_splits(config: ConfigDict, data_dir: Path, prefix: str) -> dict[str, ExampleList]:
    """Removals alone would teach no relation, so CLEVR's five types of question are added."""
    check_at_least(config, 1, "images")
    if not config.data.image_size:
        raise InputError("a concept learner needs images; set config.data.image_size")
    defined = define_splits(config.data)
    parts = {name: [split] for name, split in defined.items()}
    train = defined["train"]
    if train.family in NESTING and not train.templates:
        parts["train"] = [dataclasses.replace(train, depths=_SIMPLE)]
    else:
        own = train.size // 4
        simple = _as_clevr(train, _SIMPLE, train.size - own)
        parts["train"] = [dataclasses.replace(train, size=own), simple]
        test = next(split for name, split in defined.items() if name.startswith("test"))
        parts["test_clevr"] = [_as_clevr(test, config.data.depths, test.size)]
    parts = {name: each for name, each in parts.items() if name.startswith(prefix)}
    check_satisfiable({name: each[-1] for name, each in parts.items()})
    return {
        name: ExampleList(_numbered(_examples(each, name, config.images, data_dir)))
        for name, each in parts.items()
    }


def with_programs(splits: Mapping[str, ExampleList], config: ConfigDict) -> dict[str, ExampleList]:
    """Gives each question that lacks a program that of `config.parser`.

    A parser may misread, so a program that cannot be learned from is only left out of training.
    """
    world, asked = world_of(config), [e.question for data in splits.values() for e in data]
    for question in asked:
        check_answer(question, world)
    if config.files.questions and not config.from_scenes:  # whichever split a record fell in
        held_out = (e for name in splits if name != "train" for e in splits[name])
        for question in (example.question for example in held_out):
            if question.program and question.answer is not None:
                with located(f"question {question.question_index}"):
                    plan_of(question.program, question.answer, world, _MOST_COUNTED)
    if not (texts := list(dict.fromkeys(q.text for q in asked if not q.program))):
        return dict(splits)
    parser = Parser.load(None if config.parser == SHIPPED else config.parser)
    parsed = dict(zip(texts, parser.parse(texts, warn=False, world=world), strict=True))
    left_out: list[int] = []

    @functools.cache
    def program_of(text: str, answer: Answer | None, trains: bool) -> Program | None:
        with contextlib.suppress(InputError):
            program = to_nodes(parsed[text], world)
            if trains and answer is not None:
                plan_of(program, answer, world, _MOST_COUNTED)
            return program
        return None

    def completed(examples: Iterable[Example], trains: bool) -> Iterator[Example]:
        for example in examples:
            if (question := example.question).program:
                yield example
                continue
            if (program := program_of(question.text, question.answer, trains)) or not trains:
                question = dataclasses.replace(question, program=program)
                yield dataclasses.replace(example, question=question)
            else:
                left_out.append(question.question_index)

    found = {name: ExampleList(completed(data, name == "train")) for name, data in splits.items()}
    if left_out:
        warnings.warn(
            f"{len(left_out)} of {len(splits['train'])} training questions are left out, as the "
            "parser's program for each has no differentiable form or cannot give its answer "
            f"(question {first_few(sorted(left_out))})",
            stacklevel=2,
        )
    return found


def _as_clevr(split: Split, depths: tuple[int, ...], size: int) -> Split:
    rules = dataclasses.replace(split.rules, balanced=True)
    return Split(size, split.scenes, rules, "clevr", depths=depths)


def _examples(parts: list[Split], name: str, most: int, data_dir: Path) -> Iterable[Example]:
    source, size = parts[0].scenes, sum(split.size for split in parts)
    count = min(size, most) if name == "train" else size
    source.prerender(count, data_dir, name)
    shown = list(itertools.islice(source.shown(count, data_dir), count))
    examples = (example for split in parts for example in generate_about(split, lambda: shown))
    return tqdm.tqdm(examples, f"making {name}", size, mininterval=1, delay=1)


def _numbered(examples: Iterable[Example]) -> Iterator[Example]:
    for index, example in enumerate(examples):
        question = dataclasses.replace(example.question, question_index=index)
        yield dataclasses.replace(example, question=question)
