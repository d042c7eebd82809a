"""Frozen towers, whose features are computed once and then read from disk."""

import functools
import hashlib
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import tqdm
from flax import nnx
from jaxtyping import Int

from jaxvqa.data.datasets import Dataset, chunks
from jaxvqa.errors import InputError
from jaxvqa.models.baselines.preprocessing import Preprocessor
from jaxvqa.models.baselines.spec import BaselineSpec
from jaxvqa.nn.feature_store import FeatureStore
from jaxvqa.nn.hub_weights import HubCheckpoint
from jaxvqa.nn.precision import fastest_dtype, round_kernels
from jaxvqa.nn.towers import Features, Tower
from jaxvqa.nn.transformer import Inputs
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.training.devices import barrier, process_part

# Part of every store's name. Raise it when the same weights would give other entries.
FEATURES_VERSION = 3
_BATCH_SIZES = {"text": 16, "image": 8, "both": 8}
_CHUNK = 64  # examples whose features are stored at once


class Entry(NamedTuple):
    """An example without its image."""

    question: Question
    keys: tuple[str, ...]  # for each tower


class FrozenInputs(NamedTuple):
    features: Features  # in half precision
    lengths: Int[np.ndarray, " batch"]


class FrozenTowers:
    """A store is named by the weights, and an entry by its feature and its bytes or tokens.

    So every split, seed and head shares it, and the weights are loaded only if something is new.
    """

    def __init__(self, spec: BaselineSpec, preprocessor: Preprocessor, dtype: str) -> None:
        assert spec.frozen is not None
        self._spec, self._preprocessor, self._frozen = spec, preprocessor, spec.frozen
        self.dtype = fastest_dtype(dtype)
        recipe = [FEATURES_VERSION, self._frozen["sha256"], self.dtype]
        self._store = FeatureStore([*recipe, spec.architecture, spec.image_processor])

    def entries(self, examples: Sequence[Example]) -> list[Entry]:
        """Where each example's features lie. Those that the store lacks are computed first."""
        keys = zip(*(self._keys(tower, examples) for tower in self._spec.towers), strict=True)
        return [Entry(example.question, each) for example, each in zip(examples, keys, strict=True)]

    def index(self, data: Dataset, name: str) -> list[Entry]:
        """`entries` of a whole split. Several processes first compute a share each."""
        process, processes = process_part()
        if processes > 1:
            for batch in itertools.islice(chunks(data, _CHUNK), process, None, processes):
                self.entries(batch)
            barrier(f"features of {name}")
        shown = tqdm.tqdm(
            data, f"features of {name}", len(data), mininterval=1, delay=1, smoothing=0.05
        )
        return [entry for batch in chunks(shown, _CHUNK) for entry in self.entries(batch)]

    def __call__(self, entries: Sequence[Entry], multiple: int) -> FrozenInputs:
        """The features that the head reads, with text cut to a multiple of `multiple`."""
        lengths = np.array([self._preprocessor.length(each.question) for each in entries], np.int32)
        features = {}
        for place, tower in enumerate(self._spec.towers):
            for name in set(tower.gives).intersection(self._spec.reads):
                rows = [self._store.read(name + each.keys[place], name) for each in entries]
                if name == "words":
                    rows = [row[: lengths.max() + -lengths.max() % multiple] for row in rows]
                features[name] = np.stack(rows)
        return FrozenInputs(features, lengths)

    def encode(self, tower: Tower, examples: Sequence[Example]) -> Features:
        """Runs a tower, on batches of one shape so that it compiles once."""
        size, found = _BATCH_SIZES[tower.reads], []
        for batch in chunks(examples, size):
            padded = batch + batch[:1] * (size - len(batch))
            length = self._spec.text_positions
            inputs = self._preprocessor(padded, length, images=tower.reads != "text")
            found.append(self._run(tower, inputs))
        return {
            k: np.concatenate([each[k] for each in found])[: len(examples)] for k in tower.gives
        }

    def _keys(self, tower: Tower, examples: Sequence[Example]) -> list[str]:
        keys = [self._key(tower, example) for example in examples]
        deepest = tower.gives[-1]  # the others are stored along with it
        new = {k: e for k, e in zip(keys, examples, strict=True) if deepest + k not in self._store}
        if new:
            features = self.encode(tower, list(new.values()))
            if not all(np.isfinite(rows).all() for rows in features.values()):
                raise InputError(f"{self._frozen['source']}: its features do not fit in float16")
            each = itertools.product(tower.gives, enumerate(new))
            self._store.write({name + k: {name: features[name][row]} for name, (row, k) in each})
        return keys

    def _key(self, tower: Tower, example: Example) -> str:
        tokens = self._preprocessor.tokens(example.question) if tower.reads != "image" else []
        image = example.image if tower.reads != "text" else None
        return hashlib.sha256(str(tokens).encode() + (image or b"")).hexdigest()[:32]

    @functools.cached_property
    def _run(self) -> functools.partial:
        source = self._frozen["source"]
        if HubCheckpoint(source).digest() != self._frozen["sha256"]:
            raise InputError(f"{source} has changed since this model's head was trained on it")
        graph, state = nnx.split(round_kernels(self._spec.make_backbone(self.dtype, source)))

        @jax.jit(static_argnums=1)
        def run(state: nnx.State, tower: Tower, inputs: Inputs) -> Features:
            """XLA leaves out the layers that lead only to features which are not returned."""
            inputs = self._preprocessor.normalise(inputs)
            features = nnx.merge(graph, state).encode(tower.reads, inputs)
            return {name: features[name].astype(jnp.float16) for name in tower.gives}

        return functools.partial(run, state)
