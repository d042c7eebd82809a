"""A program as trees whose operators are anchored at the words of a question."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jaxvqa.symbolic import programs
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.programs import Node, Tokens
from jaxvqa.symbolic.world import World

# No operator, but a tree of two changes that are said in reverse: "add a cube after removing all".
REORDERED = "reordered"


@dataclasses.dataclass(frozen=True, eq=False)
class Tree:
    token: str
    arguments: tuple["Tree", ...] = ()
    anchor: int | None = None  # the position of its word; None if no word stands for it

    def walk(self) -> Iterator[tuple[int, "Tree"]]:
        """Each operator with its depth, before its arguments."""
        work = [(0, self)]
        while work:
            depth, tree = work.pop()
            yield depth, tree
            work += [(depth + 1, argument) for argument in reversed(tree.arguments)]


@dataclasses.dataclass(frozen=True)
class Parse:
    """How a question was read: its changes to the scene in order, and then what it asks."""

    words: tuple[str, ...]
    clauses: tuple[Tree, ...]

    def to_json(self) -> list[dict[str, Any]]:
        """Each operator before its arguments, with its depth and the word that anchors it."""
        return [
            {
                "operator": t.token,
                "depth": depth,
                "position": t.anchor,
                "word": " ".join(self.words[place] for place in self._places(t)) or None,
            }
            for clause in self.clauses
            for depth, t in clause.walk()
        ]

    def anchored(self) -> dict[int, str]:
        """The operator of each word that anchors one."""
        trees = (tree for clause in self.clauses for _, tree in clause.walk())
        return {place: tree.token for tree in trees for place in self._places(tree)}

    def _places(self, tree: Tree) -> range:
        """Of its anchor, which is several words where they spell its value."""
        if (start := tree.anchor) is None:
            return range(0)
        value = tuple(tree.token.partition("[")[2][:-1].split("_"))
        is_spelt = self.words[start : start + len(value)] == value
        return range(start, start + (len(value) if is_spelt else 1))


def draw_trees(operators: Sequence[Mapping[str, Any]]) -> str:
    """A `Parse`'s JSON as lines of text."""
    lines: list[str] = []
    goes_on: set[int] = set()  # the depths at which a later argument follows
    for each in reversed(operators):
        depth = each["depth"]
        trunks = "".join("│ " if level in goes_on else "  " for level in range(1, depth))
        branch = ("├ " if depth in goes_on else "└ ") if depth else ""
        word = "" if each["word"] is None else f'  "{each["word"]}"'
        lines.append(f"{trunks}{branch}{each['operator']}{word}")
        goes_on = {level for level in goes_on if level < depth} | {depth}
    return "\n".join(reversed(lines))


def program_of_trees(clauses: Sequence[Tree], world: World) -> Tokens:
    """The flat program of some changes and then a question. Filters take the table's order."""
    order, nodes, held = _places_in_table(world), [Node("scene")], 0

    def add(token: str, *inputs: int) -> int:
        name, values = programs.split_token(token, world)
        nodes.append(Node(name, inputs, values))
        return len(nodes) - 1

    def settle(place: int, due: list[str]) -> int:
        for token in sorted(
            due, key=lambda token: (order[programs.split_token(token, world)[0]], token)
        ):
            place = add(token, place)
        return place

    ordered = (c.arguments[::-1] if c.token == REORDERED else (c,) for c in clauses)
    for clause in itertools.chain.from_iterable(ordered):
        stack: list[tuple[int, list[str]]] = []  # a node, and the commuting operators due on it
        for _, tree in reversed(list(clause.walk())):
            operator = programs.operator_of(tree.token, world)
            if tree.token == "scene":
                stack.append((held, []))
            elif operator.commutes and len(tree.arguments) == 1:
                stack[-1][1].append(tree.token)
            else:
                inputs = [settle(*stack.pop()) for _ in tree.arguments]
                stack.append((add(tree.token, *([held] if operator.mutates else []), *inputs), []))
        held = settle(*stack.pop())
    return programs.to_flat(tuple(nodes), world) if clauses else ()


@functools.lru_cache(maxsize=32)
def _places_in_table(world: World) -> Mapping[str, int]:
    return {name: place for place, name in enumerate(operators_of(world))}
