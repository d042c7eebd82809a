"""Finds the middle of each object, as answers say only that it is there.

An object is taken for a round blob of one tint. A blob's size and tint are learned from its
object's values and row, so that the blobs explain the pixels which differ from the background.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxvqa.nn.convolutions import head

_SIZE, _BLUR = 2.2, -2.0  # logarithms of a blob's first spread, in pixels and in tint
_STRAY = -6.0  # the log density of a patch that is no object's, such as a shadow
_CLUTTERED = 0.5  # with so much foreground, a picture does not have the usual background


class Patches(NamedTuple):
    centres: Float[Any, "*batch patches 2"]  # in pixels, from the middle of the frame
    tints: Float[Any, "*batch patches 3"]  # colours of length 1, less that of grey
    foreground: Float[Any, "*batch patches"]  # from 0 to 1


def squared_length(vectors: Float[Array, "*batch _"]) -> Float[Array, " *batch"]:
    """Term by term, which on a CPU is quicker than a reduction over a short axis."""
    return functools.reduce(jnp.add, (vectors[..., at] ** 2 for at in range(vectors.shape[-1])))


class Blobs(nnx.Module):
    def __init__(self, values: int, half_side: float, rngs: nnx.Rngs) -> None:
        self.head, self.half_side = head(values + 1, 5, rngs), half_side

    def centred(
        self, exists: Array, places: Float[Array, "batch objects 2"], values: Array, seen: Patches
    ) -> tuple[Float[Array, "batch objects 2"], Float[Array, ""]]:
        """The places after two steps of expectation-maximisation, and the blobs' own loss."""
        looks = 2 * self.head(jnp.concatenate([values, places[..., 1:]], axis=-1))
        size, blur = looks[..., 3:4] + _SIZE, (looks[..., 4:] + _BLUR).clip(-4)
        unlike = squared_length(seen.tints[:, None] - looks[..., None, :3])
        by_tint = (
            jnp.exp(-unlike / 2 * jnp.exp(-2 * blur) - 2 * size - 2 * blur) * exists[..., None]
        )

        def step(centres: Array) -> tuple[Array, Array]:
            apart = squared_length(seen.centres[:, None] - centres[:, :, None])
            within = jnp.exp(-jnp.square(apart / 2 * jnp.exp(-2 * size)).clip(max=30))
            total = (within * by_tint).sum(axis=1) + jnp.exp(_STRAY)
            own = within * by_tint * (seen.foreground / total)[:, None]
            # Where another object shows, this one may lie behind it.
            covered = own + (own.sum(axis=1, keepdims=True) - own) * within
            moved = (covered @ seen.centres + centres) / (covered.sum(axis=-1, keepdims=True) + 1)
            return jax.lax.stop_gradient(moved), -(seen.foreground * jnp.log(total)).sum()

        centres, loss = step(step(places * self.half_side)[0])
        is_plain = seen.foreground.mean(axis=1)[:, None, None] < _CLUTTERED
        loss = _STRAY + loss / (seen.foreground.sum() + 1)
        return jnp.where(is_plain, centres / self.half_side, places), loss / 10
