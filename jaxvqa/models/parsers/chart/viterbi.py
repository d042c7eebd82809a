"""A sentence's derivations from the best down, found on the host.

Training sums over a chart on the device. Answering needs only maxima, for sentences of every
length, and a search whose depth depends on the question: all of which XLA compiles slowly.
"""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxvqa.models.parsers.chart.inside import BEFORE, EMPTY, FINISH, IMPOSSIBLE, START, Grammar

_VARIANT = -1  # in place of a symbol: the item is a label, and the word that has it

# Each thing that a label may stand for at a word, with its score, the best first.
Variants = Callable[[int, int], Sequence[tuple[float, Any]]]
Step = tuple[int, int, int]  # a row of the grammar's four tables, numbered through; start; end
_Item = tuple[int, int, int]  # a symbol, or a state numbered after the symbols; start; end
_Option = tuple[float, Any, tuple[_Item, ...]]  # the best score that it leads to; a step; its parts


class Found(NamedTuple):
    regret: float  # how far its score is below the best derivation's
    steps: list[Step]  # parents first, and right before left
    variants: dict[int, Any]  # by word


class Maxima(NamedTuple):
    scores: Float[np.ndarray, "labels words *batch"]
    spans: Float[np.ndarray, "widths symbols starts *batch"]  # from width 0
    prefixes: Float[np.ndarray, "ends states *batch"]


