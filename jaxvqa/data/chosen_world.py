"""The world of a command's data, from `--world` and from what its files store."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jaxvqa.data.benchmarks import exported_world
from jaxvqa.data.files.gqa import world_of_files
from jaxvqa.data.files.questions import parse_questions, question_despite_program
from jaxvqa.data.files.scenes import scene_records
from jaxvqa.errors import InferredWorld, InputError
from jaxvqa.storage.files import PathLike
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.programs import Node, Program, split_token
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.inference import infer_world, printed
from jaxvqa.worlds.loading import INFER, WorldSource, load_world, with_code

Paths = Sequence[PathLike | None]


def chosen_world(
    given: WorldSource | None, scenes: Paths = (), questions: Paths = (), model: World | None = None
) -> World | None:
    """The world that is `given`; else that of the files, if they are a benchmark's or GQA's; else
    `model`.

    For "infer", it is read off the scenes, and shown in a warning.
    """
    if given is not None and given != INFER:
        return load_world(given)
    if stored := exported_world(*questions, *scenes):
        return with_code(stored)
    if implied := world_of_files(*questions, *scenes):
        return implied
    if given is None or not any(scenes):
        return load_world(given) if given else model and with_code(model)
    records = (record for path in filter(None, scenes) for _, record in scene_records(path))
    world = infer_world(records, _programs(questions), model and with_code(model))
    warnings.warn(printed(world), InferredWorld, stacklevel=2)
    return world


def with_chosen_world(
    overrides: Mapping[str, Any],
    given: str | None,
    scenes: PathLike | None,
    questions: PathLike | None = None,
) -> dict[str, Any]:
    """A config's overrides, with the world that `--world` names or that the files store."""
    if given and overrides.get("data.world", given) != given:
        raise InputError("--world and --config.data.world name different worlds")
    world = chosen_world(given or overrides.get("data.world"), [scenes], [questions])
    is_implied = world is CLEVR and not given and "data.world" not in overrides
    return {**overrides} if world is None or is_implied else {**overrides, "data.world": world}


def _programs(paths: Paths) -> Iterator[Program]:
    for path in filter(None, paths):
        yield from parse_questions(path, _program)


def _program(record: object, position: int) -> Program:
    """A flat program with operators that CLEVR lacks still names its filters."""
    question, _ = question_despite_program(record, position, CLEVR)
    flat = record.get("program") if isinstance(record, dict) else None
    if question.program or not flat:
        return question.program or ()
    pairs = (split_token(token) for token in (flat.split() if isinstance(flat, str) else flat))
    return tuple(Node(name, (), values) for name, values in pairs)
