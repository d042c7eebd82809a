"""The chart parser's rules: for all well-typed programs, or for just one.

The same code writes both. A symbol stands for a type in the first, and for one part of the
program in the second, so the second's derivations are exactly the first's that give that program.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Array, Int

from jaxvqa.errors import InputError
from jaxvqa.models.parsers.chart.inside import AFTER, BEFORE, EMPTY, FINISH, START, Grammar
from jaxvqa.models.parsers.chart.labels import CHANGE, CHANGES, JOINED, Gap, Labels, Stance
from jaxvqa.models.parsers.copying import copies, copying, pointed_at
from jaxvqa.symbolic.equivalence import SCENE, Meanings
from jaxvqa.symbolic.operators.definition import OBJECT, SET
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.trees import REORDERED

MAX_RULES = 1 << 14  # for one program; a run of n filters takes over n * 2**n
MAX_TOKENS = 4000
Spellings = Callable[[Any], Iterable[tuple[str, tuple[Any, ...]]]]


class _GrammarBuilder:
    """`spellings(x)` gives each operator that makes `x`, with its arguments."""

    def __init__(self, labels: Labels, spellings: Spellings, scene: Hashable) -> None:
        self._labels, self._spellings, self._scene = labels, spellings, scene
        self._silent = set(labels.coercions.values())
        self._never_said = labels.coercions.get(OBJECT)  # no question asks for an object
        self._numbers: dict[Hashable, int] = {None: 0, (): EMPTY}
        self._unspelt: list[tuple[int, Any, bool]] = []
        self.words: list[tuple[int, ...]] = []
        self.pairs: list[tuple[int, ...]] = []
        self.renames: list[tuple[int, ...]] = []

    def grammar(self, changes: Sequence[tuple[int, int, Any]], answers: Any, topic: Any) -> Grammar:
        """Changes lead from stage to stage. The question may stand at any, and is asked last."""
        questions = [self._made(answer) for answer in answers]
        if topic is not None:
            questions.append(self._with_topic(answers, topic))
        skipped = self._symbol("skipped")[0]
        label = self._labels.gap(self._labels.sequence, Gap.BETWEEN)
        self.words.append((skipped, EMPTY, label, BEFORE))
        last = max((stage for _, stage, _ in changes), default=0)
        states = {(0, False): START, (last, True): FINISH}
        for each in itertools.product(range(last + 1), (False, True)):
            states.setdefault(each, len(states) + 1)
        clauses = [(state, state, skipped) for state in states.values()]
        for (source, stage, change), asked in itertools.product(changes, (False, True)):
            clauses.append((states[stage, asked], states[source, asked], self._made(change)))
        for stage, question in itertools.product(range(last + 1), questions):
            clauses.append((states[stage, True], states[stage, False], question))
        while self._unspelt:
            self._spell(*self._unspelt.pop())
            if len(self.words) > MAX_RULES and self._scene != SET:
                raise InputError(f"its program has more than {MAX_RULES} orders of its parts")
        tables = zip((self.words, self.pairs, self.renames, clauses), (4, 5, 2, 3), strict=True)
        arrays: list[Any] = [np.array(rows or [[0] * size], np.int32) for rows, size in tables]
        return Grammar._make([*arrays, len(self._numbers), len(states) + 1])

    def _symbol(self, *key: Hashable) -> tuple[int, bool]:
        """Its number, and whether it is new."""
        new = key not in self._numbers
        return self._numbers.setdefault(key, len(self._numbers)), new

    def _made(self, what: Any, is_open: bool = False) -> int:
        symbol, new = self._symbol("made", what, is_open)
        if new:
            self._unspelt.append((symbol, what, is_open))
        return symbol

    def _slot(self, what: Any, gap: int, side: int, is_open: bool = False) -> int:
        """An argument, made outright or by coercion, with any skipped words on one side."""
        symbol, new = self._symbol("slot", what, gap, side, is_open)
        if new:
            self.words.append((symbol, symbol, gap, side))
            while what is not None:
                self.renames.append((symbol, self._made(what, is_open)))
                silent = (each for token, each in self._spellings(what) if token in self._silent)
                (what,) = next(silent, (None,))
        return symbol

    def _spell(self, symbol: int, what: Any, is_open: bool) -> None:
        for token, arguments in self._spellings(what):
            if token == self._never_said:
                continue
            alone = not arguments or self._takes_everything(token, arguments)
            if is_open and self._labels.is_link(token):
                self._anchor(symbol, token, Stance.OPEN)
            elif len(arguments) == 1:
                self._attach(symbol, token, arguments[0], is_open)
            elif arguments and not is_open:
                self._spell_many(symbol, token, arguments)
            if alone and not is_open:
                self._anchor(symbol, token, Stance.ALONE)

    def _takes_everything(self, token: str, arguments: tuple[Any, ...]) -> bool:
        """Whether its one argument may be the scene, or all that a type of the world's own has."""
        if len(inputs := self._labels.signature(token)[0]) != 1:
            return False
        if inputs == (SET,) or inputs[0] in (OBJECT, *self._labels.answers):
            return inputs == (SET,) and arguments == (self._scene,)
        return any(
            each in self._silent and given == (self._scene,)
            for each, given in self._spellings(arguments[0])
        )

    def _anchor(self, symbol: int, token: str, stance: Stance, slot: int = EMPTY) -> None:
        side = AFTER if stance in (Stance.SECOND, Stance.LAST) else BEFORE
        plain, spans = pointed_at(token)
        if plain in self._labels.kind_of:
            self.words.append((symbol, slot, self._labels.anchor(plain, stance), side))
        if copies(token):
            self._join_any(symbol, slot, self._labels.anchor(token, stance), side)
        for start, end in spans:
            first = self._labels.pinned(self._labels.anchor(copying(token), stance), start)
            labels = [first, *[self._labels.anchor(JOINED, Stance.ALONE)] * (end - start - 1)]
            self._chain(symbol, slot, labels if side == BEFORE else labels[::-1], side)

    def _join_any(self, symbol: int, slot: int, anchor: int, side: int) -> None:
        """An anchor and then any number of words that go on with its value."""
        joined = self._labels.anchor(JOINED, Stance.ALONE)
        outer, inner = (anchor, joined) if side == BEFORE else (joined, anchor)
        part, _ = self._symbol("value", slot if side == BEFORE else symbol, side)
        rules = [(symbol, part, outer), (part, part, joined), (part, slot, inner)]
        self.words += [rule for each in rules if (rule := (*each, side)) not in self.words]

    def _chain(self, symbol: int, slot: int, labels: Sequence[int], side: int) -> None:
        """Words with these labels, from the outermost in, beside a slot."""
        for at, label in enumerate(labels, start=1):
            rest = tuple(labels[at:])
            inner, new = self._symbol("value", slot, side, rest) if rest else (slot, False)
            self.words.append((symbol, inner, label, side))
            if not new:
                return
            symbol = inner

    def _attach(self, symbol: int, token: str, argument: Any, is_open: bool = False) -> None:
        leading, trailing = (self._gap(token, place) for place in (Gap.LEADING, Gap.TRAILING))
        self._anchor(symbol, token, Stance.FIRST, self._slot(argument, leading, BEFORE, is_open))
        self._anchor(symbol, token, Stance.SECOND, self._slot(argument, trailing, AFTER, is_open))

    def _spell_many(self, symbol: int, token: str, arguments: tuple[Any, ...]) -> None:
        """The operator joins one argument, and that span then joins the others, one by one."""
        kind = self._kind(token)
        between, ends = self._gap(token, Gap.BETWEEN), self._labels.ends(kind)
        partial = symbol
        for given in range(len(arguments) - 1, 0, -1):
            whole = partial
            partial, new = self._symbol("awaits", symbol, kind, arguments[given:])
            if new:
                slot = self._slot(arguments[given], between, BEFORE)
                self.pairs.append((whole, partial, slot, *ends))
        self._attach(partial, token, arguments[0])
        if len(arguments) == 2:
            partial, new = self._symbol("follows", symbol, kind, arguments[0])
            if new:
                slot = self._slot(arguments[0], between, AFTER)
                self.pairs.append((symbol, slot, partial, *ends))
            slot = self._slot(arguments[1], self._gap(token, Gap.TRAILING), AFTER)
            self._anchor(partial, token, Stance.LAST, slot)

    def _with_topic(self, answers: Sequence[Any], topic: Any) -> int:
        """An object, and then a question whose first link is open for it."""
        (symbol, _), (question, _) = self._symbol("with topic"), self._symbol("open question")
        self._unspelt += [(question, answer, True) for answer in answers]
        slot = self._slot(topic, self._labels.gap(self._labels.topic, Gap.BETWEEN), AFTER)
        self.pairs.append((symbol, slot, question, *self._labels.ends(self._labels.topic)))
        return symbol

    def _gap(self, token: str, place: Gap) -> int:
        return self._labels.gap(self._kind(token), place)

    def _kind(self, token: str) -> int:
        kinds = self._labels.kind_of
        return kinds[token] if token in kinds else kinds[copying(token)]


