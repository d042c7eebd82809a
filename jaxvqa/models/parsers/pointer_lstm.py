"""NS-VQA's parser for an open world: its attention also points at the words to copy."""

import itertools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxvqa.errors import InputError
from jaxvqa.models.parsers.copying import copies, copying, numbers_and_classes, pointed_at, pointing
from jaxvqa.models.parsers.lstm import Encoded, LstmParser
from jaxvqa.models.parsers.network import Words
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.worlds.wordnet import WordClass

MAX_WORDS = 64
_PLACES = tuple(map(str, range(MAX_WORDS)))
_WORD_DROPOUT = 0.1


class PointerLstm(LstmParser):
    """A token that copies is followed by two symbols: the places of its first and last word."""

    def __init__(self, vocabulary: int, tokens: Sequence[str], longest: int, *sizes: Any) -> None:
        super().__init__(vocabulary, [*tokens, *_PLACES], 3 * longest, *sizes)
        embedding, width, _, rngs, _ = sizes
        self.classes = nnx.Linear(len(WordClass), embedding, use_bias=False, rngs=rngs)
        self.drop_words = nnx.Dropout(_WORD_DROPOUT, rngs=rngs)
        self.pointer = nnx.Linear(2 * width, 2 * width, rngs=rngs)

    def _embedded(self, words: Words) -> tuple[Array | None, Array]:
        if words.shape[1] > MAX_WORDS:
            raise InputError(f"an LSTM that copies reads questions of up to {MAX_WORDS} words")
        numbers, classes = numbers_and_classes(words, self.words.num_embeddings, self.drop_words)
        return (self.words(numbers) + 2 * self.classes(classes)).swapaxes(0, 1), numbers.T

    def _attend(
        self, hidden: Float[Array, "batch queries width"], encoded: Encoded
    ) -> Float[Array, "batch queries symbols"]:
        scores = jnp.einsum("bqd,bwd->bqw", self.pointer(hidden), encoded.memory)
        scores = jnp.where(encoded.mask[:, None], scores, -1e9)
        room = ((0, 0), (0, 0), (0, MAX_WORDS - scores.shape[-1]))
        tokens = super()._attend(hidden, encoded)[..., :-MAX_WORDS]
        return jnp.concatenate([tokens, jnp.pad(scores, room, constant_values=-1e9)], axis=-1)

    def target(self, program: Tokens, words: int) -> np.ndarray:
        symbols = []
        for token in program:
            if spans := pointed_at(token)[1]:
                symbols += [copying(token), str(spans[0][0]), str(spans[0][1] - 1)]
            else:
                symbols.append(token if token in self.tokens else copying(token))
        return super().target(tuple(symbols), words)

    def program(self, actions: Sequence[int]) -> Tokens:
        symbols, tokens = iter(super().program(actions)), []
        for token in symbols:
            places = list(itertools.islice(symbols, 2 * copies(token)))
            if len(places) == 2 and all(map(str.isdigit, places)):
                tokens.append(pointing(token, [(int(places[0]), int(places[1]) + 1)]))
            else:
                tokens += [token.replace("*", ""), *places]  # which no executor will take
        return tuple(tokens)
