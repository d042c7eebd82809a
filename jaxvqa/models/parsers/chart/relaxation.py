"""Relaxes a description that fits no object, or several, until the program runs."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.clevr import MISNAMED
from jaxvqa.symbolic.errors import InapplicableProgram, MissingFact, ProgramError
from jaxvqa.symbolic.operators.definition import SET
from jaxvqa.symbolic.programs import Program, operator_of
from jaxvqa.symbolic.questions import Answer
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trace_text import phrases
from jaxvqa.symbolic.world import World

_VAGUE = ("occurring", "nth", "filter_not", "paired", "odd")


class Relaxed(NamedTuple):
    program: Program
    answer: Answer
    unmatched: tuple[str, ...]  # each description that had to lose or change a part


def relax(program: Program, scene: Scene, most_dropped: int = 3) -> Relaxed:
    """Where `unique` fails it becomes `pick`; where nothing fits, a filter is changed or left out.

    Raises the last `ProgramError` if that does not help.
    """
    unmatched: list[str] = []
    while True:
        try:
            return Relaxed(program, executor.execute(program, scene), tuple(unmatched))
        except ProgramError as error:
            if (at := error.position) is None or isinstance(error, MissingFact):
                raise
            if program[at].operator == "unique":
                program = _with(program, at, operator="pick")
                continue
            if not isinstance(error, InapplicableProgram) or len(unmatched) == most_dropped:
                raise
            if not (options := list(_looser(program, at, scene.world))):
                raise
        unmatched.append(described(program, program[at].inputs[0], scene.world))
        shorter = next(each for each in options if len(each) < len(program))
        passing = (p for p in options if _gets_past(p, scene, at + len(p) - len(program)))
        program = next(passing, shorter)


def _looser(program: Program, position: int, world: World) -> Iterator[Program]:
    """With a colour that people mistake for the one said; or without one of the filters."""
    if operator_of(program[position].operator, world).inputs == (SET,):
        parts = filters(program, position, world)
        for at, (terms, misnomer) in itertools.product(parts, MISNAMED.items()):
            node = program[at]
            if (
                node.values == (misnomer,)
                and node.operator == "filter_color"
                and terms[0] in world.attributes["color"]
            ):
                yield _with(program, at, values=terms[:1])
        yield from (programs.without_hops(program, [at]) for at in parts)


def _with(program: Program, at: int, **fields: Any) -> Program:
    return (*program[:at], dataclasses.replace(program[at], **fields), *program[at + 1 :])


def described(program: Program, position: int, world: World) -> str:
    return str(phrases(program, range(position + 1), world)[position])


def _gets_past(program: Program, scene: Scene, position: int) -> bool:
    try:
        executor.execute(program, scene)
    except ProgramError as error:
        return (error.position or 0) > position
    return True


def _dispensable(world: World) -> list[str]:
    """The parts of a description that may be given up, from the one that people most often get
    wrong: a material before a size, a size before a colour, and the noun last.
    """
    adjectives = [name for name in world.attributes if name != world.noun]
    adjectives.sort(key=lambda name: (name == "color", name == "size"))
    return ["foreign", *(f"filter_{name}" for name in adjectives), *_VAGUE, f"filter_{world.noun}"]


def filters(program: Program, position: int, world: World) -> list[int]:
    """The positions of the dispensable parts of the description that a node takes."""
    found, dispensable = [], _dispensable(world)
    while program[position].inputs:
        position = program[position].inputs[0]
        if program[position].operator in dispensable:
            found.append(position)
        elif not operator_of(program[position].operator, world).commutes:
            break
    return sorted(found, key=lambda p: dispensable.index(program[p].operator))
