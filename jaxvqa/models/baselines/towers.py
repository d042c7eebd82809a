"""A pretrained baseline as towers, which may be frozen, and a head that reads their features."""

from typing import Any, ClassVar

from flax import nnx
from jaxtyping import Array, Float, Int

from jaxvqa.nn.towers import Features
from jaxvqa.nn.transformer import Inputs


class TowerClassifier(nnx.Module):
    READS: ClassVar[tuple[str, ...]]
    backbone: Any  # None while the towers are frozen, and kept outside the model

    def answer(
        self, features: Features, lengths: Int[Array, " batch"], rngs: nnx.Rngs | None = None
    ) -> Float[Array, "batch answers"]:
        raise NotImplementedError

    def features(self, inputs: Inputs, rngs: nnx.Rngs | None = None) -> Features:
        found: Features = {}
        for tower in self.backbone.TOWERS:
            found |= self.backbone.encode(tower.reads, inputs, rngs)
        return found

    def __call__(
        self, inputs: Inputs, rngs: nnx.Rngs | None = None
    ) -> Float[Array, "batch answers"]:
        return self.answer(self.features(inputs, rngs), inputs.lengths, rngs)
