"""The role tagger's one rule: how the roles of a question's words make steps.

A role is a piece of a program, never a word. A step is an unbroken run of arguments under the
operation that was last named. The rule reads one step and is applied again to the rest.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.programs import Tokens, filter_token, split_token
from jaxvqa.symbolic.world import World

NOTHING = "nothing"
# `take` removes all that its attributes match, or that many, if it has a number. `excess`
# asks by how much those objects outnumber its number.
TAKE, ADD, COUNT, EXCESS = OPERATIONS = ("take", "add", "count", "excess")
_CHANGES = {"subtraction_set": TAKE, "subtract_objects": TAKE, "add_objects": ADD}


@functools.lru_cache(maxsize=32)
def filters_of(world: World) -> dict[str, int]:
    """The token of each filter, with its place in the order in which a program has them."""
    tokens = (filter_token(a, value) for a, values in world.terms.items() for value in values)
    return {token: place for place, token in enumerate(tokens)}


def all_roles(max_number: int, world: World = CLEVR) -> tuple[str, ...]:
    return (NOTHING, *OPERATIONS, *filters_of(world), *map(str, range(max_number + 1)))


@dataclasses.dataclass(frozen=True, slots=True)
class Instruction:
    operation: str | None
    arguments: tuple[str, ...] = ()  # filters, and perhaps a number

    @property
    def asks(self) -> bool:
        return self.operation in (COUNT, EXCESS)

    def tokens(self, world: World) -> list[str]:
        """The step's part of a flat program. The executor rejects it if it is incomplete."""
        order = filters_of(world)
        filters = sorted((a for a in self.arguments if a in order), key=order.__getitem__)
        numbers = [argument for argument in self.arguments if argument not in order]
        number = f"[{','.join(numbers)}]" if numbers else ""
        if self.operation == EXCESS:
            return [*filters, "count", "scene", *filters, f"choose{number}", "subtraction"]
        take = "subtract_objects" if number else "subtraction_set"
        names = {TAKE: take, ADD: "add_objects", COUNT: "count", None: "no_operation"}
        return [*filters, names[self.operation] + number]


def read_steps(roles: Iterable[str]) -> Iterator[Instruction]:
    operation: str | None = None
    arguments: list[str] = []
    for role in itertools.chain(roles, [NOTHING]):
        if role != NOTHING and role not in OPERATIONS:
            arguments.append(role)
            continue
        if arguments:
            yield Instruction(operation, tuple(arguments))
            arguments = []
            operation = None if operation == EXCESS else operation
        if role != NOTHING:
            operation = role


def program_of(steps: Iterable[Instruction], world: World = CLEVR) -> Tokens:
    """The changes in order, then the question, wherever it stood; by default, a count of all."""
    changes: list[Instruction] = []
    questions: list[Instruction] = []
    for step in steps:
        if step.operation == EXCESS:  # it is about the scene as it was, whatever led up to it
            changes, questions = [], []
        (questions if step.asks else changes).append(step)
    ordered = changes + (questions or [Instruction(COUNT)])
    return ("scene", *(token for step in ordered for token in step.tokens(world)))


def steps_of(program: Sequence[str], world: World = CLEVR) -> list[Instruction] | None:
    """The steps of a flat program, the question last; None if steps cannot express it."""
    steps: list[Instruction] = []
    arguments: list[str] = []
    for token in program[1:]:
        name, values = split_token(token, world)
        arguments += [token] if token in filters_of(world) else values
        operation = (_CHANGES | {"count": COUNT, "choose": EXCESS}).get(name)
        if operation == EXCESS:
            steps.clear()
        if operation:
            steps.append(Instruction(operation, tuple(arguments)))
            arguments = []
    # A step is seen only through its arguments, and each of those is read once.
    readable = all(
        len(set(step.arguments)) == len(step.arguments) and (step.arguments or step.asks)
        for step in steps
    )
    same = steps and steps[-1].asks and program_of(steps, world) == tuple(program)
    return steps if readable and same and not any(step.asks for step in steps[:-1]) else None
