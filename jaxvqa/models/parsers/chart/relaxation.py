"""Relaxes a description that fits no object, or several, until the program runs."""

import dataclasses
from typing import NamedTuple

from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.errors import InapplicableProgram, ProgramError
from jaxvqa.symbolic.operators.table import OPERATORS, SET
from jaxvqa.symbolic.programs import Program
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trace_text import phrases

# The parts of a description that may be given up, from the one that people most often get wrong.
_DISPENSABLE = (
    "foreign",
    "filter_material",
    "filter_size",
    "filter_color",
    "occurring",
    "nth",
    "filter_not",
    "paired",
    "odd",
    "filter_shape",
)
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
        takes_set = OPERATORS[program[at].operator].inputs == (SET,)
        options = [programs.without_hops(program, [p]) for p in _filters(program, at) if takes_set]
        if (
            not (options and isinstance(error, InapplicableProgram))
            or len(unmatched) == _MOST_DROPPED
        ):
            break
        unmatched.append(described(program, program[at].inputs[0]))
        program = next((p for p in options if _gets_past(p, scene, at - 1)), options[0])
    return Loosened(program, tuple(unmatched))


def described(program: Program, position: int) -> str:
    return str(phrases(program, range(position + 1))[position])


def _failure(program: Program, scene: Scene) -> ProgramError | None:
    try:
        executor.execute(program, scene)
    except ProgramError as error:
        return error
    return None


def _gets_past(program: Program, scene: Scene, position: int) -> bool:
    error = _failure(program, scene)
    return error is None or (error.position or 0) > position


def _filters(program: Program, position: int) -> list[int]:
    """The positions of the dispensable parts of the description that a node takes."""
    found = []
    while program[position].inputs:
        position = program[position].inputs[0]
        if program[position].operator in _DISPENSABLE:
            found.append(position)
        elif not OPERATORS[program[position].operator].commutes:
            break
    return sorted(found, key=lambda p: _DISPENSABLE.index(program[p].operator))
