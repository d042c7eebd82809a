"""NS-VQA's parser: an LSTM encoder and decoder with attention, which emits program tokens."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxvqa.data.vocabulary import PADDING
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.network import Actions, Words
from jaxvqa.models.parsers.sequence_parser import Advance, SequenceParser
from jaxvqa.nn.lstm import Lstm, Projection, State, uniform


class Encoded(NamedTuple):
    memory: Float[Array, "batch words width"]
    mask: Bool[Array, "batch words"]
    states: list[State]  # one for each decoder layer


class LstmParser(SequenceParser):
    def __init__(
        self,
        vocabulary: int,
        tokens: Sequence[str],
        longest: int,
        embedding: int,
        width: int,
        layers: int,
        rngs: nnx.Rngs,
        dtype: str = "float32",
    ) -> None:
        super().__init__(tokens, longest)
        if min(embedding, width, layers) < 1:
            raise InputError("config.model's embedding, width and layers must be at least 1")
        symbols, both = self.symbol_count, 2 * width
        inputs = [embedding] + [both] * (layers - 1)
        normal, init = nnx.initializers.normal(1.0), uniform(both)
        self.words = nnx.Embed(vocabulary, embedding, embedding_init=normal, rngs=rngs)
        self.rightward = nnx.List([Lstm(size, width, rngs, dtype) for size in inputs])
        self.leftward = nnx.List([Lstm(size, width, rngs, dtype) for size in inputs])
        self.symbols = nnx.Embed(symbols, embedding, embedding_init=normal, rngs=rngs)
        self.decoder = nnx.List([Lstm(size, both, rngs, dtype) for size in inputs])
        self.mix = Projection(
            2 * both, both, factors=dtype, kernel_init=uniform(2 * both), rngs=rngs
        )
        self.output = nnx.Linear(both, symbols, kernel_init=init, rngs=rngs)

    def decoder_steps(self, words: Words, samples: int) -> tuple[Advance, tuple]:
        encoded = self._encode(words, samples, _read)
        table = self.decoder[0].project(self.symbols.embedding[...])
        steps = [layer.stepper() for layer in self.decoder]

        def layers(symbols: Array, states: list[State]) -> list[State]:
            new: list[State] = []
            for step, state in zip(steps, states, strict=True):
                new.append(step(new[-1][0] if new else table[symbols], state, not new))
            return new

        def advance(_: Array, symbols: Array, carry: tuple) -> tuple[Array, tuple]:
            (states, alike), grouped = carry, symbols.reshape(-1, samples)
            alike &= grouped[:, :, None] == grouped[:, None]
            states = _once_for_alike(layers, alike, symbols, states)
            logits = self._attend(states[-1][0].reshape(len(words), samples, -1), encoded)
            return logits, (states, alike)

        return advance, (encoded.states, jnp.ones((len(words), samples, samples), bool))

    def logits(self, words: Words, previous: Actions) -> Array:
        batch, samples, length = previous.shape
        encoded = self._encode(words, samples, _unroll)
        symbols, hidden = previous.reshape(-1, length).T, None  # time, rows
        for layer, state in zip(self.decoder, encoded.states, strict=True):
            projected = _project(layer, hidden, self.symbols, symbols)
            hidden, _ = layer(projected, state, jnp.ones(symbols.shape, bool))
        assert hidden is not None
        queries = hidden.swapaxes(0, 1).reshape(batch, samples * length, -1)
        return self._attend(queries, encoded).reshape(batch, samples, length, -1)

    def _encode(self, words: Words, samples: int, run: Callable[..., tuple]) -> Encoded:
        """Reads each question once, and gives each of its samples a copy of the last states."""
        (hidden, numbers), states = self._embedded(words), []
        for right, left in zip(self.rightward, self.leftward, strict=True):
            ahead, last = run(right, hidden, self.words, numbers, leftward=False)
            back, first = run(left, hidden, self.words, numbers, leftward=True)
            hidden = jnp.concatenate([ahead, back], axis=-1)
            states.append(jax.tree.map(lambda *ends: jnp.hstack(ends), last, first))
        assert hidden is not None
        states = jax.tree.map(lambda state: jnp.repeat(state, samples, axis=0), states)
        return Encoded(hidden.swapaxes(0, 1), words != PADDING, states)

    def _embedded(self, words: Words) -> tuple[Array | None, Array]:
        """The first layer's inputs, unless it can look them up; and the words, with time first."""
        return None, words.T

    def _attend(
        self, hidden: Float[Array, "batch queries width"], encoded: Encoded
    ) -> Float[Array, "batch queries symbols"]:
        scores = jnp.einsum("bqd,bwd->bqw", hidden, encoded.memory)
        attention = jax.nn.softmax(jnp.where(encoded.mask[:, None], scores, -1e9))
        context = jnp.einsum("bqw,bwd->bqd", attention, encoded.memory)
        return self.output(jnp.tanh(self.mix(jnp.concatenate([context, hidden], axis=-1))))


def _project(layer: Lstm, hidden: Array | None, embed: nnx.Embed, numbers: Array) -> Array:
    """A layer's inputs. The first layer projects the small vocabulary, not every occurrence."""
    if hidden is not None:
        return layer.project(hidden)
    return layer.project(embed.embedding[...])[numbers]


def _unroll(
    layer: Lstm, hidden: Array | None, embed: nnx.Embed, numbers: Array, leftward: bool
) -> tuple[Array, State]:
    order = slice(None, None, -1 if leftward else 1)
    zeros = jnp.zeros((numbers.shape[1], layer.recurrent.shape[0]))
    projected = _project(layer, hidden, embed, numbers)
    hidden, state = layer(projected[order], (zeros, zeros), numbers[order] != PADDING)
    return hidden[order], state


def _read(
    layer: Lstm, hidden: Array | None, embed: nnx.Embed, numbers: Array, leftward: bool
) -> tuple[Array, State]:
    """`_unroll` without a gradient, and without the work on padding."""
    mask = numbers != PADDING
    if hidden is not None:
        return layer.read(lambda time: hidden[time], mask, projected=False, leftward=leftward)
    table = layer.project(embed.embedding[...])
    return layer.read(lambda time: table[numbers[time]], mask, projected=True, leftward=leftward)


def _once_for_alike(
    function: Callable[..., Any], alike: Bool[Array, "batch samples samples"], *rows: Any
) -> Any:
    """`function(*rows)`, on one of each set of alike samples if that leaves a quarter of them.

    Once a parser has learned a little, most samples for a question are the same program.
    """
    batch, samples, _ = alike.shape
    if samples < 8:
        return function(*rows)
    room = batch * samples // 4
    first = (alike.argmax(axis=-1) + samples * jnp.arange(batch)[:, None]).ravel()
    is_first = first == jnp.arange(len(first))

    def shared(*rows: Any) -> Any:
        (chosen,), places = jnp.nonzero(is_first, size=room), is_first.cumsum()[first] - 1
        results = function(*jax.tree.map(lambda x: x[chosen], rows))
        return jax.tree.map(lambda x: x[places], results)

    return jax.lax.cond(is_first.sum() <= room, shared, function, *rows)
