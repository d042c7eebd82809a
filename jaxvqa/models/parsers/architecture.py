"""A parser's network and vocabulary, with the compiled code that runs it."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from flax import nnx

from jaxvqa.data.datasets import chunks
from jaxvqa.data.vocabulary import OpenVocabulary, Vocabulary, stack, tokenizer_of
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.copying import with_pointers, with_words
from jaxvqa.models.parsers.network import Actions, ParserNetwork, Words
from jaxvqa.nn.parameters import Params, binder, params_of
from jaxvqa.nn.probes import Probe, observed, probe_tokens
from jaxvqa.symbolic.clevr import CLEVR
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
# In the metadata of a parser that was fine-tuned in another world, and reads that in CLEVR's words.
CLEVR_WORDS = "clevr_words"
Asked = Sequence[tuple[str, Scene]]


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
        own = CLEVR if CLEVR_WORDS in metadata else world
        vocabulary = OpenVocabulary if own.is_open else Vocabulary
        self.vocabulary = vocabulary(metadata["words"], tokenizer_of(model, own), self.everyday)
        self._make = functools.partial(
            network, len(self.vocabulary), model, {**metadata, "world": own}
        )
        self.abstract: ParserNetwork = nnx.eval_shape(lambda: self._make(nnx.Rngs(0)))
        self.bind = binder(lambda: self._make(nnx.Rngs(0)))
        self.decode = jax.jit(self._decode, static_argnames="samples")
        self._log_probs = jax.jit(lambda params, *batch: self.bind(params).log_probs(*batch))
        self._init = jax.jit(lambda key: params_of(self._make(nnx.Rngs(key))))

    def init(self, seed: int) -> Params:
        return self._init(jax.random.key(seed))

    def restated(self, text: str, world: World) -> str:
        """A question about that world, in the words that the network reads."""
        return text

    def words(self, text: str) -> list[str]:
        return self.vocabulary.tokenize(self.restated(text, self.world))

    def encode(self, text: str) -> np.ndarray:
        """A question about the parser's world, as the network reads it."""
        return self.vocabulary.encode(self.restated(text, self.world))

    def restated_program(self, text: str, program: Tokens) -> Tokens:
        """The program of such a question, as the network says it."""
        return with_pointers(program, self.words(text), self.world)

    def program(self, text: str, actions: Sequence[int]) -> Tokens:
        """The program that the network's actions give such a question."""
        words = self.words(text) if self.world.open_operators else ()
        return tuple(with_words(token, words) for token in self.abstract.program(actions))

    def parse(self, params: Params, questions: Sequence[str], world: World) -> list[Tokens]:
        encoded = {text: self.vocabulary.encode(text) for text in dict.fromkeys(questions)}
        found: dict[str, Tokens] = {}
        for batch in chunks(sorted(encoded, key=lambda text: len(encoded[text])), _BATCH):
            words = stack([encoded[text] for text in batch], MIN_WORDS)
            if len(encoded) > 1:
                words = np.pad(words, ((0, _BATCH - len(words)), (0, 0)))
            rows = np.asarray(self.decode(params, words))[: len(batch), 0].tolist()
            found |= zip(batch, map(self.program, batch, rows), strict=True)
        return [found[text] for text in questions]

    def predict(self, params: Params, asked: Asked, doubt: bool) -> Iterator[Prediction]:
        """Runs each question's likeliest program on its scene. Only a chart parser can `doubt`."""
        texts, scenes = zip(*asked, strict=True)
        return map(run_program, self.parse(params, texts, self.world), scenes)

    def unanswered(
        self, params: Params, questions: Sequence[str], world: World
    ) -> list[Prediction]:
        """Each question's likeliest program, with any doubts that its words alone raise."""
        return [
            Prediction(None, program, is_run=False)
            for program in self.parse(params, questions, world)
        ]

    def probability(self, params: Params, question: str, world: World, program: Tokens) -> float:
        raise InputError("only the chart parser gives probabilities and trees")

    def candidates(
        self, params: Params, question: str, world: World, derivations: int
    ) -> list[Candidate]:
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


def run_program(program: Tokens, scene: Scene) -> Prediction:
    try:
        return Prediction(execute(program, scene), program)
    except ProgramError as error:
        return Prediction(None, program, str(error))
