"""Draws a question from the everyday grammar, and types it as carelessly as people do."""

import functools
import random
import re
import string
from pathlib import Path

from data_pipelines.questions.grammar import SentenceGrammar
from jaxvqa.data.vocabulary import typed_words_of
from jaxvqa.errors import located
from jaxvqa.symbolic.programs import Program, check, operator_of, to_nodes

FILES = sorted(Path(__file__).parent.glob("*.txt"))
MAX_WORDS = 48
_LONG, _LONG_KEPT = 32, 0.25  # a longer question takes ten times as long to learn from as most do
_MAX_RUN = 5  # of parts in one description, whose orders a parser's training must sum over
_FILLERS = ("the", "a", "is", "are", "of", "that", "there", "in")
# For each word.
_TYPO, _DROPPED_FILLER, _STRAY_FILLER, _STRAY_WORD = 0.004, 0.02, 0.003, 0.003


@functools.cache
def _grammar() -> SentenceGrammar:
    return SentenceGrammar(FILES)


def sample(rng: random.Random, rule: str = "sentence") -> tuple[str, Program]:
    """A question and its program."""
    while True:
        words, tokens = _grammar().sample(rule, rng)
        text = _typed(words.split(), rng)
        with located(f"the everyday grammar's {text!r}"):
            program = _program(tokens.split())
        most = MAX_WORDS if rng.random() < _LONG_KEPT else _LONG
        if len(typed_words_of(text)) <= most and _longest_run(program) <= _MAX_RUN:
            return text, program


def _program(tokens: list[str]) -> Program:
    """A change leaves the scene on the stack, so the `scene` that follows one is left out."""
    after_change = [False, *(operator_of(token).mutates for token in tokens)]
    program = to_nodes(
        [token for token, skip in zip(tokens, after_change, strict=False) if not skip]
    )
    check(program)
    return program


def _longest_run(program: Program) -> int:
    runs: list[int] = []
    for node in program:
        narrows = operator_of(node.operator).commutes and len(node.inputs) == 1
        runs.append(runs[node.inputs[0]] + 1 if narrows else 0)
    return max(runs)


def _typed(words: list[str], rng: random.Random) -> str:
    typed = []
    for word in words:
        if rng.random() < _STRAY_FILLER:
            typed.append(rng.choice(_FILLERS))
        if rng.random() < _STRAY_WORD:
            typed.append(_grammar().sample("made_up", rng)[0])
        if word.isalpha() and rng.random() < _TYPO:
            typed.append(_mistyped(word, rng))
        elif not (word in _FILLERS and len(words) > 5 and rng.random() < _DROPPED_FILLER):
            typed.append(word)
    text = re.sub(r"\ba (?=[aeiou])", "an ", " ".join(typed))
    text = re.sub(r" ([.,;:?!])", r"\1", text).replace("'", rng.choice(["'", "'", "’", ""]))
    if rng.random() < 0.05:
        text = re.sub(r" ?(\d+) ?", r"\1", text)
    return re.sub(r"(^|[.?] )\w", lambda start: start[0].upper(), text)


def _mistyped(word: str, rng: random.Random) -> str:
    at = rng.randrange(len(word))
    before, letter, after = word[:at], word[at], word[at + 1 :]
    other = rng.choice(string.ascii_lowercase)
    slips = [after, letter * 2 + after, other + after, after[:1] + letter + after[1:]]
    return before + rng.choice(slips) or word