def grammar_of_types(labels: Labels) -> Grammar:
    """The grammar of every well-typed program."""
    if len(labels.tokens) > MAX_TOKENS:
        raise InputError(
            f"the chart parser takes up to {MAX_TOKENS:,} operators and values, and this world and "
            f"config.model.max_number give {len(labels.tokens):,}"
        )
    makers: dict[str, list[tuple[str, tuple[str, ...]]]] = {}
    for token in labels.tokens:
        inputs, output = labels.signature(token)
        makers.setdefault(output, []).append((token, inputs))
    answers = [output for output in makers if output in labels.answers]
    rules = _GrammarBuilder(labels, lambda output: makers.get(output, ()), SET)
    changes = [(0, 0, CHANGE), (0, 0, CHANGES)] if CHANGES in makers else [(0, 0, CHANGE)]
    return rules.grammar(changes, answers, OBJECT)


def grammar_of_program(labels: Labels, program: Tokens) -> Grammar:
    """The grammar of one flat program, and of those that only order its commuting parts anew."""
    unknown = set(program) - set(labels.tokens)
    if unknown := {token for token in unknown if copying(token) not in labels.tokens}:
        hint = "; raise config.model.max_number" if "[" in min(unknown) else ""
        raise InputError(f"the chart parser cannot say {min(unknown)}{hint}")
    meanings = Meanings(labels.world)
    stack: list[int] = []
    changes: list[tuple[int, int, Any]] = []
    for token in program:
        inputs, output = labels.signature(token)
        kept = len(stack) - len(inputs)
        stack[kept:] = [meanings.of(token, stack[kept:])]
        if output == CHANGE:
            if kept:
                raise InputError("the chart parser cannot change the scene within a question")
            changes.append((len(changes), len(changes) + 1, stack.pop()))
            stack.append(SCENE)
    if REORDERED in labels.tokens:
        changes += [(a[0], b[1], (b[2], a[2])) for a, b in itertools.pairwise(changes)]

    def spellings(what: Any) -> Iterable[tuple[str, tuple[Any, ...]]]:
        return [(REORDERED, what)] if isinstance(what, tuple) else meanings.spellings(what)

    return _GrammarBuilder(labels, spellings, SCENE).grammar(
        changes, stack[-1:], _topic(labels, meanings, stack[-1])
    )


