"""The pre-norm transformer that the towers of CLIP and SigLIP, and ViLT, have in common.

`dtype` is the type of the matrix products. Parameters, the residual stream, normalisation and
softmax stay in float32, as they do under PyTorch's autocast.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import einops
import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int

from jaxvqa.errors import InputError, check_choice
from jaxvqa.nn.precision import product_options

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": functools.partial(jax.nn.gelu, approximate=False),
    "gelu_pytorch_tanh": jax.nn.gelu,
    "quick_gelu": lambda x: x * jax.nn.sigmoid(1.702 * x),
}
EMBEDDING_INIT = nnx.initializers.normal(0.02)
_LONG_SEQUENCE = 512  # from here on, attention is slow enough to be worth rounding its factors


class Inputs(NamedTuple):
    """A batch of questions and normalised images, padded after the end and to the lower right."""

    tokens: Int[Array, "batch text"]
    lengths: Int[Array, " batch"]
    pixels: Float[Array, "batch height width 3"]
    image_sizes: Int[Array, "batch 2"]  # height and width before padding


def layer_norm(width: int, epsilon: float, rngs: nnx.Rngs) -> nnx.LayerNorm:
    # The one-pass variance loses digits on the large activations of pretrained models.
    return nnx.LayerNorm(width, epsilon=epsilon, use_fast_variance=False, rngs=rngs)


def dropout(x: Array, rate: float, rngs: nnx.Rngs | None) -> Array:
    """Drops only when given random numbers, so a model has no training mode to forget."""
    return x if rngs is None else nnx.Dropout(rate, deterministic=False)(x, rngs=rngs)


class PatchEmbedding(nnx.LinearGeneral):
    """A convolution whose stride is its size, as the matrix product that it amounts to."""

    def __init__(
        self, size: int, width: int, *, use_bias: bool, dtype: DTypeLike, rngs: nnx.Rngs
    ) -> None:
        super().__init__(
            (size, size, 3),
            width,
            axis=(-3, -2, -1),
            use_bias=use_bias,
            **product_options(dtype),
            rngs=rngs,
        )
        self.size = size

    def embed(
        self, pixels: Float[Array, "batch height width 3"]
    ) -> Float[Array, "batch rows columns features"]:
        size = self.size
        _, height, width, _ = pixels.shape
        whole = pixels[:, : height - height % size, : width - width % size]
        return self(einops.rearrange(whole, "b (r y) (c x) k -> b r c y x k", y=size, x=size))


class Block(nnx.Module):
    """Self-attention and a two-layer perceptron, each on a normalised copy of the stream."""

    def __init__(
        self,
        width: int,
        heads: int,
        mlp_width: int,
        *,
        activation: str,
        epsilon: float,
        qkv_bias: bool = True,
        attention_dropout: float = 0.0,
        residual_dropout: float = 0.0,
        dtype: DTypeLike,
        rngs: nnx.Rngs,
    ) -> None:
        check_choice("hidden_act", activation, ACTIVATIONS)
        if width % heads:
            raise InputError(f"a width of {width} cannot be divided among {heads} heads")
        self.heads = heads
        self.activation = activation
        self.attention_dropout = attention_dropout
        self.residual_dropout = residual_dropout
        linear: Callable[..., nnx.Linear] = functools.partial(
            nnx.Linear, **product_options(dtype), rngs=rngs
        )
        self.attention_norm = layer_norm(width, epsilon, rngs)
        self.query = linear(width, width, use_bias=qkv_bias)
        self.key = linear(width, width, use_bias=qkv_bias)
        self.value = linear(width, width, use_bias=qkv_bias)
        self.output = linear(width, width)
        self.mlp_norm = layer_norm(width, epsilon, rngs)
        self.expand = linear(width, mlp_width)
        self.contract = linear(mlp_width, width)

    def __call__(
        self,
        x: Float[Array, "batch length width"],
        mask: Bool[Array, "#batch #queries length"] | None = None,
        *,
        queries: int | None = None,
        rngs: nnx.Rngs | None = None,
    ) -> Float[Array, "batch queries width"]:
        """The new states of the first `queries` positions, or of all."""
        attended = self._attend(self.attention_norm(x), mask, queries, rngs)
        x = x[:, :queries] + dropout(attended, self.residual_dropout, rngs)
        hidden = ACTIVATIONS[self.activation](self.expand(self.mlp_norm(x)))
        return x + dropout(self.contract(hidden), self.residual_dropout, rngs)

    def _attend(
        self, x: Array, mask: Array | None, queries: int | None, rngs: nnx.Rngs | None
    ) -> Array:
        # On a CPU, `jax.nn.dot_product_attention` lays its products out to take twice as long.
        query, key, value = (
            einops.rearrange(part, "b n (h d) -> b h n d", h=self.heads)
            for part in (self.query(x[:, :queries]), self.key(x), self.value(x))
        )
        query *= query.shape[-1] ** -0.5
        # On a CPU the projections come out in float32, which XLA would keep but for the barrier.
        if x.shape[1] >= _LONG_SEQUENCE:
            rounded = [part.astype(self.query.dtype) for part in (query, key, value)]
            query, key, value = jax.lax.optimization_barrier(rounded)
        scores = jnp.einsum("bhqd,bhkd->bhqk", query, key, preferred_element_type=jnp.float32)
        if mask is not None:
            scores = jnp.where(mask[:, None, :queries], scores, jnp.finfo(jnp.float32).min)
        weights = dropout(jax.nn.softmax(scores), self.attention_dropout, rngs).astype(value.dtype)
        mixed = jnp.matmul(weights, value, preferred_element_type=self.value.preferred_element_type)
        return self.output(einops.rearrange(mixed, "b h n d -> b n (h d)"))


class Transformer(nnx.Module):
    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = nnx.List(blocks)

    def __call__(
        self,
        x: Float[Array, "batch length width"],
        mask: Bool[Array, "#batch #length length"] | None = None,
        *,
        first_only: bool = False,
        rngs: nnx.Rngs | None = None,
    ) -> list[Float[Array, "batch _ width"]]:
        """The input, then each block's output.

        With `first_only` the last block computes position 0 alone, which is all that a classifier
        reads. That saves most of a block: a large share of a shallow model.
        """
        states = [x]
        for number, block in enumerate(self.blocks, 1):
            queries = 1 if first_only and number == len(self.blocks) else None
            states.append(block(states[-1], mask, queries=queries, rngs=rngs))
        return states


def extend_positions(positions: nnx.Embed, count: int) -> None:
    """Appends copies of the last position, so that text which fitted is read as it was before."""
    table = positions.embedding[...]
    positions.embedding = nnx.Param(jnp.pad(table, ((0, count - len(table)), (0, 0)), "edge"))
    positions.num_embeddings = count
