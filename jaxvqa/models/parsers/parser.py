"""From questions to programs, and with scenes to answers."""

import dataclasses
import functools
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from jaxvqa.config import as_json
from jaxvqa.data.datasets import chunks
from jaxvqa.errors import InputError, first_few
from jaxvqa.models.parsers.architecture import Architecture
from jaxvqa.models.parsers.chart_architecture import ChartArchitecture
from jaxvqa.models.parsers.interpretation import interpret
from jaxvqa.models.parsers.understanding import DERIVATIONS, Understanding, understand
from jaxvqa.nn.own_networks import Code, network_in
from jaxvqa.nn.parameters import Params
from jaxvqa.nn.probes import check_probe
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.weights import SHIPPED_PARSER, Weights, load_weights
from jaxvqa.symbolic.executor import execute
from jaxvqa.symbolic.failures import ProgramError
from jaxvqa.symbolic.meanings import Meanings
from jaxvqa.symbolic.programs import Tokens, to_flat, to_nodes
from jaxvqa.symbolic.questions import Example, Prediction
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trees import Parse

_WINDOW = 4096  # questions are sorted by length within so many
_WORDS_SHOWN = 20
_MAX_DERIVATIONS = 1024


@dataclasses.dataclass(frozen=True)
class Candidate:
    program: Tokens
    probability: float
    parse: Parse  # its best derivation


def architecture_for(
    model: Mapping[str, Any], metadata: Mapping[str, Any], code: Code = None
) -> Architecture:
    """The same object for the same network, so that the seeds of a sweep trace it only once."""
    description = json.dumps(as_json([model, metadata]), sort_keys=True)
    return _architecture(description, network_in(model, code))


@functools.lru_cache(maxsize=8)
def _architecture(description: str, network: type | None) -> Architecture:
    model, metadata = json.loads(description)
    kind = ChartArchitecture if model.get("name") == "chart" else Architecture
    return kind(model | {"network": network}, metadata)


class Parser:
    """A trained parser."""

    def __init__(self, architecture: Architecture, params: Params) -> None:
        self._architecture, self._params = architecture, jax.device_put(params)

    @staticmethod
    def load(workdir: PathLike | None = None, code: Code = None) -> "Parser":
        """The parser of a workdir or a weights file; by default, the one that jaxvqa ships.

        A network of your own needs `code`: the file that defines it, or its class.
        """
        return Parser.from_weights(load_weights(workdir or SHIPPED_PARSER), code)

    @staticmethod
    def from_weights(weights: Weights, code: Code = None) -> "Parser":
        if (task := weights.config["task"]) != "parser":
            raise InputError(f"these are the weights of a {task.replace('_', ' ')}, not a parser")
        model = weights.config["model"]
        architecture = architecture_for(model, weights.metadata, code)
        if weights.probe:
            now = architecture.probe(weights.params, weights.probe)
            check_probe(weights.probe, now, model["network"])
        return Parser(architecture, weights.params)

    def parse(self, questions: Sequence[str], *, warn: bool = True) -> list[Tokens]:
        """The likeliest flat program of each question. Warns of words that training never had."""
        return [program for program, _ in self._read(questions, warn)]

    def predict(
        self, examples: Iterable[Example], *, warn: bool = True, doubt: bool = True
    ) -> Iterator[Prediction]:
        """Parses each example's question and runs the program on its scene.

        With `doubt`, a chart parser weighs its other readings too, and gives its `confidence` and
        `doubts`. An everyday parser then answers with the reading that best fits the scene.
        """
        for window in chunks(examples, _WINDOW):
            texts = [example.question.text for example in window]
            if doubt and isinstance(self._architecture, ChartArchitecture):
                understood, lenient = self._understand(texts, warn), self._architecture.everyday
                for example in window:
                    yield interpret(understood[example.question.text], _scene_of(example), lenient)
            else:
                yield from map(_run, self._read(texts, warn), window)

    stream = predict  # the name that every answering model has for it

    def probability(self, question: str, program: Sequence[str]) -> float:
        """The chart parser's probability of a flat program, summed over its derivations.

        Programs that differ only in the order of commuting parts count as one.
        """
        words = self._chart.vocabulary.encode(question)
        return self._chart.probability(self._params, words, to_flat(to_nodes(program)))

    def candidates(self, question: str, derivations: int = 64) -> list[Candidate]:
        """The distinct programs of the chart parser's best `derivations`, the likeliest first."""
        if not 1 <= derivations <= _MAX_DERIVATIONS:
            raise InputError(f"derivations must be from 1 to {_MAX_DERIVATIONS}, not {derivations}")
        found: dict[int, Candidate] = {}
        words, meanings = self._chart.vocabulary.encode(question), Meanings()
        (best,) = self._chart.top(self._params, [words], derivations)
        for actions in filter(any, best.actions.tolist()):
            program, parse = self._chart.read(question, actions)
            if (meaning := meanings.of_program(program)) not in found:
                found[meaning] = Candidate(program, self.probability(question, program), parse)
        return sorted(found.values(), key=lambda candidate: -candidate.probability)

    @property
    def _chart(self) -> ChartArchitecture:
        if not isinstance(self._architecture, ChartArchitecture):
            raise InputError("only the chart parser gives probabilities and trees")
        return self._architecture

    def _encode(self, questions: Sequence[str], warn: bool) -> dict[str, np.ndarray]:
        """Each distinct question, from the shortest up."""
        if isinstance(questions, str):
            raise TypeError("parse takes a list of questions")
        vocabulary = self._architecture.vocabulary
        encoded = {text: vocabulary.encode(text) for text in dict.fromkeys(questions)}
        if warn and (unknown := vocabulary.unknown(encoded)):
            named = first_few(list(map(repr, unknown)), _WORDS_SHOWN)
            warnings.warn(f"the parser has never seen {named}", stacklevel=4)
        return dict(sorted(encoded.items(), key=lambda pair: len(pair[1])))

    def _read(self, questions: Sequence[str], warn: bool) -> list[tuple[Tokens, Parse | None]]:
        encoded = self._encode(questions, warn)
        rows = self._architecture.best(self._params, list(encoded.values()))
        readings = dict(zip(encoded, map(self._architecture.read, encoded, rows), strict=True))
        return [readings[text] for text in questions]

    def _understand(self, questions: Sequence[str], warn: bool) -> dict[str, Understanding]:
        encoded = self._encode(questions, warn)
        found = self._chart.top(self._params, list(encoded.values()), DERIVATIONS)
        return {t: understand(self._chart, t, each) for t, each in zip(encoded, found, strict=True)}


def _scene_of(example: Example) -> Scene:
    if example.scene is None:
        raise InputError(f"question {example.question.question_index} has no scene")
    return example.scene


def _run(reading: tuple[Tokens, Parse | None], example: Example) -> Prediction:
    (program, parse), scene = reading, _scene_of(example)
    try:
        return Prediction(execute(program, scene), program, parse=parse)
    except ProgramError as error:
        return Prediction(None, program, str(error), parse)
