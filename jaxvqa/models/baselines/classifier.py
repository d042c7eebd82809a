"""Answers from pixels with a neural baseline: CLIP, SigLIP, ViLT or the question-only control."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxvqa.data.datasets import chunks
from jaxvqa.errors import InputError
from jaxvqa.models.baselines.frozen import Entry, FrozenInputs, FrozenTowers
from jaxvqa.models.baselines.preprocessing import Preprocessor
from jaxvqa.models.baselines.spec import BaselineSpec
from jaxvqa.nn.own_networks import Code, network_in
from jaxvqa.nn.parameters import Params, binder, state_of
from jaxvqa.nn.probes import PROBE_ROWS, Probe, check_probe, observed, probe_tokens
from jaxvqa.nn.transformer import Inputs
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.weights import Weights, load_weights
from jaxvqa.symbolic.questions import Example, Prediction

_BATCH_SIZE = 32
_TEXT_MULTIPLE = 16


class Classifier:
    """A baseline with its tokenizer and image processor. It chooses among fixed answers."""

    def __init__(
        self, spec: BaselineSpec, params: Params, dtype: str = "auto", network: type | None = None
    ) -> None:
        self.answers, self._words = spec.answers, spec.architecture.get("vocab_size", 0)
        self.preprocessor = Preprocessor(spec)
        self.towers = FrozenTowers(spec, self.preprocessor, dtype) if spec.frozen else None
        self._params = params
        self._bind: Any = binder(lambda: spec.make_model(dtype=dtype, network=network))
        self._jitted_logits = jax.jit(self.logits)

    @classmethod
    def load(cls, path: PathLike, code: Code = None) -> "Classifier":
        """The baseline in a workdir, or in a file of exported weights.

        A network of your own needs `code`: the file that defines it, or its class.
        """
        return cls.from_weights(load_weights(path), code)

    @classmethod
    def from_weights(cls, weights: Weights, code: Code = None) -> "Classifier":
        if "blueprint" not in weights.metadata:
            task = weights.config.get("task")
            raise InputError(f"these weights are of the task {task!r}, not of a classifier")
        spec, model = BaselineSpec(**weights.metadata["blueprint"]), weights.config["model"]
        params = jax.device_put(weights.params)
        classifier = cls(spec, params, model.get("dtype", "auto"), network_in(model, code))
        if weights.probe:
            now = classifier.probe(params, weights.probe["shape"])
            check_probe(weights.probe, now, model["network"])
        return classifier

    def probe(self, params: Params, shape: Sequence[int]) -> Probe:
        """The logits for random words and pixels; `shape` is their length, height and width."""
        length, *size = shape
        tokens = probe_tokens(self._words, length, 3)
        pixels = np.random.RandomState(0).randint(0, 256, (PROBE_ROWS, *size, 3), np.uint8)
        inputs = tokens, np.full(PROBE_ROWS, length), pixels, np.tile(size, (PROBE_ROWS, 1))
        with jax.default_matmul_precision("highest"):
            logits = self._jitted_logits(params, Inputs(*map(jax.device_put, inputs)))
        return observed(logits, shape=list(shape))

    def with_params(self, params: Params) -> "Classifier":
        """The same model with other weights. The two share compiled code and resized images."""
        other = copy.copy(self)
        other._params = params
        return other

    def inputs(self, batch: Sequence[Any], multiple: int) -> Inputs | FrozenInputs:
        """What `logits` reads of some examples, or of their entries in the frozen towers' store."""
        if self.towers is None:
            return self.preprocessor(batch, multiple)
        return self.towers(
            batch if isinstance(batch[0], Entry) else self.towers.entries(batch), multiple
        )

    def logits(
        self, params: Params, inputs: Inputs | FrozenInputs, key: Array | None = None
    ) -> Float[Array, "batch answers"]:
        """A pure function of the preprocessor's output. A key turns dropout on."""
        return self.apply(params, inputs, key)[0]

    def apply(
        self, params: Params, inputs: Inputs | FrozenInputs, key: Array | None
    ) -> tuple[Array, Params]:
        """`logits`, and the model's state afterwards."""
        model, rngs = self._bind(params, key), None if key is None else nnx.Rngs(key)
        if isinstance(inputs, FrozenInputs):
            return model.answer(inputs.features, inputs.lengths, rngs), state_of(model)
        return model(self.preprocessor.normalise(inputs), rngs), state_of(model)

    def predict(self, examples: Iterable[Example]) -> list[Prediction]:
        best = []
        for number, batch in enumerate(chunks(examples, _BATCH_SIZE)):
            # Filling up the last of several batches is cheaper than compiling for its size.
            filler = batch[:1] * (_BATCH_SIZE - len(batch)) if number else []
            inputs = self.inputs(batch + filler, _TEXT_MULTIPLE)
            logits = np.asarray(self._jitted_logits(self._params, inputs))[: len(batch)]
            best += logits.argmax(axis=1).tolist()
        return [Prediction(self.answers[place]) for place in best]
