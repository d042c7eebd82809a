"""Words for the sets and changes of a program, for traces and for doubts."""

import dataclasses
import re
from collections.abc import Iterable, Iterator

from jaxvqa.symbolic.operators.table import OBJECT, OPERATORS, SET
from jaxvqa.symbolic.programs import Node, Program
from jaxvqa.symbolic.world import ATTRIBUTE_OF

_MAX_LETTERS = 400  # a node may be used twice, so a phrase could double at each level
_RELATIONS = {"left": "left of", "right": "right of", "front": "in front of"}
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
    values: frozenset[str] = frozenset()
    clauses: tuple[str, ...] = ()  # after the noun
    determiner: str = ""  # of an object
    alternatives: tuple[str, ...] = ()  # of a union
    superlative: str = ""

    def __str__(self) -> str:
        if self.alternatives and self == Phrase(alternatives=self.alternatives):
            return _clipped(" and ".join(self.alternatives))
        words = [value for value in ATTRIBUTE_OF if value in self.values]
        noun = words.pop() if words and ATTRIBUTE_OF[words[-1]] == "shape" else "object"
        words = [self.determiner, self.superlative, *words, noun if self.determiner else f"{noun}s"]
        among = [f"among the {' and '.join(self.alternatives)}"] if self.alternatives else []
        return _clipped(" ".join(filter(None, [*words, ", ".join([*self.clauses, *among])])))


def _clipped(text: str) -> str:
    return text if len(text) <= _MAX_LETTERS else f"{text[:_MAX_LETTERS]}…"


def _enclosed(phrase: Phrase) -> str:
    """In brackets, where what follows it might be taken for a part of it."""
    return f"({phrase})" if phrase.clauses or phrase.alternatives else str(phrase)


def _said(node: Node, inputs: Iterable[object]) -> str:
    value = node.values[0] if node.values else ""
    return (OPERATORS[node.operator].says or f"given by {node.token}").format(
        *inputs,
        value=_RELATIONS.get(value, value),
        side="back" if value == "behind" else value,
        most=_MOST.get(value) or _ADJECTIVES.get(node.token),
        attribute=ATTRIBUTE_OF.get(value),
    )


def phrases(nodes: Program, needed: Iterable[int]) -> dict[int, Phrase]:
    """Of each set and object. A state of the scene is just "objects"."""
    found: dict[int, Phrase] = {}
    for position in needed:
        node, operator = nodes[position], OPERATORS[nodes[position].operator]
        if operator.output in (SET, OBJECT):
            inputs = [found.get(source, Phrase()) for source in node.inputs]
            found[position] = Phrase() if operator.mutates or not inputs else _phrase(node, inputs)
    return found


def _phrase(node: Node, inputs: list[Phrase]) -> Phrase:
    operator, first = OPERATORS[node.operator], inputs[0]
    if operator.output == OBJECT:
        return dataclasses.replace(first, determiner=operator.says or node.token)
    if node.token == "top[1]":
        return dataclasses.replace(first, determiner="the")
    if node.token in _ADJECTIVES and not first.superlative:
        return dataclasses.replace(first, superlative=_ADJECTIVES[node.token])
    if node.operator == "union":
        return Phrase(alternatives=tuple(map(_enclosed, inputs)))
    if node.operator == "intersect":
        return Phrase(clauses=(f"among both the {' and the '.join(map(_enclosed, inputs))}",))
    if operator.commutes and not operator.says:
        return dataclasses.replace(first, values=first.values.union(node.values))
    if operator.commutes:
        return dataclasses.replace(first, clauses=(*first.clauses, _said(node, inputs)))
    return Phrase(clauses=(_said(node, map(_enclosed, inputs)),))


def step_phrases(nodes: Program, needed: tuple[int, ...]) -> Iterator[tuple[int, str]]:
    """The position and words of each change, object, and set that is counted or compared."""
    found = phrases(nodes, needed)
    judged = {s for p in needed if p not in found for s in nodes[p].inputs}
    for position, phrase in found.items():
        node, operator = nodes[position], OPERATORS[nodes[position].operator]
        if operator.variadic:
            yield position, f"remove all {Phrase(frozenset(node.values))}"
        elif operator.mutates:
            words = _said(node, (found[source] for source in node.inputs))
            yield position, re.sub(r"\b(?:all|the) the\b", "the", words)
        elif operator.output == OBJECT or (position in judged and node.inputs):
            yield position, str(phrase)
