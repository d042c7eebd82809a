"""What a word can be to the chart parser. All of it follows from the operator table."""

import enum
import functools
from collections.abc import Hashable

from jaxvqa.models.parsers.copying import COPY, copies
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.operators.definition import OBJECT, SET
from jaxvqa.symbolic.operators.table import answer_types, operators_of
from jaxvqa.symbolic.programs import Node, operator_of
from jaxvqa.symbolic.trees import REORDERED
from jaxvqa.symbolic.world import World

CHANGE, CHANGES, ANSWER = "change", "two changes", "answer"
# No operator, but what a word is that goes on with a copied value: "racket" in "tennis racket".
JOINED = "joined"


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


def all_tokens(max_number: int, everyday: bool = False, world: World = CLEVR) -> tuple[str, ...]:
    """Every operator with each of its values. `to_flat` spells out the variadic ones.

    An open operator has one token, which copies its value from the question.
    """
    tokens = tuple(
        Node(name, (), (value,) if value else ()).token
        for name, operator in operators_of(world).items()
        if not operator.variadic and (everyday or not operator.everyday)
        for value in sorted(operator.values, key=_in_order) or [COPY if operator.is_open else ""]
        if not (_counts(name, world) and value.isdigit() and int(value) > max_number)
    )
    if world.open_operators:
        return (*tokens, JOINED)
    return (*tokens, REORDERED) if everyday else tokens


def _counts(name: str, world: World) -> bool:
    """Whether digits in its brackets are a number, and not one of the world's own values."""
    return not (
        name in world.operators or name.startswith("filter_") or name in ("relate", "converse")
    )


def _in_order(value: str) -> tuple[int, str]:
    return len(value), value


class Labels:
    """Numbers the rows of the chart's scores: anchors, then gaps, then the two ends of pairs.

    Operators of one kind share all but their anchors, which is what carries over to new
    combinations. A kind is a signature in which every type of answer counts as one. An open
    operator that gives a set is a kind of its own.
    """

    def __init__(self, tokens: tuple[str, ...], world: World = CLEVR) -> None:
        self.tokens, self.world, self.answers = tokens, world, answer_types(world)
        self._numbers = {token: number for number, token in enumerate(tokens)}
        self.coercions = self._coercions()
        kinds: dict[Hashable, int] = {}
        self.kind_of = {token: kinds.setdefault(self._kind(token), len(kinds)) for token in tokens}
        # Two rules have no operator: an object named first, and a sequence of clauses.
        self.topic, self.sequence = len(kinds), len(kinds) + 1
        self.kinds = len(kinds) + 2

    def signature(self, token: str) -> tuple[tuple[str, ...], str]:
        """The types that words must supply, and the result. A change finds its scene by itself."""
        if token == REORDERED:
            return (CHANGE, CHANGE), CHANGES
        if token == JOINED:
            return (), JOINED
        row = operator_of(token, self.world)
        return (row.inputs[1:], CHANGE) if row.mutates else (row.inputs, row.output)

    @functools.cached_property
    def max_number(self) -> int:
        return sum(token.startswith("choose[") for token in self.tokens) - 1

    def is_link(self, token: str) -> bool:
        """Whether it leads from one object to others, as `relate` and `same_color` do."""
        return self.signature(token) == ((OBJECT,), SET)

    @functools.cached_property
    def sorts(self) -> tuple[tuple[str, ...], tuple[int, ...]]:
        """The first operator of each sort, and the number of each operator's sort.

        Operators are of one sort if the grammar of types cannot tell them apart.
        """
        unsaid = self.coercions.get(OBJECT)
        keys = [(self.signature(t), self.kind_of[t], t == unsaid, copies(t)) for t in self.tokens]
        distinct = list(dict.fromkeys(keys))
        firsts = tuple(self.tokens[keys.index(key)] for key in distinct)
        return firsts, tuple(map(distinct.index, keys))

    def _coercions(self) -> dict[str, str]:
        """For each type, the operator that may make it with no word: the first that leads there, on
        a shortest way from a set. So an object comes by `unique`, and an integer by `count`.
        """
        reached, found = [SET], {}
        plain = {token: self.signature(token) for token in self.tokens if "[" not in token}
        for source in reached:
            for token, (inputs, output) in plain.items():
                if inputs == (source,) and output not in (*reached, CHANGE):
                    reached.append(output)
                    found[output] = token
        return found

    def _kind(self, token: str) -> Hashable:
        inputs, output = self.signature(token)
        if (name := token.partition("[")[0]) in self.world.open_operators and output == SET:
            return name  # a copied value says nothing of where its operator stands
        return tuple(ANSWER if each in self.answers else each for each in (*inputs, output))

    def anchor(self, token: str, stance: Stance) -> int:
        return self._numbers[token] * len(Stance) + stance

    def gap(self, kind: int, place: Gap) -> int:
        return len(self.tokens) * len(Stance) + kind * len(Gap) + place

    def ends(self, kind: int) -> tuple[int, int]:
        first = self.gap(self.kinds, Gap.LEADING) + 2 * kind
        return first, first + 1

    @property
    def count(self) -> int:
        return self.ends(self.kinds)[0]

    def pinned(self, label: int, word: int) -> int:
        """A label that only the word at that place may have."""
        return label + self.count * (word + 1)

    def anchored(self, label: int) -> tuple[str, Stance] | None:
        number, stance = divmod(label, len(Stance))
        return (self.tokens[number], Stance(stance)) if number < len(self.tokens) else None
