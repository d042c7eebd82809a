"""Sentences that look like everyday questions, and that no program expresses.

From these a parser learns to notice that its reading leaves part of a question unexplained.
"""

import functools
import random

from data_pipelines.questions.everyday import sentences
from data_pipelines.questions.grammar import SentenceGrammar
from jaxvqa.data.vocabulary import typed_words_of

_PHRASES = ("place", "comparison", "kinds", "how_much", "condition", "ordering", "act", "neither")
_MOST_MOVED = 4  # words


@functools.cache
def _grammar() -> SentenceGrammar:
    return SentenceGrammar([*sentences.VARIED_FILES, sentences.MISFITS_FILE])


def sample(rng: random.Random) -> str:
    """Now and then a spoilt question makes sense after all, which a learner takes for noise."""
    spoil = rng.choices([_as_written, _inserted, _replaced, _spliced, _moved], [8, 7, 2, 2, 1])[0]
    while True:
        words, program = _grammar().sample("sentence", rng)
        if ("MISFIT" in program) == (spoil is _as_written):
            *body, mark = words.split()
            text = sentences.typed([*spoil(body or [mark], rng), mark], rng, varied=True)
            if sentences.is_kept(len(typed_words_of(text)), rng):
                return text


def _as_written(words: list[str], rng: random.Random) -> list[str]:
    return words


def _inserted(words: list[str], rng: random.Random) -> list[str]:
    return _with(words, _said("weighty", rng), rng)


def _replaced(words: list[str], rng: random.Random) -> list[str]:
    at = rng.randrange(len(words))
    return [*words[:at], *_said("weighty", rng), *words[at + 1 :]]


def _spliced(words: list[str], rng: random.Random) -> list[str]:
    return _with(words, _said(rng.choice(_PHRASES), rng), rng)


def _moved(words: list[str], rng: random.Random) -> list[str]:
    start = rng.randrange(len(words))
    end = start + rng.randint(2, _MOST_MOVED)
    return _with([*words[:start], *words[end:]], words[start:end], rng)


def _said(rule: str, rng: random.Random) -> list[str]:
    return _grammar().sample(rule, rng)[0].split()


def _with(words: list[str], others: list[str], rng: random.Random) -> list[str]:
    at = rng.randint(0, len(words))
    return [*words[:at], *others, *words[at:]]
