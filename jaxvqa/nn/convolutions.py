"""Small convolutional networks that are quick to train on a CPU."""

from collections.abc import Sequence

import einops
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float


def fold(x: Array, side: int) -> Array:
    """Patches become channels: on a CPU, the gradient of a strided convolution is slow."""
    return einops.rearrange(x, "b (h i) (w j) c -> b h w (i j c)", i=side, j=side)


class _Residual(nnx.Module):
    def __init__(self, width: int, rngs: nnx.Rngs) -> None:
        self.first = nnx.Conv(width, width, (3, 3), rngs=rngs)
        self.second = nnx.Conv(width, width, (3, 3), kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        return x + self.second(nnx.relu(self.first(nnx.relu(x))))


def stage(inputs: int, width: int, blocks: int, rngs: nnx.Rngs) -> nnx.Sequential:
    merge = nnx.Linear(inputs, width, rngs=rngs)
    return nnx.Sequential(merge, *(_Residual(width, rngs) for _ in range(blocks)))


def head(inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Linear:
    return nnx.Linear(inputs, outputs, kernel_init=nnx.initializers.normal(0.01), rngs=rngs)


class CellNetwork(nnx.Module):
    """From each cell's pixels to its outputs, by way of a grid that is half as fine."""

    def __init__(self, inputs: int, widths: Sequence[int], outputs: int, rngs: nnx.Rngs) -> None:
        fine, coarse = widths
        self.stem = nnx.Linear(inputs, fine, rngs=rngs)
        self.fine = nnx.Conv(fine, fine, (3, 3), rngs=rngs)
        self.coarse = stage(4 * fine + 1, coarse, 2, rngs)
        self.up = nnx.Linear(coarse, 4 * fine, rngs=rngs)
        self.mix = nnx.Conv(fine, fine, (3, 3), rngs=rngs)
        self.head = head(fine, outputs, rngs)

    def __call__(self, cells: Float[Array, "batch rows columns _"]) -> Array:
        x = self.stem(cells)
        fine = nnx.relu(x + self.fine(nnx.relu(x)))
        x = fold(fine, 2)
        # A near small object is as wide as a far large one: only the row tells them apart.
        row = jnp.broadcast_to(jnp.linspace(-4, 4, x.shape[1])[:, None, None], (*x.shape[:3], 1))
        x = self.up(nnx.relu(self.coarse(jnp.concatenate([x, row], axis=-1))))
        x = fine + einops.rearrange(x, "b h w (i j c) -> b (h i) (w j) c", i=2, j=2)
        return self.head(nnx.relu(x + self.mix(nnx.relu(x))))
