"""A parser that emits a program one token at a time, whatever network scores the tokens."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from jaxvqa.data.vocabulary import PADDING
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.network import Actions, Words
from jaxvqa.symbolic.programs import Tokens

# The first input is the padding symbol, which is never emitted.
END, _FIRST_TOKEN = 1, 2
# From the time, each row's last symbol and some state: the next symbol's logits, and a new state.
Advance = Callable[[Array, Int[Array, " rows"], Any], tuple[Array, Any]]


class SequenceParser(nnx.Module):
    """A `ParserNetwork` whose subclass supplies `logits`, over `self.symbol_count` symbols.

    `tokens` are those of the training programs, and `longest` is the length of the longest.
    """

    def __init__(self, tokens: Sequence[str], longest: int) -> None:
        if not tokens:
            raise InputError("this parser needs training questions with programs, for their tokens")
        self.tokens, self.longest = tuple(tokens), longest
        self.symbol_count = _FIRST_TOKEN + len(tokens)

    def logits(
        self, words: Words, previous: Actions
    ) -> Float[Array, "batch samples length symbols"]:
        """The scores of each next symbol. Position `t` may read `previous` only as far as `t`."""
        raise NotImplementedError

    def decoder_steps(self, words: Words, samples: int) -> tuple[Advance, Any]:
        """A step and its first state. This one reads the whole prefix again; yours might not."""

        def advance(time: Array, symbols: Array, previous: Array) -> tuple[Array, Array]:
            previous = previous.at[..., time].set(symbols.reshape(-1, samples))
            return self.logits(words, previous)[:, :, time], previous

        return advance, jnp.zeros((len(words), samples, self._limit(words.shape[1])), jnp.int32)

    def decode(self, words: Words, key: jax.Array | None = None, samples: int = 1) -> Actions:
        step, state = self.decoder_steps(words, samples)
        # The limit grows with the question, so it only ever stops a decoder that does not end.
        limits = jnp.repeat(self._limit((words != PADDING).sum(axis=1)), samples)

        def advance(carry: tuple) -> tuple:
            time, symbols, state, live, actions = carry
            logits, state = step(time, symbols, state)
            logits = _without_padding(logits)
            if key is not None:
                logits += jax.random.gumbel(jax.random.fold_in(key, time), logits.shape)
            symbols = jnp.where(live, logits.argmax(axis=-1).ravel(), PADDING)
            live &= (symbols != END) & (time + 1 < limits)
            return time + 1, symbols, state, live, actions.at[time].set(symbols)

        actions = jnp.zeros((self._limit(words.shape[1]), len(limits)), jnp.int32)
        start = (0, actions[0], state, jnp.repeat(words[:, 0] != PADDING, samples), actions)
        actions = jax.lax.while_loop(lambda carry: carry[3].any(), advance, start)[4]
        return actions.T.reshape(len(words), samples, -1)

    def log_probs(self, words: Words, actions: Actions) -> Float[Array, "batch samples"]:
        previous = jnp.pad(actions[..., :-1], ((0, 0), (0, 0), (1, 0)))
        log_probs = jax.nn.log_softmax(_without_padding(self.logits(words, previous)))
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

    def _limit(self, words: Any) -> Any:
        return self.longest + 1 + 2 * words


def _without_padding(logits: Array) -> Array:
    return jnp.where(jnp.arange(logits.shape[-1]) == PADDING, -1e9, logits)
