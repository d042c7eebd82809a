"""Changes to an image that leave its answer alone."""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jaxvqa.nn.transformer import Inputs


def augment(inputs: Inputs, key: Array, *, flip: bool, shift: int) -> Inputs:
    """Mirrors half of the images, and moves each by up to `shift` pixels along both axes.

    The edge of an image is repeated into the gap, so the batch's padding never shows.
    """
    if not flip and not shift:
        return inputs
    _, height, width, _ = inputs.pixels.shape

    def one(image: Array, size: Array, key: Array) -> Array:
        shift_key, flip_key = jax.random.split(key)
        down, right = jax.random.randint(shift_key, (2,), -shift, shift + 1)
        rows = jnp.clip(jnp.arange(height) - down, 0, size[0] - 1)
        columns = jnp.clip(jnp.arange(width) - right, 0, size[1] - 1)
        columns = jnp.where(flip & jax.random.bernoulli(flip_key), size[1] - 1 - columns, columns)
        return image.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")

    keys = jax.random.split(key, len(inputs.pixels))
    return inputs._replace(pixels=jax.vmap(one)(inputs.pixels, inputs.image_sizes, keys))
