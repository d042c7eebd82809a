"""Relaxes a description that fits no object, or several, until the program runs."""

import dataclasses
from typing import NamedTuple

from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.errors import InapplicableProgram, ProgramError
from jaxvqa.symbolic.operators.definition import SET
from jaxvqa.symbolic.programs import Program, operator_of
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trace_text import phrases
from jaxvqa.symbolic.world import World

_VAGUE = ("occurring", "nth", "filter_not", "paired", "odd")
_MOST_DROPPED = 3


class Loosened(NamedTuple):
    program: Program
    unmatched: tuple[str, ...]  # each description that had to lose a part


def relax(program: Program, scene: Scene) -> Loosened:
    """Where `unique` fails it becomes `pick`; where nothing fits, a filter is left out.

    If that does not help, the result fails too.
    """
    unmatched: list[str] = []
    while (error := _failure(program, scene)) and (at := error.position) is not None:
        if program[at].operator == "unique":
            picked = dataclasses.replace(program[at], operator="pick")
            program = (*program[:at], picked, *program[at + 1 :])
            continue
        takes_set = operator_of(program[at].operator, scene.world).inputs == (SET,)
        filters = _filters(program, at, scene.world) if takes_set else []
        options = [programs.without_hops(program, [position]) for position in filters]
        if (
            not (options and isinstance(error, InapplicableProgram))
            or len(unmatched) == _MOST_DROPPED
        ):
            break
        unmatched.append(described(program, program[at].inputs[0], scene.world))
        program = next((p for p in options if _gets_past(p, scene, at - 1)), options[0])
    return Loosened(program, tuple(unmatched))


def described(program: Program, position: int, world: World) -> str:
    return str(phrases(program, range(position + 1), world)[position])


def _failure(program: Program, scene: Scene) -> ProgramError | None:
    try:
        executor.execute(program, scene)
    except ProgramError as error:
        return error
    return None


def _gets_past(program: Program, scene: Scene, position: int) -> bool:
    error = _failure(program, scene)
    return error is None or (error.position or 0) > position


def _dispensable(world: World) -> list[str]:
    """The parts of a description that may be given up, from the one that people most often get
    wrong: a material before a size, a size before a colour, and the noun last.
    """
    adjectives = [name for name in world.attributes if name != world.noun]
    adjectives.sort(key=lambda name: (name == "color", name == "size"))
    return ["foreign", *(f"filter_{name}" for name in adjectives), *_VAGUE, f"filter_{world.noun}"]


def _filters(program: Program, position: int, world: World) -> list[int]:
    """The positions of the dispensable parts of the description that a node takes."""
    found, dispensable = [], _dispensable(world)
    while program[position].inputs:
        position = program[position].inputs[0]
        if program[position].operator in dispensable:
            found.append(position)
        elif not operator_of(program[position].operator, world).commutes:
            break
    return sorted(found, key=lambda p: dispensable.index(program[p].operator))
