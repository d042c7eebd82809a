"""Programs in their two forms: CLEVR's list of nodes, and the flat tokens that a parser emits.

The flat form is postfix for a machine that holds the scene. `scene` pushes the held scene; an
operator that changes the scene takes it as its first input, and its output is held from then on.
Two more tokens make every node program expressible: `original` pushes the scene as it was at the
start, and `hold` pops a set and holds it as the scene. A token has underscores for spaces.
"""

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence

from jaxvqa.errors import did_you_mean
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.errors import IllTypedProgram, MalformedProgram
from jaxvqa.symbolic.operators.definition import Operator
from jaxvqa.symbolic.operators.table import answer_types, operators_of
from jaxvqa.symbolic.world import World, value_of

MAX_LENGTH = 10_000  # nodes or tokens
_TOKEN = re.compile(r"(\w+)(?:\[([^\[\]]*)\])?")
_PHRASE = re.compile(r"[^][,_]+")


@dataclasses.dataclass(frozen=True, slots=True)
class Node:
    operator: str
    inputs: tuple[int, ...] = ()  # positions of earlier nodes
    values: tuple[str, ...] = ()

    @property
    def token(self) -> str:
        if not self.values:
            return self.operator
        return f"{self.operator}[{','.join(self.values)}]".replace(" ", "_")


Program = tuple[Node, ...]
Tokens = tuple[str, ...]


def _operator(name: str, table: Mapping[str, Operator]) -> Operator:
    if name not in table:
        hint = did_you_mean(name, table) or "; if a world has it, name that with --world"
        raise MalformedProgram(f"unknown operator {name!r}{hint}")
    return table[name]


def operator_of(token: str, world: World = CLEVR) -> Operator:
    return _operator(token.partition("[")[0], operators_of(world))


def check(program: Program, world: World = CLEVR) -> None:
    """Raises unless the program is well formed, well typed and ends in an answer."""
    if not 0 < len(program) <= MAX_LENGTH:
        raise MalformedProgram(f"a program has 1 to {MAX_LENGTH} nodes, not {len(program)}")
    table = operators_of(world)
    types: list[str] = []
    for position, node in enumerate(program):
        try:
            types.append(_output_type(node, types, table, world))
        except (MalformedProgram, IllTypedProgram) as error:
            raise type(error)(f"node {position}: {error}") from None
    if types[-1] not in answer_types(world):
        raise IllTypedProgram(f"the program ends in {program[-1].operator}, which is no answer")


def _output_type(
    node: Node, earlier: Sequence[str], table: Mapping[str, Operator], world: World
) -> str:
    name, operator = node.operator, table.get(node.operator) or _operator(node.operator, table)
    if len(node.inputs) != len(operator.inputs):
        raise MalformedProgram(
            f"{name} takes {len(operator.inputs)} inputs, not {len(node.inputs)}"
        )
    for place, source in enumerate(node.inputs):
        if not 0 <= source < len(earlier):
            raise MalformedProgram(
                f"its input, node {source}, does not come before it: "
                "the program is cyclic or out of order"
            )
        if earlier[source] != (wanted := operator.inputs[place]):
            raise IllTypedProgram(f"{name} takes type {wanted}, not {earlier[source]}")
    needed = int(operator.is_open or bool(operator.values))
    if not operator.variadic and len(node.values) != needed:
        raise MalformedProgram(f"{name} takes {needed} values, not {len(node.values)}")
    for value in node.values:
        if not (_PHRASE.fullmatch(value) if operator.is_open else value in operator.values):
            owners = [f"{a}:{value}" for a, terms in world.terms.items() if value in terms]
            sort = f", which is a {owners[0].partition(':')[0]}" if owners else ""
            sort += f"; write {' or '.join(owners)}" if set(owners) & set(operator.values) else ""
            raise IllTypedProgram(f"{name} cannot take {value!r}{sort}")
    return operator.output


@functools.lru_cache(maxsize=4096)
def split_token(token: str, world: World = CLEVR) -> tuple[str, tuple[str, ...]]:
    """The operator's name, and its values as the world spells them."""
    if not (match := _TOKEN.fullmatch(token)):
        raise MalformedProgram(f"{token!r} is not a program token")
    return match[1], _respelt(match[1], match[2].split(",") if match[2] else (), world)


