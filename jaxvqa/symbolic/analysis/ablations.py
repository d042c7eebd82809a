"""A program as it would be without one of its parts, or with them in another order."""

import itertools

from jaxvqa.symbolic import programs
from jaxvqa.symbolic.analysis.sizes import RELATING
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.symbolic.programs import Node, Program, Tokens, operator_of
from jaxvqa.symbolic.questions import Answer
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World

_FLAT_ONLY = ("original", "hold")


def without_each_hop(program: Program, world: World) -> list[Program]:
    return [programs.without_hops(program, [hop]) for hop in programs.hop_positions(program, world)]


def without_each_relation(program: Program, world: World) -> list[Program]:
    """In each, one "left of the ball" gives way to the whole scene, as in CLEVR's generator."""
    return [
        _bypassed(program, position, _scene_at(program, position, world))
        for position, node in enumerate(program)
        if node.operator in RELATING
    ]


def without_each_attribute(program: Program, world: World) -> list[Program]:
    """An attribute that is all that its description says is kept, since nothing would be left."""
    filters = {at: n.inputs[0] for at, n in enumerate(program) if n.operator.startswith("filter_")}
    narrowed = set(filters.values())
    return [
        _bypassed(program, position, source)
        for position, source in filters.items()
        if position in narrowed or not _is_scene(program[source], world)
    ]


def reversed_hops(program: Program, world: World) -> Tokens:
    """The flat program with its changes made in the opposite order."""
    first, *rest = programs.to_flat(program, world)
    ends = [
        at for at, t in enumerate(rest, 1) if t not in _FLAT_ONLY and operator_of(t, world).mutates
    ]
    hops = [rest[start:end] for start, end in itertools.pairwise([0, *ends])]
    return (first, *itertools.chain(*reversed(hops)), *rest[max(ends, default=0) :])


def needless_relations(program: Program, scene: Scene, answer: Answer) -> int:
    """How many relations could each be dropped and leave the same answer."""
    return sum(
        try_execute(each, scene) == answer for each in without_each_relation(program, scene.world)
    )


def _is_scene(node: Node, world: World) -> bool:
    return not node.inputs or operator_of(node.operator, world).mutates


def _scene_at(program: Program, position: int, world: World) -> int:
    """The node that gives the scene which this one speaks of."""
    while not _is_scene(program[position], world):
        position = program[position].inputs[0]
    return position


def _bypassed(program: Program, position: int, source: int) -> Program:
    """The program in which whatever read one node reads an earlier one instead."""
    return tuple(
        Node(n.operator, tuple(source if i == position else i for i in n.inputs), n.values)
        if position in n.inputs
        else n
        for n in program
    )
