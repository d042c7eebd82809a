"""The chart parser as an `Architecture`: it also weighs its readings, and gives probabilities."""

import functools
import itertools
import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import jax

from jaxvqa.errors import InputError
from jaxvqa.models.parsers.architecture import Architecture, Asked, Candidate
from jaxvqa.models.parsers.chart.batching import padded, scored
from jaxvqa.models.parsers.chart.candidates import Reading, Readings, reading_of
from jaxvqa.models.parsers.chart.decoding import WHOLE, Decoder
from jaxvqa.models.parsers.chart.inside import MAX_SPAN, Grammar
from jaxvqa.models.parsers.chart.network import ChartNetwork
from jaxvqa.models.parsers.chart.reranking import answer_with, plain_answer
from jaxvqa.models.parsers.chart.stand_ins import Restated, as_asked, restate
from jaxvqa.nn.parameters import Params
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.equivalence import Meanings
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.questions import Prediction
from jaxvqa.symbolic.world import World

_MAX_DERIVATIONS = 1024


class ChartArchitecture(Architecture):
    abstract: ChartNetwork

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._score = jax.jit(lambda params, words: self.bind(params).word_scores(words))
        self._log_prob = jax.jit(
            lambda params, words, tables, sizes, span: self.bind(params).program_log_prob(
                words, Grammar(*tables, *sizes), span
            ),
            static_argnums=(3, 4),
        )

    @functools.cached_property
    def _decode_scores(self) -> Decoder:
        return Decoder(self.abstract.labels)

    def restated(self, text: str, world: World) -> str:
        return self._restated(text, world).text

    def _restated(self, text: str, world: World) -> Restated:
        """Any parser but an everyday one is measured on the words that it was trained on."""
        if self.everyday and self.abstract.world is CLEVR:
            return restate(text, world, self.abstract.labels.max_number)
        return as_asked(text, self.vocabulary.tokenize(text), self.world)

    def restated_program(self, text: str, program: Tokens) -> Tokens:
        return self._restated(text, self.world).in_stand_ins(program, self.abstract.tokens)

    def program(self, text: str, actions: Sequence[int]) -> Tokens:
        return reading_of(self._restated(text, self.world), self.abstract.trees(actions)).program

    def readings(
        self, params: Params, questions: Iterable[tuple[str, World]]
    ) -> Iterator[tuple[tuple[str, World], Readings]]:
        """Shortest first. Each holds on to its batch's chart, so use it before taking the next."""
        restated = {each: self._restated(*each) for each in questions}
        words = {each: self.vocabulary.encode(said.text) for each, said in restated.items()}
        order = sorted(words, key=lambda each: len(words[each]))
        score = functools.partial(self._score, params)
        scores = scored(score, [words[each] for each in order], self.abstract.reach)
        for each, decoded in zip(order, self._decode_scores(scores), strict=True):
            yield each, Readings(self.vocabulary, restated[each], decoded)

    def parse(self, params: Params, questions: Sequence[str], world: World) -> list[Tokens]:
        found = {}
        for (text, _), readings in self.readings(params, ((text, world) for text in questions)):
            if readings.best.failure:
                warnings.warn(
                    f"{text[:60]!r} has no program: {readings.best.failure}", stacklevel=3
                )
            found[text] = readings.best.program
        return [found[text] for text in questions]

    def unanswered(
        self, params: Params, questions: Sequence[str], world: World
    ) -> list[Prediction]:
        found = {}
        for (text, _), readings in self.readings(params, ((text, world) for text in questions)):
            best = readings.best
            doubts = tuple(each.reason for each in readings.doubts(best) if each.amount > 0.5)
            error = str(best.failure) if best.failure else None
            found[text] = Prediction(
                None, best.program, error, best.parse, doubts=doubts, is_run=False
            )
        return [found[text] for text in questions]

    def predict(self, params: Params, asked: Asked, doubt: bool) -> Iterator[Prediction]:
        places, answers = defaultdict(list), dict[int, Prediction]()
        for place, (text, scene) in enumerate(asked):
            places[text, scene.world].append(place)
        answer = functools.partial(answer_with, lenient=self.everyday) if doubt else plain_answer
        for question, readings in self.readings(params, places):
            answers |= {place: answer(readings, asked[place][1]) for place in places[question]}
        return map(answers.__getitem__, range(len(asked)))

    def candidates(
        self, params: Params, question: str, world: World, derivations: int
    ) -> list[Candidate]:
        if not 1 <= derivations <= _MAX_DERIVATIONS:
            raise InputError(f"derivations must be from 1 to {_MAX_DERIVATIONS}, not {derivations}")
        ((_, readings),) = self.readings(params, [(question, world)])
        meanings, distinct = Meanings(world), dict[int, Reading]()
        for reading, _ in itertools.islice(readings, derivations):
            if reading.program:
                distinct.setdefault(meanings.of_program(reading.program), reading)
        found = (
            Candidate(
                each.program, self.probability(params, question, world, each.program), each.parse
            )
            for each in distinct.values()
        )
        return sorted(found, key=lambda candidate: -candidate.probability)

    def probability(self, params: Params, question: str, world: World, program: Tokens) -> float:
        restated = self._restated(question, world)
        grammar = self.abstract.grammar_of(restated.in_stand_ins(program, self.abstract.tokens))
        words = self.vocabulary.encode(restated.text)
        length = span = _padded_length(len(words))
        if length > WHOLE:
            (scores,) = scored(functools.partial(self._score, params), [words], self.abstract.reach)
            if (widest := self._decode_scores.span(scores)) > MAX_SPAN:
                return 0.0
            span = min(1 << (widest - 1).bit_length(), MAX_SPAN)
        tables = [padded([table], _room(len(table)))[0] for table in grammar[:4]]
        sizes = _room(grammar.symbols), _room(grammar.states)
        log_prob = self._log_prob(params, padded([words], length), tables, sizes, span)
        return min(1.0, math.exp(log_prob))


def _padded_length(words: int) -> int:
    return next((n for n in (16, 32, WHOLE) if n >= words), 1 << (words - 1).bit_length())


def _room(size: int) -> int:
    """Few sizes for small programs, and little waste for large ones."""
    return next((n for n in (16, 256) if n >= size), -(-size // 256) * 256)
