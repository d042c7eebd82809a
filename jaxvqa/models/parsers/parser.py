"""From questions to programs, and with scenes to answers."""

import functools
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from flax import nnx

from jaxvqa.config import as_json
from jaxvqa.data.datasets import chunks
from jaxvqa.data.vocabulary import Vocabulary, stack, tokenizer_of
from jaxvqa.errors import InputError, check_choice, first_few
from jaxvqa.models.parsers.lstm_parser import LstmParser
from jaxvqa.models.parsers.network import Actions, ParserNetwork, Words
from jaxvqa.models.parsers.recursive_parser import RecursiveParser
from jaxvqa.nn.own_networks import Code, construct, network_in, options_of
from jaxvqa.nn.parameters import Params, binder, params_of
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.weights import SHIPPED_PARSER, Weights, load_weights
from jaxvqa.symbolic.executor import execute
from jaxvqa.symbolic.failures import ProgramError
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.questions import Example, Prediction

_BATCH = 64
_WINDOW = 4096  # questions are sorted by length within so many
_WORDS_SHOWN = 20


def _lstm(words: int, model: Mapping[str, Any], seen: Mapping[str, Any], rngs: nnx.Rngs) -> Any:
    sizes = (model["embedding"], model["width"], model["layers"])
    return LstmParser(words, seen["tokens"], seen["longest_program"], *sizes, rngs)


def _recursive(words: int, model: Mapping[str, Any], _: Mapping[str, Any], rngs: nnx.Rngs) -> Any:
    return RecursiveParser(words, model["max_number"], rngs)


# Unless `config.model.network` is a user's class, `config.model.name` picks one of these.
NETWORKS = {"lstm": _lstm, "recursive": _recursive}


class Architecture:
    """A network and its vocabulary, without weights. Compiled code is kept here."""

    def __init__(self, model: Mapping[str, Any], metadata: Mapping[str, Any]) -> None:
        self.vocabulary = Vocabulary(metadata["words"], tokenizer_of(model))
        self._model, self._seen = model, metadata
        self.abstract: ParserNetwork = nnx.eval_shape(lambda: self._make(nnx.Rngs(0)))
        self.bind = binder(lambda: self._make(nnx.Rngs(0)))
        self.decode = jax.jit(self._decode, static_argnames="samples")
        self._init = jax.jit(lambda key: params_of(self._make(nnx.Rngs(key))))

    def init(self, seed: int) -> Params:
        return self._init(jax.random.key(seed))

    def _make(self, rngs: nnx.Rngs) -> Any:
        words, model, seen = len(self.vocabulary), self._model, self._seen
        if network := network_in(model):
            sizes = (words, tuple(seen["tokens"]), seen["longest_program"])
            return construct(network, *sizes, options=options_of(model), rngs=rngs)
        check_choice("parser", model["name"], NETWORKS)
        return NETWORKS[model["name"]](words, model, seen, rngs)

    def _decode(
        self, params: Params, words: Words, key: jax.Array | None = None, samples: int = 1
    ) -> Actions:
        return self.bind(params).decode(words, key, samples)


def architecture_for(
    model: Mapping[str, Any], metadata: Mapping[str, Any], code: Code = None
) -> Architecture:
    """The same object for the same network, so that the seeds of a sweep trace it only once."""
    description = json.dumps(as_json([model, metadata]), sort_keys=True)
    return _architecture(description, network_in(model, code))


@functools.lru_cache(maxsize=8)
def _architecture(description: str, network: type | None) -> Architecture:
    model, metadata = json.loads(description)
    return Architecture(model | {"network": network}, metadata)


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
        return Parser(architecture_for(model, weights.metadata, code), weights.params)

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

    stream = predict  # the name that every answering model has for it


def _run(program: Tokens, example: Example) -> Prediction:
    if example.scene is None:
        raise InputError(f"question {example.question.question_index} has no scene")
    try:
        return Prediction(execute(program, example.scene), program)
    except ProgramError as error:
        return Prediction(None, program, str(error))
