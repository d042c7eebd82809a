"""Scores questions in batches of one shape, since each shape takes seconds to compile."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jaxvqa.data.datasets import chunks
from jaxvqa.models.parsers.chart.network import WordScores

_ROWS, _ROW = 32, 64  # several questions share a row of so many words


def padded(rows: Sequence[Any], length: int, count: int = 0) -> np.ndarray:
    """At least `count` rows of that length, padded with zeros."""
    array = np.zeros((max(count, len(rows)), length, *rows[0].shape[1:]), np.int32)
    for place, row in enumerate(rows):
        array[place, : len(row)] = row
    return array


def scored(
    score: Callable[[np.ndarray], WordScores], questions: Sequence[np.ndarray], gap: int
) -> Iterator[WordScores]:
    """Of each question, from the shortest up. None sees past `gap` words of padding."""
    short = [words for words in questions if len(words) <= _ROW]
    rows = list(_packed(short, gap))
    for batch in chunks(rows, _ROWS):
        yield from _scored(score, batch, (_ROWS if len(rows) > 1 else 1, _ROW))
    for words in questions[len(short) :]:
        yield from _scored(score, [[(0, words)]], (1, 1 << (len(words) - 1).bit_length()))


def _packed(questions: Iterable[np.ndarray], gap: int) -> Iterator[list[tuple[int, np.ndarray]]]:
    """Rows of questions, each with its start."""
    row, start = list[tuple[int, np.ndarray]](), 0
    for words in questions:
        if start + len(words) > _ROW:
            yield row
            row, start = [], 0
        row.append((start, words))
        start += len(words) + gap
    if row:
        yield row


def _scored(
    score: Callable[[np.ndarray], WordScores],
    rows: Sequence[Sequence[tuple[int, np.ndarray]]],
    shape: tuple[int, int],
) -> Iterator[WordScores]:
    batch, places = np.zeros(shape, np.int32), []
    for number, row in enumerate(rows):
        for start, words in row:
            places.append((number, slice(start, start + len(words))))
            batch[places[-1]] = words
    scores = jax.device_get(score(batch))
    return (WordScores._make(part[place] for part in scores) for place in places)
