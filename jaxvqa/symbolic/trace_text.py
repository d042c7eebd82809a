"""Words for the sets and changes of a program, for traces and for doubts."""

import dataclasses
import re
from collections.abc import Iterable, Iterator

from jaxvqa.symbolic.operators.definition import OBJECT, SET
from jaxvqa.symbolic.operators.table import answer_types, operators_of
from jaxvqa.symbolic.programs import Node, Program, terms_of
from jaxvqa.symbolic.world import World, plurals

_MAX_LETTERS = 400  # a node may be used twice, so a phrase could double at each level
_ADJECTIVES = {"extreme[large]": "largest", "extreme[small]": "smallest"}
_MOST = {
    "left": "farthest left",
    "right": "farthest right",
    "front": "farthest in front",
    "behind": "farthest back",
    "middle": "nearest the middle",
    "alone": "farthest from any other",
}


@dataclasses.dataclass(frozen=True)
class Phrase:
    world: World
    terms: frozenset[str] = frozenset()
    clauses: tuple[str, ...] = ()  # after the noun
    determiner: str = ""  # of an object
    alternatives: tuple[str, ...] = ()  # of a union
    superlative: str = ""
    adjectives: tuple[str, ...] = ()  # an open world's, as the question says them
    noun: str = ""  # likewise

    def __str__(self) -> str:
        world = self.world
        if self.alternatives and self == Phrase(world, alternatives=self.alternatives):
            return _clipped(" and ".join(self.alternatives))
        terms = [term for term in world.attribute_of if term in self.terms]
        words = [world.words(term)[0] for term in terms]
        noun = words.pop() if terms and world.attribute_of[terms[-1]] == world.noun else "object"
        noun = noun if self.determiner else plurals(noun)[0]
        words = [self.determiner, self.superlative, *words, *self.adjectives, self.noun or noun]
        among = [f"among the {' and '.join(self.alternatives)}"] if self.alternatives else []
        return _clipped(" ".join(filter(None, [*words, ", ".join([*self.clauses, *among])])))


def _clipped(text: str) -> str:
    return text if len(text) <= _MAX_LETTERS else f"{text[:_MAX_LETTERS]}…"


def _enclosed(phrase: Phrase) -> str:
    """In brackets, where what follows it might be taken for a part of it."""
    return f"({phrase})" if phrase.clauses or phrase.alternatives else str(phrase)


def _said(node: Node, inputs: Iterable[object], world: World) -> str:
    value = node.values[0] if node.values else ""
    return (operators_of(world)[node.operator].says or f"given by {node.token}").format(
        *inputs,
        value=value and world.words(value)[0],
        side="back" if value == "behind" else value,
        most=_MOST.get(value) or _ADJECTIVES.get(node.token),
        attribute=world.attribute_of.get(value),
    )


def phrases(nodes: Program, needed: Iterable[int], world: World) -> dict[int, Phrase | str]:
    """Of each set and object, and of what has a type of the world's own.

    A state of the scene is just "objects".
    """
    found: dict[int, Phrase | str] = {}
    for position in needed:
        node, operator = nodes[position], operators_of(world)[nodes[position].operator]
        inputs = _inputs(node, nodes, found)
        if operator.mutates or node.operator == "scene":
            found[position] = Phrase(world)
        elif _is_own(node, world) and operator.output not in answer_types(world):
            found[position] = _own_phrase(node, inputs, world)
        elif operator.output in (SET, OBJECT):
            found[position] = _phrase(node, [each for each in inputs if isinstance(each, Phrase)])
    return found


def _is_own(node: Node, world: World) -> bool:
    """An open world's operators are worded as the built-in ones are."""
    return node.operator in world.operators and not world.is_open


def _inputs(node: Node, nodes: Program, found: dict[int, Phrase | str]) -> list[Phrase | str]:
    return [found.get(source, nodes[source].token) for source in node.inputs]


def _own_phrase(node: Node, inputs: list[Phrase | str], world: World) -> Phrase | str:
    operator = world.operators[node.operator]
    if operator.output not in (SET, OBJECT):
        return _clipped(_said(node, inputs, world))
    if operator.commutes and len(inputs) == 1 and isinstance(first := inputs[0], Phrase):
        return dataclasses.replace(first, clauses=(*first.clauses, _said(node, inputs, world)))
    determiner = "the" if operator.output == OBJECT else ""
    return Phrase(world, clauses=(_said(node, inputs, world),), determiner=determiner)


def _phrase(node: Node, inputs: list[Phrase]) -> Phrase:
    world = (first := inputs[0]).world
    operator = operators_of(world)[node.operator]
    if operator.output == OBJECT:
        return dataclasses.replace(first, determiner=operator.says or node.token)
    if node.token == "top[1]":
        return dataclasses.replace(first, determiner="the")
    if node.token in _ADJECTIVES and not first.superlative:
        return dataclasses.replace(first, superlative=_ADJECTIVES[node.token])
    if node.operator in ("union", "options"):
        return Phrase(world, alternatives=tuple(map(_enclosed, inputs)))
    if node.operator == "intersect":
        both = " and the ".join(map(_enclosed, inputs))
        return Phrase(world, clauses=(f"among both the {both}",))
    if operator.is_open and node.operator == f"filter_{world.noun}":
        return dataclasses.replace(first, noun=f"{node.values[0]} {first.noun}".strip())
    if operator.is_open and not operator.says:
        return dataclasses.replace(first, adjectives=(*node.values, *first.adjectives))
    if operator.commutes and not operator.says:
        return dataclasses.replace(first, terms=first.terms.union(terms_of(node, world)))
    if operator.commutes and len(inputs) == 1:
        return dataclasses.replace(first, clauses=(*first.clauses, _said(node, inputs, world)))
    return Phrase(world, clauses=(_said(node, map(_enclosed, inputs), world),))


def step_phrases(
    nodes: Program, needed: tuple[int, ...], world: World
) -> Iterator[tuple[int, str]]:
    """The position and words of each change, object, and set that is counted or compared; and of
    what each of the world's own operators gives, unless another narrows that further.
    """
    table, found = operators_of(world), phrases(nodes, needed, world)
    judged = {s for p in needed if not isinstance(found.get(p), Phrase) for s in nodes[p].inputs}
    filters = (
        nodes[p] for p in needed if table[nodes[p].operator].commutes or type(found.get(p)) is str
    )
    narrowed = {node.inputs[0] for node in filters if len(node.inputs) == 1}
    for position in needed:
        node, operator = nodes[position], table[nodes[position].operator]
        is_own = _is_own(node, world) and position not in narrowed
        is_set = operator.output == SET and bool(node.inputs)
        if operator.variadic:
            yield position, f"remove all {Phrase(world, frozenset(node.values))}"
        elif operator.mutates:
            words = _said(node, _inputs(node, nodes, found), world)
            yield position, re.sub(r"\b(?:all|the) the\b", "the", words)
        elif position not in found:
            if is_own:
                yield position, _clipped(_said(node, _inputs(node, nodes, found), world))
        elif is_own or operator.output == OBJECT or (position in judged and is_set):
            yield position, str(found[position])
