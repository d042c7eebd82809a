"""Starts a parser from another's weights, with a row for each word that those lack."""

import dataclasses
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from jaxvqa.data.vocabulary import UNKNOWN
from jaxvqa.errors import InputError, first_few
from jaxvqa.models.parsers.architecture import CLEVR_WORDS
from jaxvqa.nn.parameters import Params
from jaxvqa.storage.weights import Weights, digest_of, load_named_weights
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import stored_world

_LEAST = 2  # uses of a new word; one that comes once is more likely a typo


@dataclasses.dataclass(frozen=True)
class Start:
    weights: Weights
    metadata: dict[str, Any]  # theirs, for questions about the config's world

    @staticmethod
    def of(config: ConfigDict, world: World) -> "Start":
        weights = load_named_weights(config.init.weights, world.is_open)
        if digest_of(weights) != config.init.sha256:
            raise InputError(f"{config.init.weights} has changed since this run started from it")
        own = stored_world(weights.config.get("world"))
        if own.text == world.text:
            return Start(weights, weights.metadata)
        if not (config.model.get("everyday") and (own is CLEVR or CLEVR_WORDS in weights.metadata)):
            raise InputError(
                f"{config.init.weights} knows only the world {own.name}, and these questions are "
                f"about {world.name}; start from --init=shipped, which reads any world"
            )
        return Start(weights, weights.metadata | {CLEVR_WORDS: True})

    def extended(self, counts: Counter[str], seen: Mapping[str, Any]) -> dict[str, Any]:
        """The metadata, with the new words of a training set. `seen` is what else that held."""
        known = set(self.metadata["words"])
        lacking = sorted(set(seen["tokens"]) - set(self.metadata["tokens"]))
        if lacking and "operators" not in self.metadata:
            raise InputError(f"the weights of --init cannot say {first_few(lacking, 5)}")
        new = [word for word, n in counts.most_common() if n >= _LEAST and word not in known]
        longest = max(self.metadata["longest_program"], seen["longest_program"])
        return self.metadata | {
            "words": [*self.metadata["words"], *new],
            "longest_program": longest,
        }

    def params(self, shapes: Params) -> Params:
        """A new word starts as an unknown one, so at first the parser reads as it did."""
        params = dict(self.weights.params)
        for name, array in params.items():
            if name in shapes and array.ndim and (more := shapes[name].shape[0] - len(array)) > 0:
                params[name] = np.concatenate([array, *[array[UNKNOWN, None]] * more])
        return params
