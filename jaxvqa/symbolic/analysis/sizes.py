"""How large a program is: its length and its depth."""

import functools
from collections.abc import Callable

from jaxvqa.symbolic.analysis.compounds import atoms
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.programs import Program
from jaxvqa.symbolic.world import World

RELATING = ("relate", "converse")


@functools.lru_cache(maxsize=32)
def operator_groups(world: World) -> dict[str, frozenset[str]]:
    """A hop changes the scene, and a link leads from an object to others."""
    table = operators_of(world)
    return {
        "hop": frozenset(name for name, operator in table.items() if operator.mutates),
        "link": frozenset([*RELATING, *(n for n in table if n.startswith("same_"))]),
    }


def length(program: Program, _: World) -> int:
    """Its atoms, which are the same in number however the program is written."""
    return len(atoms(program))


def depth(program: Program, world: World) -> int:
    """The most hops and links that feed one another."""
    groups, depths = operator_groups(world), dict[int, int]()
    for position, node in enumerate(program):
        below = max([depths.get(source, 0) for source in node.inputs], default=0)
        depths[position] = below + (
            node.operator in groups["hop"] or node.operator in groups["link"]
        )
    return max(depths.values(), default=0)


SIZES: dict[str, Callable[[Program, World], int]] = {"length": length, "depth": depth}
