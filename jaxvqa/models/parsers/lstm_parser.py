"""NS-VQA's parser: an LSTM encoder and decoder with attention, which emits program tokens."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxvqa.data.vocabulary import PADDING
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.network import Actions, Words
from jaxvqa.nn.lstm import Lstm, State, uniform
from jaxvqa.symbolic.programs import Tokens

# The decoder's first input is the padding symbol, which it never emits.
END, _FIRST_TOKEN = 1, 2


class Encoded(NamedTuple):
    memory: Float[Array, "batch words width"]
    mask: Bool[Array, "batch words"]
    states: list[State]  # one for each decoder layer


class LstmParser(nnx.Module):
    """A `ParserNetwork`. `longest` is the length of the longest training program."""

    def __init__(
        self,
        vocabulary: int,
        tokens: Sequence[str],
        longest: int,
        embedding: int,
        width: int,
        layers: int,
        rngs: nnx.Rngs,
    ) -> None:
        self.tokens, self.longest = tuple(tokens), longest
        symbols, both = _FIRST_TOKEN + len(tokens), 2 * width
        inputs = [embedding] + [both] * (layers - 1)
        normal, init = nnx.initializers.normal(1.0), uniform(both)
        self.words = nnx.Embed(vocabulary, embedding, embedding_init=normal, rngs=rngs)
        self.rightward = nnx.List([Lstm(size, width, rngs) for size in inputs])
        self.leftward = nnx.List([Lstm(size, width, rngs) for size in inputs])
        self.symbols = nnx.Embed(symbols, embedding, embedding_init=normal, rngs=rngs)
        self.decoder = nnx.List([Lstm(size, both, rngs) for size in inputs])
        self.mix = nnx.Linear(2 * both, both, kernel_init=uniform(2 * both), rngs=rngs)
        self.output = nnx.Linear(both, symbols, kernel_init=init, rngs=rngs)

    def decode(self, words: Words, key: jax.Array | None = None, samples: int = 1) -> Actions:
        encoded = self._encode(words, samples)
        table = self.decoder[0].project(self.symbols.embedding[...])
        # The limit grows with the question, so it only ever stops a decoder that does not end.
        limits = jnp.repeat(self._limit(encoded.mask.sum(axis=1)), samples)
        rows = len(limits)

        def advance(carry: tuple) -> tuple:
            time, symbols, states, live, actions = carry
            new: list[State] = []
            for layer, state in zip(self.decoder, states, strict=True):
                new.append(layer.step(layer.project(new[-1][0]) if new else table[symbols], state))
            logits = self._logits(new[-1][0].reshape(len(words), samples, -1), encoded)
            if key is not None:
                logits += jax.random.gumbel(jax.random.fold_in(key, time), logits.shape)
            symbols = jnp.where(live, logits.argmax(axis=-1).reshape(rows), PADDING)
            live &= (symbols != END) & (time + 1 < limits)
            return time + 1, symbols, new, live, actions.at[time].set(symbols)

        actions = jnp.zeros((self._limit(words.shape[1]), rows), jnp.int32)
        live = jnp.repeat(encoded.mask[:, 0], samples)
        start = (0, actions[0], encoded.states, live, actions)
        actions = jax.lax.while_loop(lambda carry: carry[3].any(), advance, start)[4]
        return actions.T.reshape(len(words), samples, -1)

    def log_probs(self, words: Words, actions: Actions) -> Float[Array, "batch samples"]:
        batch, samples, length = actions.shape
        encoded = self._encode(words, samples)
        previous = jnp.pad(actions.reshape(-1, length).T[:-1], ((1, 0), (0, 0)))  # time, rows
        hidden = None
        for layer, state in zip(self.decoder, encoded.states, strict=True):
            projected = _project(layer, hidden, self.symbols, previous)
            hidden, _ = layer(projected, state, jnp.ones(previous.shape, bool))
        assert hidden is not None
        logits = self._logits(hidden.swapaxes(0, 1).reshape(batch, samples * length, -1), encoded)
        log_probs = jax.nn.log_softmax(logits).reshape(batch, samples, length, -1)
        chosen = jnp.take_along_axis(log_probs, actions[..., None], axis=-1)[..., 0]
        return chosen.sum(axis=-1, where=actions != PADDING)

    def target_log_probs(self, words: Words, targets: Array) -> Float[Array, " batch"]:
        return self.log_probs(words, targets[:, None])[:, 0]

    def target(self, program: Tokens, words: int) -> np.ndarray:
        if unknown := set(program) - set(self.tokens):
            raise InputError(f"no training program has {min(unknown)}")
        return np.array([*(_FIRST_TOKEN + self.tokens.index(token) for token in program), END])

    def program(self, actions: Sequence[int]) -> Tokens:
        emitted = itertools.takewhile(lambda symbol: symbol >= _FIRST_TOKEN, actions)
        return tuple(self.tokens[symbol - _FIRST_TOKEN] for symbol in emitted)

    def _limit(self, words: Array | int) -> Array | int:
        return self.longest + 1 + 2 * words

    def _encode(self, words: Words, samples: int) -> Encoded:
        """Reads each question once, and gives each of its samples a copy of the last states."""
        numbers = words.T  # time, batch
        mask = numbers != PADDING
        hidden, states = None, []
        for right, left in zip(self.rightward, self.leftward, strict=True):
            zeros = (jnp.zeros((len(words), right.recurrent.shape[0])),) * 2
            ahead, last = right(_project(right, hidden, self.words, numbers), zeros, mask)
            back, first = left(_project(left, hidden, self.words, numbers)[::-1], zeros, mask[::-1])
            hidden = jnp.concatenate([ahead, back[::-1]], axis=-1)
            states.append(jax.tree.map(lambda *ends: jnp.hstack(ends), last, first))
        assert hidden is not None
        states = jax.tree.map(lambda state: jnp.repeat(state, samples, axis=0), states)
        return Encoded(hidden.swapaxes(0, 1), mask.T, states)

    def _logits(
        self, hidden: Float[Array, "batch queries width"], encoded: Encoded
    ) -> Float[Array, "batch queries symbols"]:
        scores = jnp.einsum("bqd,bwd->bqw", hidden, encoded.memory)
        attention = jax.nn.softmax(jnp.where(encoded.mask[:, None], scores, -1e9))
        context = jnp.einsum("bqw,bwd->bqd", attention, encoded.memory)
        logits = self.output(jnp.tanh(self.mix(jnp.concatenate([context, hidden], axis=-1))))
        return jnp.where(jnp.arange(logits.shape[-1]) == PADDING, -1e9, logits)


def _project(layer: Lstm, hidden: Array | None, embed: nnx.Embed, numbers: Array) -> Array:
    """A layer's inputs. The first layer projects the small vocabulary, not every occurrence."""
    if hidden is not None:
        return layer.project(hidden)
    return layer.project(embed.embedding[...])[numbers]
