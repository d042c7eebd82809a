"""Questions as arrays of word numbers."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxvqa.errors import InputError, check_choice
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import MAX_NAME_WORDS
from jaxvqa.symbolic.lexicon import lexicon
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.wordnet import word_classes

PADDING, UNKNOWN = 0, 1
MAX_WORDS = 2500
END = "<end>"
_WORD = re.compile(r"\w+|[^\w\s]")
_TYPED_WORD = re.compile(r"(?:(?<!\S)-)?\d+(?:[.,]\d+)*|[^\W\d]+|[^\w\s]")
_OPEN_WORD = re.compile(r"[^\W_]+?(?=n't)|n't|'s\b|[^\W_]+(?:-[^\W_]+)*|[^\w\s]")
_SHORTEST_RESPELT, _LONGEST_RESPELT = 4, 30  # in letters; shorter words have too many neighbours


def words_of(text: str) -> list[str]:
    """Lower-case words. A punctuation mark is a word like any other."""
    return _split(text, str.lower)


def original_words_of(text: str) -> list[str]:
    """As NS-VQA's own code reads: capitals stay, "." and "?" go, and both ends are marked."""
    return ["<start>", *(word for word in _split(text, str) if word not in (".", "?")), END]


def typed_words_of(text: str) -> list[str]:
    """Numbers are parted from letters, and the end is marked, as people leave out the "?"."""
    return [*_split(text, str.lower, _TYPED_WORD), END]


def open_words_of(text: str) -> list[str]:
    """For a parser that copies: "t-shirt" is one word, and "man's" and "isn't" are two."""
    return [*_split(text.replace("’", "'"), str.lower, _OPEN_WORD), END]


def _split(text: str, case: Callable[[str], str], word: re.Pattern[str] = _WORD) -> list[str]:
    visible = unicodedata.normalize("NFKC", text)
    if not visible.isascii():
        visible = "".join(c for c in visible if unicodedata.category(c) != "Cf")
    words = word.findall(case(visible))
    if not 1 <= len(words) <= MAX_WORDS:
        raise InputError(
            f"a question has 1 to {MAX_WORDS} words, but {text[:60]!r} has {len(words)}"
        )
    return words


Tokenizer = Callable[[str], list[str]]
TOKENIZERS: dict[str, Tokenizer] = {
    "plain": words_of,
    "original": original_words_of,
    "typed": typed_words_of,
}


def tokenizer_of(model: Mapping[str, Any], world: World = CLEVR) -> Tokenizer:
    """The one that `config.model` names. Outside CLEVR, a name of several words is one word."""
    check_choice("tokenizer", name := model.get("tokenizer", "plain"), TOKENIZERS)
    if world is CLEVR or world.is_open:
        return open_words_of if world.is_open else TOKENIZERS[name]
    phrases: dict[tuple[str, ...], str] = {}
    for entry in sorted(lexicon(world), key=lambda entry: not entry.variants):
        for phrase in (*entry.variants, entry.phrase):
            phrases[_bare_words(phrase, name)] = entry.phrase
    return lambda text: list(joined(TOKENIZERS[name](text), phrases))


def _bare_words(phrase: str, tokenizer: str) -> tuple[str, ...]:
    return tuple(word for word in TOKENIZERS[tokenizer](phrase) if word not in ("<start>", END))


def joined(words: list[str], phrases: Mapping[tuple[str, ...], str]) -> Iterator[str]:
    """The words, with the longest of `phrases` that begins at each as one."""
    start = 0
    while start < len(words):
        spans = (tuple(words[start : start + width]) for width in range(MAX_NAME_WORDS, 0, -1))
        span = next((each for each in spans if each in phrases), (words[start],))
        yield phrases.get(span, words[start])
        start += len(span)


def bucket(length: int) -> int:
    """A length rounded up to one of few sizes, since each new shape is compiled anew."""
    step = max(4, 2 ** (length.bit_length() - 3))
    return -(-length // step) * step


def stack(rows: Sequence[np.ndarray], least: int = 0) -> Int[np.ndarray, "rows length ..."]:
    """Rows of any lengths as one array, padded with zeros to a bucket."""
    length = max(least, bucket(max(map(len, rows))))
    array = np.zeros((len(rows), length, *rows[0].shape[1:]), np.int32)
    for index, row in enumerate(rows):
        array[index, : len(row)] = row
    return array


class Vocabulary:
    """With `respell`, a new word is read as the first known one that is a slip of a key away."""

    def __init__(
        self, words: Iterable[str], tokenize: Tokenizer = words_of, respell: bool = False
    ) -> None:
        self.tokenize, self._respell = tokenize, respell
        self._numbers = {word: number for number, word in enumerate(words, start=UNKNOWN + 1)}

    def __len__(self) -> int:
        return len(self._numbers) + UNKNOWN + 1

    def encode(self, text: str) -> Int[np.ndarray, " words"]:
        known = map(self.known_as, self.tokenize(text))
        return np.array([self._numbers[w] if w else UNKNOWN for w in known], np.int32)

    def unknown(self, texts: Iterable[str]) -> list[str]:
        words = {word for text in texts for word in self.tokenize(text)}
        return sorted(word for word in words if not self.known_as(word))

    def known_as(self, word: str) -> str | None:
        if word in self._numbers:
            return word
        near = (self._by_slip.get(slip) for slip in _slips(word) if self._respell)
        return min(filter(None, near), key=self._numbers.__getitem__, default=None)

    @functools.cached_property
    def _by_slip(self) -> dict[str, str]:
        return {slip: word for word in reversed(self._numbers) for slip in _slips(word)}


class OpenVocabulary(Vocabulary):
    """A word's number also holds its classes, so that a network knows something of any word."""

    def encode(self, text: str) -> Int[np.ndarray, " words"]:
        classes = np.array(word_classes(self.tokenize(text)), np.int32)
        return super().encode(text) + len(self) * classes


def _slips(word: str) -> list[str]:
    """The word, and it less any letter but the first. Words a slip apart have one in common."""
    if not (word.isalpha() and _SHORTEST_RESPELT <= len(word) <= _LONGEST_RESPELT):
        return []
    return [word[:at] + word[at + 1 :] for at in range(1, len(word) + 1)]
