"""From questions to programs, and with scenes to answers."""

import functools
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from flax import nnx

from jaxvqa.data.datasets import chunks
from jaxvqa.data.vocabulary import Vocabulary, stack, tokenizer_of
from jaxvqa.errors import InputError, did_you_mean, first_few
from jaxvqa.models.parsers.lstm_parser import LstmParser
from jaxvqa.models.parsers.network import Actions, ParserNetwork, Words
from jaxvqa.models.parsers.recursive_parser import RecursiveParser
from jaxvqa.nn.parameters import Params, binder, params_of
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.weights import PRETRAINED, Weights, load_weights
from jaxvqa.symbolic.executor import execute
from jaxvqa.symbolic.failures import ProgramError
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.questions import Example, Prediction

_BATCH = 64
_WINDOW = 4096  # questions are sorted by length within so many
_WORDS_SHOWN = 20


def _lstm(words: int, model: Mapping[str, Any], seen: Mapping[str, Any], rngs: nnx.Rngs) -> Any:
    if not seen["tokens"]:
        raise InputError("the LSTM parser needs training questions with programs, for their tokens")
    sizes = (model["embedding"], model["width"], model["layers"])
    if min(sizes) < 1:
        raise InputError("config.model's embedding, width and layers must be at least 1")
    return LstmParser(words, seen["tokens"], seen["longest_program"], *sizes, rngs)


def _recursive(words: int, model: Mapping[str, Any], _: Mapping[str, Any], rngs: nnx.Rngs) -> Any:
    return RecursiveParser(words, model["max_number"], rngs)


# `config.model.name` picks one; each makes a `ParserNetwork`.
NETWORKS = {"lstm": _lstm, "recursive": _recursive}


class Architecture:
    """A network and its vocabulary, without weights. Compiled code is kept here."""

    def __init__(self, model: Mapping[str, Any], metadata: Mapping[str, Any]) -> None:
        if (name := model["name"]) not in NETWORKS:
            raise InputError(f"unknown parser {name!r}{did_you_mean(name, NETWORKS)}")
        self.vocabulary = Vocabulary(metadata["words"], tokenizer_of(model))
        self._make = functools.partial(NETWORKS[name], len(self.vocabulary), model, metadata)
        self.abstract: ParserNetwork = nnx.eval_shape(lambda: self._make(nnx.Rngs(0)))
        self.bind = binder(lambda: self._make(nnx.Rngs(0)))
        self.decode = jax.jit(self._decode, static_argnames="samples")
        self._init = jax.jit(lambda key: params_of(self._make(nnx.Rngs(key))))

    def init(self, seed: int) -> Params:
        return self._init(jax.random.key(seed))

    def _decode(
        self, params: Params, words: Words, key: jax.Array | None = None, samples: int = 1
    ) -> Actions:
        return self.bind(params).decode(words, key, samples)


def architecture_for(model: Mapping[str, Any], metadata: Mapping[str, Any]) -> Architecture:
    """The same object for the same network, so that the seeds of a sweep trace it only once."""
    return _architecture(json.dumps([model, metadata], sort_keys=True))


@functools.lru_cache(maxsize=8)
def _architecture(description: str) -> Architecture:
    return Architecture(*json.loads(description))


class Parser:
    """A trained parser."""

    def __init__(self, architecture: Architecture, params: Params) -> None:
        self._architecture, self._params = architecture, jax.device_put(params)

    @staticmethod
    def load(workdir: PathLike | None = None) -> "Parser":
        """The parser of a workdir or a weights file; by default, the one that jaxvqa ships."""
        return Parser.from_weights(load_weights(workdir or PRETRAINED / "parser.safetensors"))

    @staticmethod
    def from_weights(weights: Weights) -> "Parser":
        if (task := weights.config["task"]) != "parser":
            raise InputError(f"these are the weights of a {task.replace('_', ' ')}, not a parser")
        return Parser(architecture_for(weights.config["model"], weights.metadata), weights.params)

    def parse(self, questions: Sequence[str], *, warn: bool = True) -> list[Tokens]:
        """The likeliest flat program of each question. Warns of words that training never had."""
        if isinstance(questions, str):
            raise TypeError("parse takes a list of questions")
        vocabulary = self._architecture.vocabulary
        encoded = {text: vocabulary.encode(text) for text in dict.fromkeys(questions)}
        if warn and (unknown := vocabulary.unknown(encoded)):
            named = first_few(list(map(repr, unknown)), _WORDS_SHOWN)
            warnings.warn(f"the parser has never seen {named}", stacklevel=2)
        programs: dict[str, Tokens] = {}
        for texts in chunks(sorted(encoded, key=lambda text: len(encoded[text])), _BATCH):
            words = stack([encoded[text] for text in texts])
            if len(encoded) > 1:
                words = np.pad(words, ((0, _BATCH - len(words)), (0, 0)))
            actions = np.asarray(self._architecture.decode(self._params, words))[: len(texts), 0]
            parsed = map(self._architecture.abstract.program, actions.tolist())
            programs.update(zip(texts, parsed, strict=True))
        return [programs[text] for text in questions]

    def predict(self, examples: Iterable[Example], *, warn: bool = True) -> Iterator[Prediction]:
        """Parses each example's question and runs the program on its scene."""
        for window in chunks(examples, _WINDOW):
            programs = self.parse([example.question.text for example in window], warn=warn)
            yield from map(_run, programs, window)


def _run(program: Tokens, example: Example) -> Prediction:
    if example.scene is None:
        raise InputError(f"question {example.question.question_index} has no scene")
    try:
        return Prediction(execute(program, example.scene), program)
    except ProgramError as error:
        return Prediction(None, program, str(error))
