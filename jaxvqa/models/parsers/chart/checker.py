"""A second network, which tells questions that some program expresses from misfits.

The chart parser may skip any word, so it finds a program for every sentence. A misfit is a
sentence that has none, such as a question with a "not" or a "twice" where no operator takes it.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxvqa.data.vocabulary import PADDING
from jaxvqa.models.parsers.chart.inside import IMPOSSIBLE
from jaxvqa.models.parsers.network import Words
from jaxvqa.nn.lstm import Lstm, both_ways

REACH = 2  # words on each side that the convolution sees
_START = -3.0  # so that a sentence of twenty words is at first as likely a misfit as not


class Checker(nnx.Module):
    def __init__(self, vocabulary: int, width: int, rngs: nnx.Rngs) -> None:
        init = nnx.initializers.normal(1)
        self.words = nnx.Embed(vocabulary, width, embedding_init=init, rngs=rngs)
        self.context = nnx.Conv(width, width, 2 * REACH + 1, rngs=rngs)
        self.directions = nnx.List([Lstm(width, width, rngs) for _ in range(2)])
        self.hidden = nnx.Linear(3 * width, width, rngs=rngs)
        self.output = nnx.Linear(width, 1, rngs=rngs)

    def __call__(self, words: Words) -> Float[Array, "batch words"]:
        """Each word's share of the odds that its sentence is a misfit, as a logarithm."""
        real = words != PADDING
        near = self.words(words) * real[..., None]
        near += nnx.gelu(self.context(near))
        seen = jnp.concatenate([near, *both_ways(self.directions, near, real)], axis=-1)
        blame = self.output(nnx.gelu(self.hidden(seen)))[..., 0] + _START
        return jnp.where(real, blame, IMPOSSIBLE)

    def log_odds(self, words: Words) -> Float[Array, " batch"]:
        return jax.nn.logsumexp(self(words), axis=1)