def _topic(labels: Labels, meanings: Meanings, meaning: int) -> int | None:
    """The object of the first link, if only unary operators lie above it."""
    while True:
        token, arguments = next(meanings.spellings(meaning))
        if len(arguments) != 1 or labels.is_link(token):
            return arguments[0] if labels.is_link(token) else None
        (meaning,) = arguments


# A packed grammar is one array with its four tables side by side. Its height bounds everything:
# these are the rows that it needs for each word rule, pair, rename, clause, symbol and state.
_ROWS_FOR_EACH = (1, 32, 2, 8, 1.5, 16)


def pack(grammar: Grammar) -> Int[np.ndarray, "rows 14"]:
    sizes = (*map(len, grammar[:4]), *grammar[4:])
    rows = max(size * rows for size, rows in zip(sizes, _ROWS_FOR_EACH, strict=True))
    rows = math.ceil(rows)
    return np.hstack([np.pad(table, ((0, rows - len(table)), (0, 0))) for table in grammar[:4]])


def unpack(packed: Int[Array, "rows 14"]) -> Grammar:
    words, pairs, renames, clauses, symbols, states = (int(len(packed) / n) for n in _ROWS_FOR_EACH)
    tables = packed[:words, :4], packed[:pairs, 4:9], packed[:renames, 9:11], packed[:clauses, 11:]
    return Grammar(*tables, symbols, states)
