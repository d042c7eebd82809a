"""The paper's answer classifier on top of CLIP."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, Int

from jaxvqa.errors import InputError
from jaxvqa.models.baselines.towers import TowerClassifier
from jaxvqa.nn.towers import Features
from jaxvqa.nn.transformer import dropout

HEADS = ("linear", "interaction")


class ClipClassifier(TowerClassifier):
    """Answers from the two embeddings of CLIP, or of SigLIP.

    The paper's `linear` head gives f(text) + g(image): the question can shift the odds of each
    answer, but cannot choose what is counted. The `interaction` head is a control that can: a
    hidden layer over both embeddings and their product.
    """

    READS = ("text", "image")

    def __init__(
        self,
        backbone: Any,
        answers: int,
        *,
        head: str = "linear",
        dropout_rate: float = 0.1,
        rngs: nnx.Rngs,
    ) -> None:
        if head not in HEADS:
            raise InputError(f"CLIP's head is {head!r}, not one of {', '.join(HEADS)}")
        width = backbone.width
        self.backbone = backbone
        self.interaction = head == "interaction"
        self.dropout_rate = dropout_rate
        hidden: list[Callable[[Array], Array]] = [
            nnx.Linear(3 * width, 2 * width, rngs=rngs),
            jax.nn.gelu,
        ]
        layers = hidden if self.interaction else []
        self.head = nnx.Sequential(*layers, nnx.Linear(2 * width, answers, rngs=rngs))

    def answer(
        self, features: Features, lengths: Int[Array, " batch"], rngs: nnx.Rngs | None = None
    ) -> Float[Array, "batch answers"]:
        parts = [features[name].astype(jnp.float32) for name in self.READS]
        if self.interaction:
            # Entries of unit variance keep the product as large as its factors.
            text, image = (x * x.shape[-1] ** 0.5 for x in parts)
            parts = [text, image, text * image]
        return self.head(dropout(jnp.concatenate(parts, axis=-1), self.dropout_rate, rngs))
