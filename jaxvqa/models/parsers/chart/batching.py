"""Runs the chart parser in few shapes, since its cost is cubic and each shape compiles slowly."""

import functools
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from jaxvqa.data.datasets import chunks
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.architecture import Architecture, Candidate, Encoded
from jaxvqa.models.parsers.chart.candidates import DERIVATIONS, Readings, readings_of
from jaxvqa.models.parsers.chart.inside import MAX_SPAN, Grammar
from jaxvqa.models.parsers.chart.network import Alternatives, ChartNetwork
from jaxvqa.models.parsers.chart.reranking import answer_with
from jaxvqa.models.parsers.chart.stand_ins import restate
from jaxvqa.nn.parameters import Params
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.equivalence import Meanings
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.questions import Prediction
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trees import Parse, program_of_trees
from jaxvqa.symbolic.world import World

_SHORT = (16, 32, 48)  # a question that fits one of these lengths gets the whole chart
_CELLS = 1 << 14  # of the chart, in one batch
_MAX_DERIVATIONS = 1024
_THREADS = 2  # a CPU runs each batch on one core


def padded_length(words: int) -> int:
    return next((n for n in _SHORT if n >= words), 1 << (words - 1).bit_length())


def padded(rows: Sequence[Any], length: int, count: int = 0) -> np.ndarray:
    """At least `count` rows of that length, padded with zeros."""
    array = np.zeros((max(count, len(rows)), length, *rows[0].shape[1:]), np.int32)
    for place, row in enumerate(rows):
        array[place, : len(row)] = row
    return array


class ChartArchitecture(Architecture):
    abstract: ChartNetwork

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._changes = jax.jit(lambda params, words: self.bind(params).changes(words))
        self._top = jax.jit(
            lambda params, words, count, span: self.bind(params).alternatives(words, count, span),
            static_argnums=(2, 3),
        )
        self._log_prob = jax.jit(
            lambda params, words, tables, sizes, span: self.bind(params).program_log_prob(
                words, Grammar(*tables, *sizes), span
            ),
            static_argnums=(3, 4),
        )

    def best(self, params: Params, questions: Sequence[np.ndarray]) -> list[list[int]]:
        return [found.actions[0].tolist() for found in self.top(params, questions, 1)]

    def top(
        self, params: Params, questions: Sequence[np.ndarray], count: int
    ) -> list[Alternatives]:
        """The `count` best derivations of each question."""
        by_shape = defaultdict(list)
        for place, words in enumerate(questions):
            by_shape[padded_length(len(words)), self._span(params, words)].append(place)
        cells = _CELLS if len(questions) > 1 else 0
        batches = [
            (places, length, size, span)
            for (length, span), group in by_shape.items()
            for size in [max(1, cells // (length * span))]
            for places in chunks(group, size)
        ]

        def run(batch: tuple[list[int], int, int, int]) -> dict[int, Alternatives]:
            places, length, size, span = batch
            words = padded([questions[place] for place in places], length, size)
            rows = zip(*jax.device_get(self._top(params, words, count, span)), strict=True)
            return dict(zip(places, map(Alternatives._make, rows), strict=False))

        with ThreadPoolExecutor(_THREADS) as pool:
            found = {place: row for part in pool.map(run, batches) for place, row in part.items()}
        return [found[place] for place in range(len(questions))]

    def read(self, text: str, actions: Sequence[int]) -> tuple[Tokens, Parse]:
        clauses = self.abstract.trees(actions)
        return program_of_trees(clauses, self.world), Parse(
            tuple(self.vocabulary.tokenize(text)), clauses
        )

    def predict(
        self, params: Params, questions: Encoded, asked: Sequence[tuple[str, Scene]], doubt: bool
    ) -> Iterator[Prediction]:
        if not (doubt or any(self._stands_in(scene.world) for _, scene in asked)):
            return super().predict(params, questions, asked, doubt)
        found = zip(questions, self.top(params, list(questions.values()), DERIVATIONS), strict=True)
        best = dict(found)

        @functools.cache
        def readings(text: str, world: World) -> Readings:
            restated = restate(text, world) if self._stands_in(world) else None
            return readings_of(self, text, best[restated.text if restated else text], restated)

        return (answer_with(readings(text, s.world), s, self.everyday) for text, s in asked)

    def restated(self, text: str, world: World) -> str:
        return restate(text, world).text if self._stands_in(world) else text

    def _stands_in(self, world: World) -> bool:
        """Any other parser is measured on the words that it was trained on."""
        return self.everyday and self.world is CLEVR and world is not CLEVR

    def candidates(self, params: Params, question: str, derivations: int) -> list[Candidate]:
        if not 1 <= derivations <= _MAX_DERIVATIONS:
            raise InputError(f"derivations must be from 1 to {_MAX_DERIVATIONS}, not {derivations}")
        found, meanings = dict[int, Candidate](), Meanings(self.world)
        (best,) = self.top(params, [self.vocabulary.encode(question)], derivations)
        for actions in filter(any, best.actions.tolist()):
            program, parse = self.read(question, actions)
            if (meaning := meanings.of_program(program)) not in found:
                probability = self.probability(params, question, program)
                found[meaning] = Candidate(program, probability, parse)
        return sorted(found.values(), key=lambda candidate: -candidate.probability)

    def probability(self, params: Params, question: str, program: Tokens) -> float:
        words, grammar = self.vocabulary.encode(question), self.abstract.grammar_of(program)
        batch = padded([words], padded_length(len(words)))
        tables = [padded([table], _room(len(table)))[0] for table in grammar[:4]]
        sizes = _room(grammar.symbols), _room(grammar.states)
        log_prob = self._log_prob(params, batch, tables, sizes, self._span(params, words))
        return min(1.0, math.exp(log_prob))

    def _span(self, params: Params, words: np.ndarray) -> int:
        """The widest clause worth trying: none holds two words that most likely anchor changes."""
        if len(words) > (most := self.abstract.max_words):
            raise InputError(f"with so many values, this parser reads up to {most} words")
        if (length := padded_length(len(words))) in _SHORT:
            return length
        changes = np.flatnonzero(
            np.asarray(self._changes(params, padded([words], length)))[0, : len(words)]
        )
        fences = np.array([-1, -1, *changes, len(words), len(words)])
        if (widest := int((fences[2:] - fences[:-2]).max()) - 1) > MAX_SPAN:
            warnings.warn(
                f"a clause spans at most {MAX_SPAN} words; the rest are skipped", stacklevel=2
            )
        return min(max(32, 1 << (widest - 1).bit_length()), MAX_SPAN)


def _room(size: int) -> int:
    """Few sizes for small programs, and little waste for large ones."""
    return next((n for n in (16, 256) if n >= size), -(-size // 256) * 256)