def _respelt(name: str, values: Sequence[str], world: World) -> tuple[str, ...]:
    if name in world.open_operators:
        return tuple(map(spaced, values))
    known = _values_by_form(name, world) if values else {}
    return tuple(known.get(spaced(value), value) for value in values)


@functools.lru_cache(maxsize=1024)
def _values_by_form(name: str, world: World) -> dict[str, str]:
    values = operator.values if (operator := operators_of(world).get(name)) else ()
    forms = {form: value for value in values if ":" not in value for form in world.forms(value)}
    return forms | {spaced(value): value for value in values}


@functools.lru_cache(maxsize=1024)
def overloaded(name: str, inputs: tuple[str, ...], world: World) -> str:
    """The operator that a name stands for, given inputs of those types."""
    own = world.operators.items()
    return next((k for k, row in own if (row.overloads, row.inputs) == (name, inputs)), name)


def as_written_here(program: Program, world: World) -> Program:
    """A program from somebody's file, with the world's own spelling of each value, and with each
    overloaded name resolved by the types of its inputs.
    """
    table, nodes, types = operators_of(world), [], dict[int, str]()
    for position, node in enumerate(program):
        name = overloaded(node.operator, tuple(types.get(at, "") for at in node.inputs), world)
        nodes.append(Node(name, node.inputs, _respelt(name, node.values, world)))
        types[position] = table[name].output if name in table else ""
    return tuple(nodes)


def to_nodes(tokens: Sequence[str], world: World = CLEVR) -> Program:
    """The node form of a flat program."""
    table, nodes, stack, held = operators_of(world), [Node("scene")], [], 0
    for token in tokens:
        if token in ("scene", "original"):
            stack.append(held if token == "scene" else 0)
            continue
        name, values = split_token(token, world)
        if token == "hold":
            if not stack:
                raise MalformedProgram("hold lacks an input")
            held = stack.pop()
            continue
        operator = _operator(name, table)
        # With one input, a mutating operator pops it; with more, the first is the held scene.
        implicit = (held,) if operator.mutates and len(operator.inputs) > 1 else ()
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


def _normalised(program: Program, world: World) -> tuple[list[Node], int]:
    """One node for each distinct computation, with `remove` spelt out; and the answer's place."""
    places: dict[Node, int] = {Node("scene"): 0}
    moved: list[int] = []

    def place(name: str, inputs: tuple[int, ...], values: tuple[str, ...] = ()) -> int:
        return places.setdefault(Node(name, inputs, values), len(places))

    for node in program:
        inputs = tuple(moved[source] for source in node.inputs)
        if node.operator == "remove" and node.operator not in world.operators:
            matching = inputs[0]
            for term in node.values:
                narrowing = f"filter_{world.attribute_of[term]}"
                matching = place(narrowing, (matching,), (value_of(term),))
            moved.append(place("subtraction_set", (inputs[0], matching)))
        else:
            moved.append(place(node.operator, inputs, node.values))
    return list(places), moved[-1]


def to_flat(program: Program, world: World = CLEVR) -> Tokens:
    """The flat form of a node program. Nodes that the answer does not depend on are left out."""
    check(program, world)
    table, (nodes, answer) = operators_of(world), _normalised(program, world)
    tokens: list[str] = []
    held = 0
    work = [("visit", answer)]
    while work:
        action, place = work.pop()
        node = nodes[place]
        mutates = table[node.operator].mutates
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


def hop_positions(program: Program, world: World = CLEVR) -> list[int]:
    """The positions of the nodes that change the scene."""
    changes = _changes(world)
    return [position for position, node in enumerate(program) if node.operator in changes]


@functools.lru_cache(maxsize=32)
def _changes(world: World) -> frozenset[str]:
    return frozenset(name for name, operator in operators_of(world).items() if operator.mutates)


def filter_token(attribute: str, value: str) -> str:
    return Node(f"filter_{attribute}", (), (value,)).token


def terms_of(node: Node, world: World) -> tuple[str, ...]:
    """What a filter, or the built-in `remove`, says that its objects are."""
    if node.operator.startswith("filter_"):
        terms = world.terms.get(node.operator.removeprefix("filter_"), {})
        return tuple(terms[value] for value in node.values if value in terms)
    return node.values if node.operator == "remove" and "remove" not in world.operators else ()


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
