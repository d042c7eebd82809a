"""From the scores of a question's words to its trees, from the best down."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from jaxvqa.data.datasets import chunks
from jaxvqa.models.parsers.chart.inside import MAX_SPAN
from jaxvqa.models.parsers.chart.labels import CHANGE, Labels, Stance
from jaxvqa.models.parsers.chart.network import WordScores, language_of_sorts
from jaxvqa.models.parsers.chart.viterbi import Maxima, Viterbi
from jaxvqa.symbolic.trees import Tree

WHOLE = 48  # a question of up to so many words gets the whole chart
_CELLS = 1 << 16  # of the chart, in one batch
_REACH = 20.0  # nats below the best, past which derivations are of no interest

Trees = Iterator[tuple[float, tuple[Tree, ...]]]  # each with its nats below the best


class Decoded(NamedTuple):
    scores: WordScores
    trees: Trees
    refusal: str | None = None  # why there are none


class Decoder:
    """The chart holds one operator of each sort, and the search then tries the others."""

    def __init__(self, labels: Labels) -> None:
        sorts, grammar, self._read = language_of_sorts(labels)
        self._viterbi = Viterbi(grammar, varied=len(sorts.tokens) * len(Stance))
        self._changes = [labels.signature(token)[1] == CHANGE for token in labels.tokens]
        members = (np.flatnonzero(np.equal(labels.sorts[1], n)) for n in range(len(sorts.tokens)))
        self._members = [(each, [labels.tokens[at] for at in each]) for each in members]

    def __call__(self, questions: Iterable[WordScores]) -> Iterator[Decoded]:
        """Questions of one length that follow each other share a batch."""
        by_shape = itertools.groupby(questions, lambda each: (len(each.labels), self.span(each)))
        for (length, span), group in by_shape:
            if span > MAX_SPAN:
                refusal = f"a clause has at most {MAX_SPAN} words, and one here may have {span}"
                yield from (Decoded(each, iter(()), refusal) for each in group)
                continue
            for batch in chunks(group, max(1, _CELLS // (length * span))):
                labels = np.stack([each.labels.T for each in batch], axis=-1)
                for each, maxima in zip(batch, self._viterbi.fill(labels, span), strict=True):
                    yield Decoded(each, self._trees(each, maxima))

    def span(self, scores: WordScores) -> int:
        """The widest clause worth trying: none holds words that likely anchor two changes."""
        if (length := len(scores.labels)) <= WHOLE:
            return length
        expected = np.exp(scores.tokens[:, self._changes]).sum(axis=1).cumsum()
        changes = np.flatnonzero(np.diff(expected.round(), prepend=0))
        fences = np.array([-1, -1, *changes, length, length])
        return max(32, int((fences[2:] - fences[:-2]).max()) - 1)

    def _trees(self, scores: WordScores, maxima: Maxima) -> Trees:
        def variants(label: int, word: int) -> list[tuple[float, str]]:
            members, tokens = self._members[label // len(Stance)]
            own = scores.tokens[word, members].tolist()
            least = max(own) - _REACH
            return sorted([each for each in zip(own, tokens, strict=True) if each[0] > least])[::-1]

        for found in self._viterbi.derivations(maxima, variants, _REACH):
            yield found.regret, self._read(found.steps, found.variants)
