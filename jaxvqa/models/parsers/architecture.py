"""A parser's network and vocabulary, with the compiled code that runs it."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from flax import nnx

from jaxvqa.data.datasets import chunks
from jaxvqa.data.vocabulary import Vocabulary, stack, tokenizer_of
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.network import Actions, ParserNetwork, Words
from jaxvqa.nn.parameters import Params, binder, params_of
from jaxvqa.nn.probes import Probe, observed, probe_tokens
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.executor import execute
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.questions import Prediction
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trees import Parse
from jaxvqa.symbolic.world import World

_BATCH = 128
MIN_WORDS = 24  # padding shorter questions costs less than compiling for them
# From the number of words, `config.model` and what training's data held, with its "world".
MakeNetwork = Callable[[int, Mapping[str, Any], Mapping[str, Any], nnx.Rngs], Any]
Encoded = Mapping[str, np.ndarray]  # each distinct question's words, from the shortest up


@dataclasses.dataclass(frozen=True)
class Candidate:
    program: Tokens
    probability: float
    parse: Parse  # its best derivation


class Architecture:
    """A network and its vocabulary, without weights. Compiled code is kept here."""

    def __init__(
        self,
        network: MakeNetwork,
        model: Mapping[str, Any],
        metadata: Mapping[str, Any],
        world: World,
    ) -> None:
        self.world = world
        self.everyday = model.get("everyday", False) and "network" not in model
        self.vocabulary = Vocabulary(metadata["words"], tokenizer_of(model, world), self.everyday)
        self._make = functools.partial(
            network, len(self.vocabulary), model, {**metadata, "world": world}
        )
        self.abstract: ParserNetwork = nnx.eval_shape(lambda: self._make(nnx.Rngs(0)))
        self.bind = binder(lambda: self._make(nnx.Rngs(0)))
        self.decode = jax.jit(self._decode, static_argnames="samples")
        self._log_probs = jax.jit(lambda params, *batch: self.bind(params).log_probs(*batch))
        self._init = jax.jit(lambda key: params_of(self._make(nnx.Rngs(key))))

    def init(self, seed: int) -> Params:
        return self._init(jax.random.key(seed))

    def best(self, params: Params, questions: Sequence[np.ndarray]) -> list[list[int]]:
        """The likeliest actions for each of some encoded questions, which are sorted by length."""
        rows = []
        for batch in chunks(questions, _BATCH):
            words = stack(batch, MIN_WORDS)
            if len(questions) > 1:
                words = np.pad(words, ((0, _BATCH - len(words)), (0, 0)))
            rows += np.asarray(self.decode(params, words))[: len(batch), 0].tolist()
        return rows

    def restated(self, text: str, world: World) -> str:
        """A question about that world, in the words that the network reads."""
        return text

    def read(self, text: str, actions: Sequence[int]) -> tuple[Tokens, Parse | None]:
        return self.abstract.program(actions), None

    def parse(self, params: Params, questions: Encoded) -> dict[str, tuple[Tokens, Parse | None]]:
        rows = self.best(params, list(questions.values()))
        return {text: self.read(text, row) for text, row in zip(questions, rows, strict=True)}

    def predict(
        self, params: Params, questions: Encoded, asked: Sequence[tuple[str, Scene]], doubt: bool
    ) -> Iterator[Prediction]:
        """Runs each question's likeliest program on its scene. Only a chart parser can `doubt`."""
        parsed = self.parse(params, questions)
        for text, scene in asked:
            program, parse = parsed[text]
            try:
                yield Prediction(execute(program, scene), program, parse=parse)
            except ProgramError as error:
                yield Prediction(None, program, str(error), parse)

    def probability(self, params: Params, question: str, program: Tokens) -> float:
        raise InputError("only the chart parser gives probabilities and trees")

    def candidates(self, params: Params, question: str, derivations: int) -> list[Candidate]:
        raise InputError("only the chart parser gives probabilities and trees")

    def probe(self, params: Params, stored: Probe | None = None) -> Probe:
        """The log-probabilities of some actions, for their own questions and for others'."""
        words = np.pad(probe_tokens(len(self.vocabulary), 12, 2), ((0, 0), (0, MIN_WORDS - 12)))
        actions = np.asarray(stored["actions"] if stored else self.decode(params, words), np.int32)
        with jax.default_matmul_precision("highest"):
            outputs = [self._log_probs(params, np.roll(words, n, 0), actions) for n in (0, 1)]
        programs = [list(self.abstract.program(row)) for row in actions[:, 0].tolist()]
        return observed(outputs, actions=actions.tolist(), programs=programs)

    def _decode(
        self, params: Params, words: Words, key: jax.Array | None = None, samples: int = 1
    ) -> Actions:
        return self.bind(params).decode(words, key, samples)
