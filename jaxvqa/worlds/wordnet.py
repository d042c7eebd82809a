"""What WordNet 3.0 (Princeton University) says of English words. The file holds its licence.

Only the senses of nouns that a picture can show are kept, so "table" is never one of figures.
"""

import enum
import functools
import gzip
import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

FILE = Path(__file__).parent / "wordnet.json.gz"
_PLURAL_ENDINGS = (("men", "man"), ("people", "person"), ("ies", "y"), ("s", ""), ("es", ""))
_VERB_ENDINGS = [("ies", "y"), ("s", ""), *itertools.product(("es", "ing", "ed"), ("e", ""))]
_PARTS = ("nouns", "adjectives", "verbs")
_remembered = functools.lru_cache(maxsize=1 << 16)


class WordClass(enum.IntFlag):
    WORD = enum.auto()  # and no punctuation mark
    NOUN = enum.auto()
    VISIBLE = enum.auto()  # a noun for something that a picture can show
    PLURAL = enum.auto()
    ADJECTIVE = enum.auto()
    VERB = enum.auto()
    ENDS_IN_ING = enum.auto()
    PARTICIPLE = enum.auto()
    COLOR = enum.auto()
    MATERIAL = enum.auto()
    BEGINS_COMPOUND = enum.auto()
    ENDS_COMPOUND = enum.auto()


@functools.cache
def tables() -> dict[str, Any]:
    found = json.loads(gzip.decompress(FILE.read_bytes()))
    return found | {"verbs": frozenset(found["verbs"])}


@_remembered
def singular(noun: str) -> str:
    """Of a noun of one word or several. A word that WordNet lacks only loses its "s"."""
    before, space, last = noun.rpartition(" ")
    regular = (last.removesuffix(old) + new for old, new in _PLURAL_ENDINGS if last.endswith(old))
    forms = [tables()["singulars"].get(last), *(() if last.endswith("ss") else regular)]
    known = (form for form in forms if form and len(form) > 1 and form in tables()["nouns"])
    is_new = last.endswith("s") and len(last) > 5 and not any(last in tables()[k] for k in _PARTS)
    return before + space + next(known, last[:-1] if is_new else last)


@_remembered
def stem(verb: str) -> str:
    """The plain form of a verb. Any other word stays as it is."""
    regular = (verb.removesuffix(old) + new for old, new in _VERB_ENDINGS if verb.endswith(old))
    known = (form for form in regular if len(form) > 2 and form in tables()["verbs"])
    return tables()["stems"].get(verb) or next(known, verb)


@_remembered
def senses(noun: str) -> tuple[int, ...]:
    """The commonest first. "Tracks" has those of "track" too, and "bath tub" those of "bathtub"."""
    forms = (
        each.replace("-", " ").replace(" ", joint)
        for each in (noun, singular(noun))
        for joint in (" ", "", "-")
    )
    return tuple(dict.fromkeys(s for form in forms for s in tables()["nouns"].get(form, ())))


@_remembered
def hypernyms(sense: int) -> Mapping[int, int]:
    """The sense itself and all that it is a kind of, each with the steps that lead there."""
    steps = {sense: 0}
    for parent in tables()["hypernyms"][sense]:
        for above, distance in hypernyms(parent).items():
            steps[above] = min(steps.get(above, distance + 1), distance + 1)
    return steps


def may_be(noun: str, *kinds: str) -> bool:
    """Whether some sense of the noun falls under the first sense of one of the kinds."""
    return any(senses(kind)[0] in hypernyms(sense) for sense in senses(noun) for kind in kinds)


def adjective_senses(word: str) -> Sequence[int]:
    return tables()["adjectives"].get(word, ())


def is_superlative(word: str) -> bool:
    stems = (word[:-3], word[:-2], word[:-4], f"{word[:-4]}y")
    is_formed = word.endswith("est") and any(len(s) > 2 and adjective_senses(s) for s in stems)
    return is_formed or word.endswith("most") or word.startswith(("most ", "least "))


@_remembered
def word_class(word: str) -> WordClass:
    is_verb = stem(word) in tables()["verbs"]
    tests = {
        WordClass.WORD: word[0].isalnum(),
        WordClass.NOUN: singular(word) in tables()["nouns"],
        WordClass.VISIBLE: senses(word),
        WordClass.PLURAL: singular(word) != word,
        WordClass.ADJECTIVE: adjective_senses(word),
        WordClass.VERB: is_verb,
        WordClass.ENDS_IN_ING: word.endswith("ing"),
        WordClass.PARTICIPLE: is_verb and stem(word) != word and not word.endswith(("ing", "s")),
        WordClass.COLOR: may_be(word, "color"),
        WordClass.MATERIAL: may_be(word, "material", "fabric", "metal", "building material"),
    }
    return WordClass(sum(flag for flag, passes in tests.items() if passes))


def word_classes(words: Sequence[str]) -> list[WordClass]:
    """Of each word of a sentence. Two that form one noun, as "fire truck" does, are marked."""
    classes = list(map(word_class, words))
    for at in range(1, len(words)):
        if senses(f"{words[at - 1]} {words[at]}"):
            classes[at - 1] |= WordClass.BEGINS_COMPOUND
            classes[at] |= WordClass.ENDS_COMPOUND
    return classes
