"""What a word can be to the chart parser. All of it follows from the operator table."""

import enum
import functools
from collections.abc import Hashable

from jaxvqa.symbolic.equivalence import operator_of
from jaxvqa.symbolic.operators.table import OBJECT, OPERATORS, SET

CHANGE, ANSWER = "change", "answer"


class Stance(enum.IntEnum):
    """Where the word that anchors an operator stands."""

    ALONE = 0  # the operator takes nothing, or the scene
    OPEN = 1  # its object was named before the clause that it is in
    FIRST = 2  # before its arguments
    SECOND = 3  # after the first of them
    LAST = 4  # after both of two


class Gap(enum.IntEnum):
    """Where a word that anchors nothing stands."""

    LEADING = 0  # between an operator and the argument after it
    TRAILING = 1  # between an argument and the operator after it
    BETWEEN = 2  # between two arguments


def signature(token: str) -> tuple[tuple[str, ...], str]:
    """The types that words must supply, and the result. A change finds its scene by itself."""
    operator = operator_of(token)
    return (operator.inputs[1:], CHANGE) if operator.mutates else (operator.inputs, operator.output)


def is_link(token: str) -> bool:
    """Whether it leads from one object to others, as `relate` and `same_color` do."""
    return signature(token) == ((OBJECT,), SET)


def all_tokens(max_number: int, everyday: bool = False) -> tuple[str, ...]:
    """Every operator with each of its values. `to_flat` spells out the variadic ones."""
    return tuple(
        f"{name}[{value}]" if value else name
        for name, operator in OPERATORS.items()
        if not operator.variadic and (everyday or not operator.everyday)
        for value in sorted(operator.values, key=_in_order) or [""]
        if not (value.isdigit() and int(value) > max_number)
    )


def _in_order(value: str) -> tuple[int, str]:
    return len(value), value


@functools.cache
def coercions(tokens: tuple[str, ...]) -> dict[str, str]:
    """For each type, the operator that may make it with no word: the first that leads there, on a
    shortest way from a set. So an object comes by `unique`, and an integer by `count`.
    """
    reached, found = [SET], {}
    for source in reached:
        for token in tokens:
            inputs, output = signature(token)
            if inputs == (source,) and output not in (*reached, CHANGE) and "[" not in token:
                reached.append(output)
                found[output] = token
    return found


def sorts(tokens: tuple[str, ...]) -> dict[str, str]:
    """For each operator, the first that the grammar of types cannot tell from it."""
    firsts: dict[Hashable, str] = {}
    unsaid = coercions(tokens).get(OBJECT)
    return {t: firsts.setdefault((signature(t), t == unsaid), t) for t in tokens}


class Labels:
    """Numbers the rows of the chart's scores: anchors, then gaps, then the two ends of pairs.

    Operators of one kind share all but their anchors, which is what carries over to new
    combinations. A kind is a signature in which every type of answer counts as one.
    """

    def __init__(self, tokens: tuple[str, ...]) -> None:
        self.tokens = tokens
        self._numbers = {token: number for number, token in enumerate(tokens)}
        kinds: dict[Hashable, int] = {}
        self.kind_of = {token: kinds.setdefault(_kind(token), len(kinds)) for token in tokens}
        # Two rules have no operator: an object named first, and a sequence of clauses.
        self.topic, self.sequence = len(kinds), len(kinds) + 1
        self.kinds = len(kinds) + 2

    def anchor(self, token: str, stance: Stance) -> int:
        return self._numbers[token] * len(Stance) + stance

    def gap(self, kind: int, place: Gap) -> int:
        return len(self.tokens) * len(Stance) + kind * len(Gap) + place

    def ends(self, kind: int) -> tuple[int, int]:
        first = self.gap(self.kinds, Gap.LEADING) + 2 * kind
        return first, first + 1

    def anchored(self, label: int) -> tuple[str, Stance] | None:
        number, stance = divmod(label, len(Stance))
        return (self.tokens[number], Stance(stance)) if number < len(self.tokens) else None


def _kind(token: str) -> Hashable:
    inputs, output = signature(token)
    return tuple(each if each in (SET, OBJECT, CHANGE) else ANSWER for each in (*inputs, output))
