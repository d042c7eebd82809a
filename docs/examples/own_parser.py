"""A parser of your own: a small Transformer and its config, in one file.

    jaxvqa train --config=docs/examples/own_parser.py
    jaxvqa evaluate --workdir=workdirs/own_parser --code=docs/examples/own_parser.py

It learns one-hop questions on a CPU; docs/your-own-model.md has its time and scores. Another of
the paper's splits is an argument: `--config=docs/examples/own_parser.py:2hop`.
"""

from collections.abc import Sequence

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int
from ml_collections import ConfigDict

import jaxvqa
from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import own_parser


def sinusoids(length: int, width: int) -> Float[Array, "length width"]:
    """Positions without a table, so that a test question may be longer than any in training."""
    angles = jnp.arange(length)[:, None] / 1000 ** jnp.linspace(0, 1, width // 2)
    return jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], axis=-1)


class Block(nnx.Module):
    def __init__(self, width: int, heads: int, dropout: float, rngs: nnx.Rngs) -> None:
        self.attention_norm = nnx.LayerNorm(width, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(heads, width, decode=False, rngs=rngs)
        self.mlp = nnx.Sequential(
            nnx.LayerNorm(width, rngs=rngs),
            nnx.Linear(width, 2 * width, rngs=rngs),
            nnx.gelu,
            nnx.Linear(2 * width, width, rngs=rngs),
        )
        self.dropout = nnx.Dropout(dropout, rngs=rngs)

    def __call__(
        self, x: Float[Array, "rows length width"], mask: Bool[Array, "rows 1 length length"]
    ) -> Float[Array, "rows length width"]:
        x += self.dropout(self.attention(self.attention_norm(x), mask=mask))
        return x + self.dropout(self.mlp(x))


class TransformerParser(jaxvqa.SequenceParser):
    """Reads the question and the program so far as one sequence."""

    def __init__(
        self,
        vocabulary: int,
        tokens: Sequence[str],
        longest: int,
        *,
        width: int,
        heads: int,
        layers: int,
        dropout: float,
        rngs: nnx.Rngs,
    ) -> None:
        super().__init__(tokens, longest)
        init = nnx.initializers.normal(1.0)
        self.words = nnx.Embed(vocabulary, width, embedding_init=init, rngs=rngs)
        self.symbols = nnx.Embed(self.symbol_count, width, embedding_init=init, rngs=rngs)
        self.blocks = nnx.List([Block(width, heads, dropout, rngs) for _ in range(layers)])
        self.norm = nnx.LayerNorm(width, rngs=rngs)
        self.output = nnx.Linear(width, self.symbol_count, rngs=rngs)

    def logits(
        self, words: Int[Array, "batch words"], previous: Int[Array, "batch samples length"]
    ) -> Float[Array, "batch samples length symbols"]:
        batch, samples, length = previous.shape
        words = jnp.repeat(words, samples, axis=0)  # a row for each sample
        parts = self.words(words), self.symbols(previous.reshape(-1, length))
        x = jnp.concatenate([part + sinusoids(*part.shape[1:]) for part in parts], axis=1)
        # Every position sees the question, without its padding (0), and the symbols up to itself.
        is_word = jnp.pad(words != 0, ((0, 0), (0, length)))
        is_symbol = jnp.arange(x.shape[1]) >= words.shape[1]
        mask = is_word[:, None, None] | (is_symbol & jnp.tri(x.shape[1], dtype=bool))
        for block in self.blocks:
            x = block(x, mask)
        return self.output(self.norm(x[:, -length:])).reshape(batch, samples, length, -1)


def get_config(split: str = "1hop") -> ConfigDict:
    config = own_parser(
        paper_data(split), TransformerParser, width=64, heads=4, layers=2, dropout=0.1
    )
    config.supervised.update(batch_size=32, learning_rate=2e-3, validate_every=100)
    config.reinforce.update(learning_rate=2e-4, validate_every=100, patience=4)
    return config
