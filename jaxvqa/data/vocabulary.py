"""Questions as arrays of word numbers."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxvqa.errors import InputError, check_choice

PADDING, UNKNOWN = 0, 1
MAX_WORDS = 2500
_WORD = re.compile(r"\w+|[^\w\s]")


def words_of(text: str) -> list[str]:
    """Lower-case words. A punctuation mark is a word like any other."""
    return _split(text, str.lower)


def original_words_of(text: str) -> list[str]:
    """As NS-VQA's own code reads: capitals stay, "." and "?" go, and both ends are marked."""
    return ["<start>", *(word for word in _split(text, str) if word not in (".", "?")), "<end>"]


def _split(text: str, case: Callable[[str], str]) -> list[str]:
    visible = unicodedata.normalize("NFKC", text)
    if not visible.isascii():
        visible = "".join(c for c in visible if unicodedata.category(c) != "Cf")
    words = _WORD.findall(case(visible))
    if not 1 <= len(words) <= MAX_WORDS:
        raise InputError(
            f"a question has 1 to {MAX_WORDS} words, but {text[:60]!r} has {len(words)}"
        )
    return words


Tokenizer = Callable[[str], list[str]]
TOKENIZERS: dict[str, Tokenizer] = {"plain": words_of, "original": original_words_of}


def tokenizer_of(model: Mapping[str, Any]) -> Tokenizer:
    """The one that `config.model` names, if it names one."""
    check_choice("tokenizer", name := model.get("tokenizer", "plain"), TOKENIZERS)
    return TOKENIZERS[name]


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
    def __init__(self, words: Iterable[str], tokenize: Tokenizer = words_of) -> None:
        self.tokenize = tokenize
        self._numbers = {word: number for number, word in enumerate(words, start=UNKNOWN + 1)}

    def __len__(self) -> int:
        return len(self._numbers) + UNKNOWN + 1

    def encode(self, text: str) -> Int[np.ndarray, " words"]:
        return np.array([self._numbers.get(w, UNKNOWN) for w in self.tokenize(text)], np.int32)

    def unknown(self, texts: Iterable[str]) -> list[str]:
        return sorted({w for text in texts for w in self.tokenize(text)} - self._numbers.keys())
