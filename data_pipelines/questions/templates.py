"""Question templates in CLEVR's template language, and the programs that they stand for."""

import dataclasses
import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

from data_pipelines.questions.constraints import Constraint
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.analysis.patterns import UNKNOWN
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.programs import Node, Program
from jaxvqa.symbolic.world import World

Bindings = dict[str, str]  # "<C>" -> its value, or "" if the parameter is absent
CHOSEN = "X"  # how a text refers to the number that `choose` drew
PARAMETER = re.compile(r"<\w+>")
# The types of parameter besides attributes, spelt so that no attribute can have their names.
RELATION, NUMBER = "#relation", "#number"
_ENDINGS = {"": None, "_unique": "unique", "_count": "count", "_exist": "exist"}


@dataclasses.dataclass(frozen=True, eq=False)
class Template:
    name: str
    texts: tuple[str, ...]
    nodes: tuple[Node, ...]  # their values are names of parameters, or constants
    parameters: Mapping[str, str]  # "<C2>" -> "color"
    constraints: tuple[Constraint, ...] = ()
    world: World = CLEVR
    # Words for some values, in place of the world's.
    synonyms: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def expansions(self) -> Mapping[str, "Expansion"]:
        return _expansions(self.world)


class Expansion(NamedTuple):
    """What a node such as `filter_unique` stands for: a description, and then perhaps more."""

    filters: Mapping[str, str]  # the operator for each type of parameter, in their order
    last: str | None
    is_own: bool = False  # whether its filters are the world's own, as Super-CLEVR's `partfilter_*`


@functools.lru_cache(maxsize=32)
def _expansions(world: World) -> dict[str, Expansion]:
    filters = {attribute: f"filter_{attribute}" for attribute in world.attributes}
    found = {}
    for ending, last in _ENDINGS.items():
        found[f"filter{ending}"] = Expansion(filters, last)
        found[f"relate_filter{ending}"] = Expansion({RELATION: "relate"} | filters, last)
    own: dict[str, dict[str, str]] = {}
    for name in world.operators:
        if match := re.fullmatch(r"(\w+filter)_(\w+)", name):
            own.setdefault(match[1], {})[match[2]] = name
    for prefix, named in own.items():
        narrowed = world.operators[next(iter(named.values()))].output
        for ending, last in _ENDINGS.items():
            ends = last and programs.overloaded(last, (narrowed,), world)
            found[prefix + ending] = Expansion(named, ends, is_own=True)
    return {name: each for name, each in found.items() if name not in world.operators}


def choices(template: Template, name: str) -> list[str]:
    """The values of a parameter: its type's, or else those of the own operator that takes it."""
    world, kind = template.world, template.parameters[name]
    for node in (each for each in template.nodes if name in each.values):
        expansion = template.expansions.get(node.operator)
        operator = expansion.filters.get(kind) if expansion else node.operator
        if own := world.operators.get(operator or ""):
            return list(own.values)
    return list({RELATION: world.relations, NUMBER: ("1",), **world.terms}.get(kind, ()))


def outline(template: Template, *, described: bool = True) -> Program:
    """The program with `UNKNOWN` for each value; unless `described`, with no optional filter."""
    absent = {c.arguments[0] for c in template.constraints if c.type == "NULL"}
    optional = {kind for each in template.expansions.values() for kind in each.filters} - {RELATION}
    bindings = {
        name: "" if kind in optional and (name in absent or not described) else UNKNOWN
        for name, kind in template.parameters.items()
    }
    return program_of(template, bindings | {CHOSEN: UNKNOWN})


def program_of(template: Template, bindings: Bindings) -> Program:
    nodes: list[Node] = []
    places: list[int] = []
    for node in template.nodes:
        inputs = tuple(places[source] for source in node.inputs)
        for name, values in expand(node, template, bindings):
            nodes.append(Node(name, inputs, values))
            inputs = (len(nodes) - 1,)
        places.append(inputs[0] if inputs else len(nodes) - 1)
    return tuple(nodes)


def expand(node: Node, template: Template, bindings: Bindings) -> list[tuple[str, tuple[str, ...]]]:
    """The chain of operators, with their values, that a template's node stands for."""
    value: str | None
    if (expansion := template.expansions.get(node.operator)) is None:
        names = node.values or ((CHOSEN,) if node.operator == "choose" else ())
        values = tuple(value for name in names if (value := bindings.get(name, name)))
        absent = node.operator.startswith("filter_") and names and not values
        return [] if absent else [(node.operator, values)]
    bound = {template.parameters[name]: bindings[name] for name in node.values}
    chain: list[tuple[str, tuple[str, ...]]] = [
        (operator, (value,))
        for kind, operator in expansion.filters.items()
        if (value := bound.get(kind))
    ]
    return [*chain, (expansion.last, ())] if expansion.last else chain
