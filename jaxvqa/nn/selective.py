"""Selective backpropagation (Jiang et al., 2019): only the rows with most to teach are learned."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float


def selectively(
    method: Callable[..., Array], share: float, module: nnx.Module, *rows: Array
) -> Float[Array, "rows outputs"]:
    """`method(module, *rows)`. The module's gradient is of that `share` of the rows whose outputs
    have the greatest gradients, and the rows themselves have none.
    """
    graph, state = nnx.split(module)

    def apply(state: nnx.State, rows: tuple[Array, ...]) -> Array:
        return method(nnx.merge(graph, state), *rows)

    def backward(inputs: Any, gradients: Array) -> tuple[nnx.State, None]:
        state, rows = inputs
        sizes = jnp.square(gradients).sum(axis=1)
        _, kept = jax.lax.top_k(sizes, math.ceil(share * len(sizes)))
        pull = jax.vjp(lambda state: apply(state, tuple(each[kept] for each in rows)), state)[1]
        return pull(gradients[kept])[0], None

    selective = jax.custom_vjp(apply)
    selective.defvjp(lambda *inputs: (apply(*inputs), inputs), backward)
    return selective(state, rows)
