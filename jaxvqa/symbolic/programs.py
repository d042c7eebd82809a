"""Programs in their two forms: CLEVR's list of nodes, and the flat tokens that a parser emits.

The flat form is postfix for a machine that holds the scene. `scene` pushes the held scene; an
operator that changes the scene takes it as its first input, and its output is held from then on.
Two more tokens make every node program expressible: `original` pushes the scene as it was at the
start, and `hold` pops a set and holds it as the scene.
"""

import dataclasses
import functools
import re
from collections.abc import Sequence

from jaxvqa.errors import did_you_mean
from jaxvqa.symbolic.errors import IllTypedProgram, MalformedProgram
from jaxvqa.symbolic.operators.table import OBJECT, OPERATORS, SET, Operator
from jaxvqa.symbolic.world import ATTRIBUTE_OF

MAX_LENGTH = 10_000  # nodes or tokens
_TOKEN = re.compile(r"(\w+)(?:\[([^\[\]]*)\])?")


@dataclasses.dataclass(frozen=True, slots=True)
class Node:
    operator: str
    inputs: tuple[int, ...] = ()  # positions of earlier nodes
    values: tuple[str, ...] = ()

    @property
    def token(self) -> str:
        return f"{self.operator}[{','.join(self.values)}]" if self.values else self.operator


Program = tuple[Node, ...]
Tokens = tuple[str, ...]


def _operator(name: str) -> Operator:
    if name not in OPERATORS:
        raise MalformedProgram(f"unknown operator {name!r}{did_you_mean(name, OPERATORS)}")
    return OPERATORS[name]


def check(program: Program) -> None:
    """Raises unless the program is well formed, well typed and ends in an answer."""
    if not 0 < len(program) <= MAX_LENGTH:
        raise MalformedProgram(f"a program has 1 to {MAX_LENGTH} nodes, not {len(program)}")
    types: list[str] = []
    for position, node in enumerate(program):
        try:
            types.append(_output_type(node, types))
        except (MalformedProgram, IllTypedProgram) as error:
            raise type(error)(f"node {position}: {error}") from None
    if types[-1] in (SET, OBJECT):
        raise IllTypedProgram(f"the program ends in {program[-1].operator}, which is no answer")


def _output_type(node: Node, earlier: Sequence[str]) -> str:
    name, operator = node.operator, _operator(node.operator)
    if len(node.inputs) != len(operator.inputs):
        raise MalformedProgram(
            f"{name} takes {len(operator.inputs)} inputs, not {len(node.inputs)}"
        )
    for source, wanted in zip(node.inputs, operator.inputs, strict=True):
        if not 0 <= source < len(earlier):
            raise MalformedProgram(
                f"its input, node {source}, does not come before it: "
                "the program is cyclic or out of order"
            )
        if earlier[source] != wanted:
            raise IllTypedProgram(f"{name} takes type {wanted}, not {earlier[source]}")
    if not operator.variadic and len(node.values) != (needed := int(bool(operator.values))):
        raise MalformedProgram(f"{name} takes {needed} values, not {len(node.values)}")
    for value in node.values:
        if value not in operator.values:
            sort = f", which is a {ATTRIBUTE_OF[value]}" if value in ATTRIBUTE_OF else ""
            raise IllTypedProgram(f"{name} cannot take {value!r}{sort}")
    return operator.output


@functools.lru_cache(maxsize=4096)
def _split(token: str) -> tuple[str, tuple[str, ...]]:
    if not (match := _TOKEN.fullmatch(token)):
        raise MalformedProgram(f"{token!r} is not a program token")
    return match[1], tuple(match[2].split(",")) if match[2] else ()


def to_nodes(tokens: Sequence[str]) -> Program:
    """The node form of a flat program."""
    nodes, stack, held = [Node("scene")], [], 0
    for token in tokens:
        if token in ("scene", "original"):
            stack.append(held if token == "scene" else 0)
            continue
        name, values = _split(token)
        if token == "hold":
            if not stack:
                raise MalformedProgram("hold lacks an input")
            held = stack.pop()
            continue
        operator = _operator(name)
        # With one input, a mutating operator pops it; with two, the first is the held scene.
        implicit = (held,) if operator.mutates and len(operator.inputs) == 2 else ()
        popped = len(operator.inputs) - len(implicit)
        if len(stack) < popped:
            raise MalformedProgram(f"{token} lacks an input")
        nodes.append(Node(name, (*implicit, *stack[len(stack) - popped :]), values))
        stack[len(stack) - popped :] = [len(nodes) - 1]
        if operator.mutates:
            held = len(nodes) - 1
    if stack != [len(nodes) - 1]:
        raise MalformedProgram(f"the program leaves {len(stack)} values, not one answer")
    return tuple(nodes)


def _normalised(program: Program) -> tuple[list[Node], int]:
    """One node for each distinct computation, with `remove` spelt out; and the answer's place."""
    places: dict[Node, int] = {Node("scene"): 0}
    moved: list[int] = []

    def place(name: str, inputs: tuple[int, ...], values: tuple[str, ...] = ()) -> int:
        return places.setdefault(Node(name, inputs, values), len(places))

    for node in program:
        inputs = tuple(moved[source] for source in node.inputs)
        if node.operator == "remove":
            matching = inputs[0]
            for value in node.values:
                matching = place(f"filter_{ATTRIBUTE_OF[value]}", (matching,), (value,))
            moved.append(place("subtraction_set", (inputs[0], matching)))
        else:
            moved.append(place(node.operator, inputs, node.values))
    return list(places), moved[-1]


def to_flat(program: Program) -> Tokens:
    """The flat form of a node program. Nodes that the answer does not depend on are left out."""
    check(program)
    nodes, answer = _normalised(program)
    tokens: list[str] = []
    held = 0
    work = [("visit", answer)]
    while work:
        action, place = work.pop()
        node = nodes[place]
        mutates = OPERATORS[node.operator].mutates
        if action == "visit" and place in (held, 0):
            tokens.append("scene" if place == held else "original")
        elif action == "visit":
            pushed = node.inputs[1:] if mutates else node.inputs
            work += [("apply", place), *(("visit", source) for source in reversed(pushed))]
        elif action == "hold":
            tokens.append("hold")
            held = place
        elif mutates and held != node.inputs[0]:
            work += [("apply", place), ("hold", node.inputs[0]), ("visit", node.inputs[0])]
        else:
            tokens.append(node.token)
            held = place if mutates else held
        if len(tokens) > MAX_LENGTH:
            raise MalformedProgram(f"the flat program exceeds {MAX_LENGTH} tokens")
    return tuple(tokens)


def hop_positions(program: Program) -> list[int]:
    """The positions of the nodes that change the scene."""
    return [
        position
        for position, node in enumerate(program)
        if node.operator in OPERATORS and OPERATORS[node.operator].mutates
    ]


def without_hops(program: Program, positions: Sequence[int]) -> Program:
    """The program as it would be if the hops at these positions had not been asked for."""
    dropped = set(positions)
    nodes: list[Node] = []
    moved: list[int] = []
    for position, node in enumerate(program):
        if position in dropped:
            moved.append(moved[node.inputs[0]])
        else:
            moved.append(len(nodes))
            nodes.append(Node(node.operator, tuple(moved[i] for i in node.inputs), node.values))
    return tuple(nodes)
