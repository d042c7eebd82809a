"""A pretrained baseline as towers, which may be frozen, and a head that reads their features."""

from typing import Any, ClassVar, Literal, NamedTuple

from flax import nnx
from jaxtyping import Array, Float, Int

from jaxvqa.nn.transformer import Inputs

Features = dict[str, Any]  # arrays with a row for each example


class Tower(NamedTuple):
    """What a backbone's `encode(tower.reads, inputs)` looks at, and the features that it gives."""

    reads: Literal["text", "image", "both"]
    gives: tuple[str, ...]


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
