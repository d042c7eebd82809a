"""A fixed projection that makes pretrained features easy for a small network to learn from."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

_FLOOR = 0.03  # of the largest variance: weaker components are not raised all the way


class Whitening(nnx.Module):
    """Centres each position, and keeps the principal components at about equal variance.

    It is set from a sample and never trained. Until then it is a random projection. With one
    position, all share a mean.
    """

    def __init__(self, positions: int, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.mean = nnx.BatchStat(jnp.zeros((positions, outputs)))
        self.axes = nnx.BatchStat(
            jax.random.normal(rngs.params(), (inputs, outputs)) * inputs**-0.5
        )

    def fit(self, sample: Float[np.ndarray, "rows positions inputs"]) -> None:
        mean = sample.mean(0, dtype=np.float32)
        rows = (sample - mean).reshape(-1, sample.shape[-1])
        variances, axes = (
            x[..., ::-1][..., : self.axes.shape[1]]
            for x in np.linalg.eigh(rows.T @ rows / len(rows))
        )
        axes = axes * (variances + _FLOOR * variances[0] + 1e-12) ** -0.5
        self.mean[...], self.axes[...] = jnp.asarray(mean @ axes), jnp.asarray(axes)

    def __call__(
        self, states: Float[Array, "batch positions inputs"]
    ) -> Float[Array, "batch positions outputs"]:
        return states.astype(jnp.float32) @ self.axes[...] - self.mean[...]
