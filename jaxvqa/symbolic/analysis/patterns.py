"""Patterns over programs, in which a split says what it holds out.

    red cube                 one description has both values
    relate[left], same_*     an operator, with a value or a wildcard
    hop, link                any change to the scene; `relate` or any `same_*`
    union|intersect          either
    union > same_*           the second is computed first and feeds the first, however indirectly
    cyan & hop > hop         both, anywhere in the program

`|` binds tightest, then `>`, then `&`.
"""

import dataclasses
import fnmatch
import functools
import re

from jaxvqa.errors import InputError, did_you_mean, located
from jaxvqa.symbolic.operators.table import OPERATORS
from jaxvqa.symbolic.programs import Node, Program
from jaxvqa.symbolic.world import ATTRIBUTE_OF, VALUE_OF

MAX_CHARACTERS = 2000
UNKNOWN = "?"  # stands for the value of a parameter that is yet to be drawn
_GROUPS = {
    "hop": [name for name, operator in OPERATORS.items() if operator.mutates],
    "link": ["relate", *fnmatch.filter(OPERATORS, "same_*")],
}
_OPERATOR = re.compile(r"([\w*]+)(?:\[ *(\w+) *\])?")


@dataclasses.dataclass(frozen=True)
class _Term:
    operators: frozenset[str]
    values: frozenset[str]

    def fits(self, node: Node, said: frozenset[str]) -> bool:
        """`said` has the node's values, and those of the filters of its description before it."""
        return node.operator in self.operators and self.values <= said


@dataclasses.dataclass(frozen=True)
class Pattern:
    chains: tuple[tuple[tuple[_Term, ...], ...], ...]  # all of: from the innermost step: any of

    def matches(self, program: Program, *, hopeful: bool = False) -> bool:
        """If `hopeful`, an `UNKNOWN` value is whichever one the pattern needs."""
        said: list[frozenset[str]] = []
        for position, node in enumerate(program):
            values = frozenset(node.values)
            if hopeful and UNKNOWN in values:
                values = frozenset(OPERATORS[node.operator].values)
            narrows = node.operator.startswith("filter_") and node.inputs
            if narrows and 0 <= (source := node.inputs[0]) < position:
                values |= said[source] if program[source].operator.startswith("filter_") else values
            said.append(values)
        return all(_occurs(chain, program, said) for chain in self.chains)


def _occurs(chain: tuple[tuple[_Term, ...], ...], program: Program, said: list) -> bool:
    reached: dict[int, int] = {}  # for each node, how many of the steps lie at it or below
    for position, node in enumerate(program):
        steps = max((reached.get(source, 0) for source in node.inputs), default=0)
        steps += any(term.fits(node, said[position]) for term in chain[steps])
        if steps == len(chain):
            return True
        reached[position] = steps
    return False


@functools.cache
def parse_pattern(text: str) -> Pattern:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a pattern has at most {MAX_CHARACTERS} characters")
    with located(f"the pattern {text!r}"):
        return Pattern(
            tuple(
                tuple(tuple(map(_term, step.split("|"))) for step in reversed(chain.split(">")))
                for chain in text.lower().split("&")
            )
        )


def description(text: str) -> tuple[str, ...] | None:
    """The values of a phrase such as "shiny cubes"; None if it has any other word."""
    words = re.findall(r"[^\s,]+", text.lower())
    values = [VALUE_OF.get(word) or VALUE_OF.get(word.removesuffix("s")) for word in words]
    if not (known := tuple(filter(None, values))) or None in values:
        return None
    if len({ATTRIBUTE_OF[value] for value in known}) < len(set(known)):
        raise InputError(f"no object can be {' and '.join(known)}; give each separately")
    return known


def _term(text: str) -> _Term:
    if not (text := text.strip()):
        raise InputError("a '>', '&' or '|' has nothing on one side")
    if values := description(text):
        operators = ["remove", *(f"filter_{ATTRIBUTE_OF[value]}" for value in values)]
        return _Term(frozenset(operators), frozenset(values))
    name, value = match.groups() if (match := _OPERATOR.fullmatch(text)) else ("", None)
    if not (operators := _GROUPS.get(name) or fnmatch.filter(OPERATORS, name)):
        word = next((each for each in (name or text).split() if not description(each)), text)
        hint = did_you_mean(word, [*OPERATORS, *_GROUPS, *VALUE_OF])
        raise InputError(f"{text!r} is neither an operator nor a description{hint}")
    if value and not any(value in OPERATORS[each].values for each in operators):
        raise InputError(f"{name} cannot take {value!r}")
    return _Term(frozenset(operators), frozenset([value] if value else []))
