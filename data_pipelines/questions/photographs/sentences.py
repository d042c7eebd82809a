"""Draws questions about photographs, with their programs. They have no pictures and no answers."""

import functools
import random
import re
import string
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from data_pipelines.questions.grammar import Phrases, SentenceGrammar
from jaxvqa.data.vocabulary import open_words_of
from jaxvqa.symbolic.programs import to_nodes
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.symbolic.world import plurals
from jaxvqa.worlds import wordnet
from jaxvqa.worlds.gqa import WORLD

FILES = sorted(Path(__file__).parent.glob("*.txt"))
MAX_WORDS = 24
_DRAWN = 3000  # of each rule whose words are then inflected
_NOTHING = re.compile("(?!)")
_PARTICIPLES = 0.1  # the share of them among the verbs that follow "is"


def examples(size: int, seed: str) -> Iterator[Example]:
    rng, grammar = random.Random(seed), _grammar()
    for index in range(size):
        words, tokens = grammar.sample("sentence", rng)
        while len(open_words_of(words)) > MAX_WORDS:
            words, tokens = grammar.sample("sentence", rng)
        text = re.sub(r"\ba (?=[aeiou])", "an ", " ".join(words.split()))
        text = re.sub(r" ([.,?]|'s\b|n't)", r"\1", text).capitalize()
        question = Question(text, index, index, to_nodes(tokens.split(), WORLD))
        yield Example(question, stated_world=WORLD)


@functools.cache
def _grammar() -> SentenceGrammar:
    """Most of WordNet's words come too seldom to be learned, and so stand for any new word."""
    rng, tables = random.Random(0), wordnet.tables()
    letters = (rng.choices(string.ascii_lowercase, k=rng.randint(3, 9)) for _ in range(50_000))
    rare = {
        "rare_name": (noun for noun, senses in tables["nouns"].items() if senses),
        "rare_quality": (word for word in tables["adjectives"] if " " not in word),
        "rare_verb": (word for word in sorted(tables["verbs"]) if " " not in word),
        "odd_word": map("".join, letters),
    }
    plain = {rule: _phrases(filter(_is_plain, words)) for rule, words in rare.items()}
    grammar = SentenceGrammar(FILES).adapted(plain, {}, _NOTHING)

    def drawn(rule: str, inflect: Callable[[str], str], count: int = _DRAWN) -> Phrases:
        return _phrases(inflect(grammar.sample(rule, rng)[0]) for _ in range(count))

    participles = drawn("participle", str, round(_PARTICIPLES * _DRAWN))
    inflected = {
        "names": drawn("name", _plural, 10 * _DRAWN),
        "verb_s": drawn("verb", functools.partial(_inflected, lambda verb: plurals(verb)[0])),
        "verb_ing": [*drawn("verb", functools.partial(_inflected, _ending_in_ing)), *participles],
    }
    return grammar.adapted(inflected, {}, _NOTHING)


def _phrases(words: Iterable[str]) -> Phrases:
    return [(each, "") for each in words]


def _is_plain(word: str) -> bool:
    return re.fullmatch("[a-z]{3,}( [a-z]{3,})?", word) is not None


def _plural(noun: str) -> str:
    return noun if wordnet.singular(noun) != noun else plurals(noun)[0]


def _inflected(inflect: Callable[[str], str], phrase: str) -> str:
    verb, space, rest = phrase.partition(" ")
    return inflect(verb) + space + rest


def _ending_in_ing(verb: str) -> str:
    stem = re.sub(r"(?<![eoy])e$", "", re.sub("ie$", "y", verb))
    is_short = re.fullmatch("[^aeiou]*[aeiou][^aeiouwxy]", verb)
    return f"{stem}{stem[-1] if is_short else ''}ing"
