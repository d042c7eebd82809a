"""Draws a question from the everyday grammar, and types it as carelessly as people do."""

import functools
import random
import re
import string
from collections.abc import Iterator
from pathlib import Path

from data_pipelines.questions.everyday.other_worlds import in_words_of
from data_pipelines.questions.grammar import SentenceGrammar
from jaxvqa.data.vocabulary import typed_words_of
from jaxvqa.errors import InputError
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.programs import Program, check, operator_of, to_nodes
from jaxvqa.symbolic.world import World

FILES = sorted(Path(__file__).parent.glob("*.txt"))
MISFITS_FILE = Path(__file__).parent / "varied" / "misfits.txt"
VARIED_FILES = [*FILES, *sorted(set(MISFITS_FILE.parent.glob("*.txt")) - {MISFITS_FILE})]
MAX_WORDS = 48
_LONG, _LONG_KEPT = 32, 0.25  # a longer question takes ten times as long to learn from as most do
_MAX_RUN = 5  # of parts in one description, whose orders a parser's training must sum over
_FILLERS = ("the", "a", "is", "are", "of", "that", "there", "in")
# For each word.
_TYPO, _DROPPED_FILLER, _STRAY_FILLER, _STRAY_WORD = 0.004, 0.02, 0.003, 0.003
_ASIDE, _DISAGREEMENT = 0.003, 0.02  # in the varied family
_MISTAKEN = {"is": "are", "has": "have", "does": "do", "there": "their"}
_MISTAKEN |= {noun: f"{noun}s" for noun in ("object", "item", "thing", *CLEVR.attributes["shape"])}
_MISTAKEN |= {second: first for first, second in _MISTAKEN.items()}


@functools.lru_cache(maxsize=8)
def _grammar(varied: bool, world: World = CLEVR) -> SentenceGrammar:
    if world is CLEVR:
        return SentenceGrammar(VARIED_FILES if varied else FILES)
    return in_words_of(world, _grammar(varied))


def sample(
    rng: random.Random, rule: str = "sentence", world: World = CLEVR, varied: bool = False
) -> tuple[str, Program]:
    """A question and its program."""
    while True:
        words, tokens = _grammar(varied, world).sample(rule, rng)
        text = typed(words.split(), rng, varied)
        try:
            program = _program(
                tokens.replace("filter_shape", f"filter_{world.noun}").split(), world
            )
        except ProgramError as error:
            if world is CLEVR:
                raise InputError(f"the everyday grammar's {text!r}: {error}") from None
            continue  # it asks for an attribute or a relation that this world lacks
        if is_kept(len(typed_words_of(text)), rng) and _longest_run(program, world) <= _MAX_RUN:
            return text, program


def is_kept(words: int, rng: random.Random) -> bool:
    return words <= (MAX_WORDS if rng.random() < _LONG_KEPT else _LONG)


def _program(tokens: list[str], world: World) -> Program:
    """A change leaves the scene on the stack, so the `scene` that follows one is left out."""
    after_change = [False, *(operator_of(token, world).mutates for token in tokens)]
    kept = [token for token, skip in zip(tokens, after_change, strict=False) if not skip]
    check(program := to_nodes(kept, world), world)
    return program


def _longest_run(program: Program, world: World) -> int:
    runs: list[int] = []
    for node in program:
        narrows = operator_of(node.operator, world).commutes and len(node.inputs) == 1
        runs.append(runs[node.inputs[0]] + 1 if narrows else 0)
    return max(runs)


def typed(words: list[str], rng: random.Random, varied: bool) -> str:
    said = []
    for word in _loosely(words, rng) if varied else words:
        if rng.random() < _STRAY_FILLER:
            said.append(rng.choice(_FILLERS))
        if rng.random() < _STRAY_WORD:
            said.append(_grammar(varied).sample("made_up", rng)[0])
        if word.isalpha() and rng.random() < _TYPO:
            said.append(_mistyped(word, rng))
        elif not (word in _FILLERS and len(words) > 5 and rng.random() < _DROPPED_FILLER):
            said.append(word)
    text = re.sub(r"\ba (?=[aeiou])", "an ", " ".join(said))
    text = re.sub(r" ([.,;:?!])", r"\1", text).replace("'", rng.choice(["'", "'", "’", ""]))
    if rng.random() < 0.05:
        text = re.sub(r" ?(\d+) ?", r"\1", text)
    return re.sub(r"(^|[.?] )\w", lambda start: start[0].upper(), text)


def _loosely(words: list[str], rng: random.Random) -> Iterator[str]:
    for word in words:
        if rng.random() < _ASIDE:
            yield from _grammar(True).sample("aside", rng)[0].split()
        yield _MISTAKEN.get(word, word) if rng.random() < _DISAGREEMENT else word


def _mistyped(word: str, rng: random.Random) -> str:
    at = rng.randrange(len(word))
    before, letter, after = word[:at], word[at], word[at + 1 :]
    other = rng.choice(string.ascii_lowercase)
    slips = [after, letter * 2 + after, other + after, after[:1] + letter + after[1:]]
    return before + rng.choice(slips) or word
