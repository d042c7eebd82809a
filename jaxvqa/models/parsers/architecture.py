"""A parser's network and vocabulary, with the compiled code that runs it."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from flax import nnx

from jaxvqa.data.datasets import chunks
from jaxvqa.data.vocabulary import Vocabulary, stack, tokenizer_of
from jaxvqa.errors import check_choice
from jaxvqa.models.parsers.chart_parser import ChartParser
from jaxvqa.models.parsers.lstm_parser import LstmParser
from jaxvqa.models.parsers.network import Actions, ParserNetwork, Words
from jaxvqa.models.parsers.recursive_parser import RecursiveParser
from jaxvqa.nn.own_networks import construct, network_in, options_of
from jaxvqa.nn.parameters import Params, binder, params_of
from jaxvqa.nn.precision import fastest_dtype
from jaxvqa.nn.probes import Probe, observed, probe_tokens
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.trees import Parse

_BATCH = 128
MIN_WORDS = 24  # padding shorter questions costs less than compiling for them


def _lstm(words: int, model: Mapping[str, Any], seen: Mapping[str, Any], rngs: nnx.Rngs) -> Any:
    sizes = (model["embedding"], model["width"], model["layers"])
    dtype = fastest_dtype(model.get("dtype", "float32"))
    return LstmParser(words, seen["tokens"], seen["longest_program"], *sizes, rngs, dtype)


def _recursive(words: int, model: Mapping[str, Any], _: Mapping[str, Any], rngs: nnx.Rngs) -> Any:
    return RecursiveParser(words, model["max_number"], rngs)


def _chart(words: int, model: Mapping[str, Any], seen: Mapping[str, Any], rngs: nnx.Rngs) -> Any:
    options = {key: model[key] for key in ("width", "layers", "reach", "dropout", "gap_cost")}
    options |= {"memory": model.get("memory", 0), "everyday": model.get("everyday", False)}
    return ChartParser(words, seen["operators"], **options, rngs=rngs)


# Unless `config.model.network` is a user's class, `config.model.name` picks one of these.
NETWORKS = {"lstm": _lstm, "recursive": _recursive, "chart": _chart}


class Architecture:
    """A network and its vocabulary, without weights. Compiled code is kept here."""

    def __init__(self, model: Mapping[str, Any], metadata: Mapping[str, Any]) -> None:
        self.everyday = model.get("name") == "chart" and model.get("everyday", False)
        self.vocabulary = Vocabulary(metadata["words"], tokenizer_of(model), self.everyday)
        self._model, self._seen = model, metadata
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

    def read(self, text: str, actions: Sequence[int]) -> tuple[Tokens, Parse | None]:
        return self.abstract.program(actions), None

    def probe(self, params: Params, stored: Probe | None = None) -> Probe:
        """The log-probabilities of some actions, for their own questions and for others'."""
        words = np.pad(probe_tokens(len(self.vocabulary), 12, 2), ((0, 0), (0, MIN_WORDS - 12)))
        actions = np.asarray(stored["actions"] if stored else self.decode(params, words), np.int32)
        with jax.default_matmul_precision("highest"):
            outputs = [self._log_probs(params, np.roll(words, n, 0), actions) for n in (0, 1)]
        programs = [list(self.abstract.program(row)) for row in actions[:, 0].tolist()]
        return observed(outputs, actions=actions.tolist(), programs=programs)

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