class Viterbi:
    """The first `varied` labels have `Variants`, and score as the best of those does."""

    def __init__(self, grammar: Grammar, varied: int = 0) -> None:
        self._varied = varied
        self._grammar = grammar
        self._merge = [_merger(np.asarray(table)[:, 0]) for table in grammar[:4]]
        self._making: list[dict[int, list[tuple[int, ...]]]] = [defaultdict(list) for _ in range(4)]
        numbers = itertools.count()
        for making, table in zip(self._making, grammar[:4], strict=True):
            for parent, *rest in table.tolist():
                making[parent].append((next(numbers), *rest))

    def fill(self, scores: Float[np.ndarray, "labels words batch"], span: int) -> list[Maxima]:
        """The best score of each symbol over each span, in some sentences of one length."""
        words, pairs, renames, clauses = (np.asarray(table).T for table in self._grammar[:4])
        (_, child, label, side), (_, left, right, first, last) = words, pairs
        by_word, by_pair, by_rename, by_clause = self._merge
        _, length, batch = scores.shape
        spans = np.full((span + 1, self._grammar.symbols, length + 1, batch), IMPOSSIBLE, "f4")
        spans[0, EMPTY] = 0
        lefts, rights, before = [spans[0, left]], [spans[0, right]], side == BEFORE
        for width in range(1, span + 1):
            count = length - width + 1
            own, ends = spans[width, :, :count], slice(width - 1, None)
            joined = np.empty((len(child), count, batch), "f4")
            joined[before] = (
                scores[label[before], :count] + spans[width - 1, child[before], 1:][:, :count]
            )
            joined[~before] = (
                scores[label[~before], ends] + spans[width - 1, child[~before], :count]
            )
            by_word(own, joined)
            paired = np.full((len(left), count, batch), IMPOSSIBLE, "f4")
            for k in range(1, width):
                np.maximum(paired, lefts[k][:, :count] + rights[width - k][:, k:], out=paired)
            by_pair(own, paired + scores[first, :count] + scores[last, ends])
            by_rename(own, own[renames[1]])
            lefts.append(own[left])
            rights.append(own[right])
        prefixes = np.full((length + 1, self._grammar.states, batch), IMPOSSIBLE, "f4")
        prefixes[0, START] = 0
        for end in range(1, length + 1):
            widths = np.arange(1, min(end, span) + 1)[:, None]
            options = prefixes[end - widths, clauses[1]] + spans[widths, clauses[2], end - widths]
            by_clause(prefixes[end], options.max(axis=0))
        return [Maxima(scores[..., i], spans[..., i], prefixes[..., i]) for i in range(batch)]

    def derivations(self, maxima: Maxima, variants: Variants, reach: float) -> Iterator[Found]:
        """All that are within `reach` of the best score, and some others.

        Each leaves an earlier one at a single item, and takes the best way from there. Steps and
        agendas are linked lists, so that derivations share what they have in common.
        """
        views = [array.data for array in maxima]  # which give Python's floats, and quickly
        root = (self._grammar.symbols + FINISH, 0, len(maxima.prefixes) - 1)
        known, order = dict[_Item, list[_Option]](), itertools.count(1)
        exists = maxima.prefixes[-1, FINISH] > IMPOSSIBLE / 2
        waiting: list[tuple] = [(0.0, 0, None, (root, None), 0)] if exists else []
        while waiting:
            regret, _, steps, agenda, rank = heapq.heappop(waiting)
            while agenda:
                if (options := known.get(item := agenda[0])) is None:
                    options = known[item] = (
                        [(score, (item[2], each), ()) for score, each in variants(*item[1:])]
                        if item[0] == _VARIANT
                        else self._options(views, item, reach)
                    )
                score, step, parts = options[rank]
                if rank + 1 < len(options):
                    further = regret + score - options[rank + 1][0]
                    heapq.heappush(waiting, (further, next(order), steps, agenda, rank + 1))
                steps, agenda, rank = (step, steps), agenda[1], 0
                for part in parts:
                    agenda = (part, agenda)
            yield _unlinked(regret, steps)

    def _options(self, views: Any, item: _Item, reach: float) -> list[_Option]:
        """The ways to make an item, the best first. A part that spans no words is left out."""
        (scores, spans, prefixes), (symbol, start, end) = views, item
        (words, pairs, renames, clauses), symbols = self._making, self._grammar.symbols
        width, found = end - start, list[_Option]()
        if symbol >= symbols:
            least = prefixes[end, symbol - symbols] - reach
            for rule, earlier, clause in clauses[symbol - symbols]:
                for k in range(max(0, end - len(spans) + 1), end):
                    if (score := prefixes[k, earlier] + spans[end - k, clause, k]) > least:
                        before = ((symbols + earlier, 0, k),) if k else ()
                        found.append((score, (rule, 0, end), (*before, (clause, k, end))))
            return sorted(found, reverse=True)
        least = spans[width, symbol, start] - reach
        for rule, child, label, side in words[symbol]:
            word, first = (start, start + 1) if side == BEFORE else (end - 1, start)
            if (score := spans[width - 1, child, first] + scores[label, word]) > least:
                rest = ((child, first, first + width - 1),) if width > 1 else ()
                own = ((_VARIANT, label, word),) if label < self._varied else ()
                found.append((score, (rule, start, end), rest + own))
        for rule, left, right, first, last in pairs[symbol]:
            ends = scores[first, start] + scores[last, end - 1]
            for k in range(start + 1, end):
                score = ends + spans[k - start, left, start] + spans[end - k, right, k]
                if score > least:
                    found.append((score, (rule, start, end), ((left, start, k), (right, k, end))))
        for rule, child in renames[symbol]:
            if (score := spans[width, child, start]) > least:
                found.append((score, (rule, start, end), ((child, start, end),)))
        return sorted(found, reverse=True)


def _merger(parents: np.ndarray) -> Callable[[np.ndarray, np.ndarray], None]:
    """Raises each parent's row of a table to the greatest of its rules' rows.

    It goes in rounds that take one rule of each parent, as `np.maximum.at` is far slower.
    """
    rules = sorted((np.flatnonzero(parents == p) for p in np.unique(parents)), key=len)[::-1]
    rounds = [np.array([r[k] for r in rules if len(r) > k]) for k in range(len(rules[0]))]
    rows = parents[rounds[0]]

    def merge(table: np.ndarray, by_rule: np.ndarray) -> None:
        best = table[rows]
        for taken in rounds:
            np.maximum(best[: len(taken)], by_rule[taken], out=best[: len(taken)])
        table[rows] = best

    return merge


def _unlinked(regret: float, linked: Any) -> Found:
    found = Found(regret, [], {})
    while linked:
        step, linked = linked
        if len(step) == 3:
            found.steps.append(step)
        else:
            found.variants[step[0]] = step[1]
    found.steps.reverse()
    return found
