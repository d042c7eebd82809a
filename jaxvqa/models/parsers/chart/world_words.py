"""What a world's own vocabulary tells the chart parser about each word."""

import dataclasses
import functools

import numpy as np
from jaxtyping import Float

from jaxvqa.data.vocabulary import UNKNOWN
from jaxvqa.symbolic.lexicon import lexicon
from jaxvqa.symbolic.programs import split_token
from jaxvqa.symbolic.world import World


@dataclasses.dataclass(frozen=True)
class WorldWords:
    """A word that names a value is known by its class, such as "a colour" or "a plural noun".

    So what is learned of some values holds for all, even those that no program of training has.
    """

    words: tuple[str, ...]
    tokens: tuple[str, ...]
    world: World

    @functools.cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        rows = {word: row for row, word in enumerate(self.words, start=UNKNOWN + 1)}
        columns = {token: column for column, token in enumerate(self.tokens)}
        entries = [entry for entry in lexicon(self.world) if entry.token in columns]
        keys = [(split_token(entry.token, self.world)[0], entry.is_plural) for entry in entries]
        classes = {key: column for column, key in enumerate(dict.fromkeys(keys))}
        named, members = (
            np.zeros((len(rows) + UNKNOWN + 1, len(n)), "f4") for n in (columns, classes)
        )
        for entry, key in zip(entries, keys, strict=True):
            named[rows[entry.phrase], columns[entry.token]] = 1
            members[rows[entry.phrase], classes[key]] = 1
        return named, members

    @property
    def named(self) -> Float[np.ndarray, "vocabulary tokens"]:
        """1 where the word names the token's value."""
        return self._tables[0]

    @property
    def classes(self) -> Float[np.ndarray, "vocabulary classes"]:
        return self._tables[1]
