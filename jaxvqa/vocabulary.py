"""Questions as arrays of word numbers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Int

from jaxvqa.errors import InputError

PADDING, UNKNOWN = 0, 1
MAX_WORDS = 2500
_WORD = re.compile(r"\w+|[^\w\s]")


def words_of(text: str) -> list[str]:
    """Lower-case words. A punctuation mark is a word like any other."""
    visible = unicodedata.normalize("NFKC", text)
    if not visible.isascii():
        visible = "".join(c for c in visible if unicodedata.category(c) != "Cf")
    words = _WORD.findall(visible.lower())
    if not 1 <= len(words) <= MAX_WORDS:
        raise InputError(
            f"a question has 1 to {MAX_WORDS} words, but {text[:60]!r} has {len(words)}"
        )
    return words


def bucket(length: int) -> int:
    """A length rounded up to one of few sizes, since each new shape is compiled anew."""
    step = max(4, 2 ** (length.bit_length() - 3))
    return -(-length // step) * step


def stack(rows: Sequence[np.ndarray]) -> Int[np.ndarray, "rows length ..."]:
    """Rows of any lengths as one array, padded with zeros to a bucket."""
    length = bucket(max(map(len, rows)))
    array = np.zeros((len(rows), length, *rows[0].shape[1:]), np.int32)
    for index, row in enumerate(rows):
        array[index, : len(row)] = row
    return array


class Vocabulary:
    def __init__(self, words: Iterable[str]) -> None:
        self._numbers = {word: number for number, word in enumerate(words, start=UNKNOWN + 1)}

    def __len__(self) -> int:
        return len(self._numbers) + UNKNOWN + 1

    def encode(self, text: str) -> Int[np.ndarray, " words"]:
        return np.array([self._numbers.get(word, UNKNOWN) for word in words_of(text)], np.int32)

    def unknown(self, texts: Iterable[str]) -> list[str]:
        return sorted({word for text in texts for word in words_of(text)} - self._numbers.keys())
