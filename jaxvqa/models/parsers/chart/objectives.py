"""The chart parser's objectives. A batch holds questions of one size, so it wastes little."""

import dataclasses
import itertools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from jaxvqa.data.datasets import Dataset, ExampleList
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.architecture import Architecture
from jaxvqa.models.parsers.chart.batching import padded
from jaxvqa.models.parsers.chart.inside import IMPOSSIBLE
from jaxvqa.models.parsers.objectives import Credited, Reinforce, Rewards, Supervised
from jaxvqa.nn.parameters import Params
from jaxvqa.symbolic.questions import Example, Question

_SIZES = (16, 24, 32, 48, 64)  # in words; a gradient's memory is cubic in them
_ROWS_PER_WORD = 8  # of a packed grammar


def _size(words: int, rows: int = 0) -> int:
    if words > _SIZES[-1]:
        raise InputError(
            f"the chart parser trains on questions of up to {_SIZES[-1]} words, and one has {words}"
        )
    return next((n for n in _SIZES if n >= max(words, rows / _ROWS_PER_WORD)), _SIZES[-1])


class BySize(ExampleList):
    """Each batch is of one size, which is drawn in proportion to its examples."""

    def __init__(self, examples: Iterable[Example], size_of: Callable[[Question], int]) -> None:
        super().__init__(examples)
        self._groups = defaultdict(list)
        for example in self:
            self._groups[size_of(example.question)].append(example)

    def batches(
        self, size: int, seed: int, start: int = 0, part: tuple[int, int] = (0, 1)
    ) -> Iterator[list[Example]]:
        groups, rng = list(map(ExampleList, self._groups.values())), random.Random(seed)
        turns = (rng.choices(groups, list(map(len, groups)))[0] for _ in itertools.count())
        taken = Counter(itertools.islice(turns, start))
        streams = {group: group.batches(size, seed, taken[group], part) for group in groups}
        return (next(streams[group]) for group in turns)


def _by_words(architecture: Architecture, examples: Dataset) -> Dataset:
    return BySize(examples, lambda question: _size(len(architecture.encode(question.text))))


def _stacked(questions: Sequence[np.ndarray]) -> np.ndarray:
    return padded(questions, _size(max(map(len, questions))))


class ChartSupervised(Supervised):
    """The likelihood of programs, with each question scored in a `Scope` drawn by its share.

    In the narrower two, each word must account for its operator without the grammar's help, so
    operators settle on the words that predict them. The first `settle_steps` use the narrowest.
    """

    def dataset(self, examples: Sequence[Example]) -> Dataset:
        return BySize(examples, self.size_of)

    def size_of(self, question: Question) -> int:
        return _size(*map(len, self._encoded[question]))

    def batch(self, examples: Sequence[Example], step: int = 0) -> tuple[np.ndarray, ...]:
        words, targets = zip(*(self._encoded[e.question] for e in examples), strict=True)
        size = max(self.size_of(example.question) for example in examples)
        scopes = (1, 0, 0) if step < self._options.settle_steps else self._options.scope_shares
        shares = np.tile(np.array(scopes, np.float32), (len(words), 1))
        rows = _ROWS_PER_WORD * size
        rows *= math.ceil(max(map(len, targets)) / rows)
        return padded(words, size), padded(targets, rows), shares

    def loss(self, params: Params, batch: tuple[Array, ...], key: Array) -> tuple[Array, dict]:
        (words, targets, shares), (key, dropout_key) = batch, jax.random.split(key)
        scopes = jax.random.categorical(key, jnp.log(shares))
        network: Any = self._architecture.bind(params, dropout_key)
        log_probs = network.target_log_probs(words, targets, scopes)
        derivable = log_probs > IMPOSSIBLE / 2
        return -jnp.where(derivable, log_probs, 0).mean(), {"derivable": derivable.mean()}


@dataclasses.dataclass(frozen=True)
class ChartReinforce(Reinforce):
    """All of a question's samples share one chart, so none is worth leaving out."""

    def dataset(self, train: Dataset) -> Dataset:
        return _by_words(self.architecture, train)

    def stack(self, questions: Sequence[np.ndarray]) -> np.ndarray:
        return _stacked(questions)

    def credit(
        self, words: np.ndarray, samples: Sequence[Sequence[tuple]], weights: Rewards
    ) -> Credited:
        actions = np.array(samples, np.int32)[..., : 3 * words.shape[1]]
        room = 3 * words.shape[1] - actions.shape[-1]
        return Credited(words, np.pad(actions, ((0, 0), (0, 0), (0, room))), weights)


@dataclasses.dataclass(frozen=True)
class Checking:
    """Teaches the checker which questions are misfits. No other part of the network learns."""

    architecture: Architecture

    def dataset(self, train: Dataset) -> Dataset:
        return _by_words(self.architecture, train)

    def batch(self, examples: Sequence[Example], step: int = 0) -> tuple[np.ndarray, ...]:
        words = [self.architecture.encode(example.question.text) for example in examples]
        misfits = np.array([is_misfit(example.question) for example in examples], np.float32)
        return _stacked(words), misfits

    def loss(self, params: Params, batch: tuple[Array, ...], _: Array) -> tuple[Array, dict]:
        network: Any = self.architecture.bind(params)
        odds, misfits = network.checker.log_odds(batch[0]), batch[1]
        loss = optax.sigmoid_binary_cross_entropy(odds, misfits).mean()
        return loss, {"told_apart": ((odds > 0) == misfits).mean()}


def is_misfit(question: Question) -> bool:
    return question.program is None and question.answer is None
