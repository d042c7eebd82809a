"""Runs a program on a scene. The caller's scene is never changed."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, cast

from jaxvqa.symbolic import programs
from jaxvqa.symbolic.attributes import ATTRIBUTES, KINDS_WITH
from jaxvqa.symbolic.failures import ProgramError
from jaxvqa.symbolic.operators import OPERATORS
from jaxvqa.symbolic.programs import Node, Program, Tokens
from jaxvqa.symbolic.questions import Answer
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.selections import Selection, indices

AnyProgram = Sequence[Node] | Sequence[str] | str


@dataclasses.dataclass(frozen=True)
class Hop:
    """One change to the scene, and the scene after it."""

    description: str  # such as "remove all blue cubes"
    removed: tuple[int, ...]  # annotated objects that went
    remaining: tuple[int, ...]  # annotated objects that are left
    open_changes: tuple[str, ...]  # objects added or subtracted without saying which: "+2 red"
    changed: bool


@dataclasses.dataclass(frozen=True)
class Trace:
    answer: Answer
    hops: tuple[Hop, ...]
    outputs: tuple[tuple[str, Answer | tuple[int, ...]], ...]  # each operator and its output


def execute(program: AnyProgram, scene: Scene) -> Answer:
    """The answer of a program in either form. Raises a `ProgramError` if it has none."""
    nodes, needed = _prepare(program)
    return as_answer(_run(nodes, needed, scene)[-1])


def try_execute(program: AnyProgram, scene: Scene) -> Answer | None:
    try:
        return execute(program, scene)
    except ProgramError:
        return None


def trace(program: AnyProgram, scene: Scene) -> Trace:
    """Like `execute`, but also says what each operator did."""
    nodes, needed = _prepare(program)
    values = _run(nodes, needed, scene)
    return Trace(
        answer=as_answer(values[-1]),
        hops=tuple(
            _hop(nodes[p], values, values[p])
            for p in needed
            if OPERATORS[nodes[p].operator].mutates
        ),
        outputs=tuple((nodes[p].token, _shown(values[p])) for p in needed),
    )


def as_answer(value: Any) -> Answer:
    return ("yes" if value else "no") if isinstance(value, bool) else value


def _prepare(program: AnyProgram) -> tuple[Program, tuple[int, ...]]:
    if isinstance(program, str):
        return _prepare_flat(tuple(program.split()))
    if program and isinstance(program[0], str):
        return _prepare_flat(tuple(program))
    return _prepare_nodes(cast(Program, tuple(program)))


@functools.lru_cache(maxsize=4096)
def _prepare_flat(tokens: Tokens) -> tuple[Program, tuple[int, ...]]:
    return _prepare_nodes(programs.to_nodes(tokens))


def _prepare_nodes(nodes: Program) -> tuple[Program, tuple[int, ...]]:
    """The checked nodes, and the positions of those that the answer depends on."""
    programs.check(nodes)
    needed = {len(nodes) - 1}
    for position in reversed(range(len(nodes))):
        if position in needed:
            needed.update(nodes[position].inputs)
    return nodes, tuple(sorted(needed))


def _run(nodes: Program, needed: Sequence[int], scene: Scene) -> list[Any]:
    values: list[Any] = [None] * len(nodes)
    for position in needed:
        node = nodes[position]
        try:
            inputs = [values[source] for source in node.inputs]
            values[position] = OPERATORS[node.operator].apply(scene, *inputs, *node.values)
        except ProgramError as error:
            raise type(error)(f"{node.token}: {error}") from None
    return values


def _shown(value: Any) -> Answer | tuple[int, ...]:
    return tuple(indices(value.members)) if isinstance(value, Selection) else as_answer(value)


def _hop(node: Node, values: Sequence[Any], after: Selection) -> Hop:
    before, kinds = values[node.inputs[0]], values[node.inputs[-1]].kinds
    if node.operator == "remove":
        words = list(node.values)
    elif kinds:
        words = [value for value, having in KINDS_WITH.items() if not kinds & ~having]
    else:
        words = ["selected"]
    verb = node.operator.removesuffix("_objects")
    action = f"{verb} {node.values[0]}" if verb != node.operator else "remove all"
    noun = f"{words.pop()}s" if words and words[-1] in ATTRIBUTES["shape"] else "objects"
    return Hop(
        description=" ".join([action, *words, noun]),
        removed=tuple(indices(before.members & ~after.members)),
        remaining=tuple(indices(after.members)),
        open_changes=tuple(map(str, after.changes)),
        changed=(before.members, before.changes) != (after.members, after.changes),
    )
