"""What the networks are asked about a photograph: the possible answers, and their prompts."""

import functools
from collections.abc import Sequence

import numpy as np

from jaxvqa.models.photographs.execution import Referent
from jaxvqa.worlds import wordnet
from jaxvqa.worlds.gqa import likeness, vocabulary, words
from jaxvqa.worlds.gqa.likeness import SYNONYM


@functools.cache
def answer_names() -> tuple[str, ...]:
    names = vocabulary.names()
    return tuple(name for name in names if not vocabulary.is_category(name))


@functools.cache
def kinds() -> np.ndarray:
    """For each of those names a number, which its singular and its plural share."""
    return np.unique([*map(likeness.form, answer_names())], return_inverse=True)[1]


@functools.lru_cache(maxsize=4096)
def members(said: str) -> np.ndarray:
    """Which of the vocabulary's names it stands for."""
    return np.array([vocabulary.usually_covers(said, name) for name in answer_names()])


@functools.lru_cache(maxsize=4096)
def synonyms(said: str) -> np.ndarray:
    return np.array([bool(said) and likeness.of_names(n, said) >= SYNONYM for n in answer_names()])


def possible_names(of: Referent) -> np.ndarray:
    """The names that objects may have, by their noun or else by the verb that they follow."""
    if of.noun:
        return members(of.noun)
    verb, place = likeness.relation(of.verb) if of.verb else ("", "")
    never = [members(kind) for kind in words.NEVER_OBJECTS_OF.get(place or verb, ())]
    kinds = [members(kind) for kind in words.OBJECTS_OF.get(verb, ["thing"])]
    return np.any(kinds, axis=0) & ~np.any([*never, synonyms(of.other)], axis=0)


@functools.lru_cache(maxsize=1 << 16)
def agreeing(name: str, noun: str) -> str:
    """Asked "which animal", one says "zebra"; and asked "which animals", "zebras"."""
    singular = wordnet.singular(name)
    if not noun or noun in words.POINTING or wordnet.may_be(noun, "clothing"):
        return name
    if wordnet.singular(noun) == noun:
        return name if name in words.DISTINCT_PLURALS else singular
    plurals = (each for each in answer_names() if each != singular == wordnet.singular(each))
    return next(plurals, name)


def prompt(*said: str) -> str:
    return " ".join(["a photo of a", *filter(None, (words.PRONOUNS.get(s, s) for s in said))])


def caption(attribute: str) -> str:
    is_doing = "activity" in vocabulary.types_of(attribute)
    return f"a photo of someone {attribute}" if is_doing else f"a photo of something {attribute}"


def captions() -> list[str]:
    """Those that SigLIP is given whatever words a question has."""
    values = (value for each in vocabulary.attributes().values() for value in each)
    return [
        *map(prompt, (*answer_names(), *words.PLACES, *words.WEATHERS)),
        *map(caption, values),
    ]


def plain_noun(noun: str) -> str:
    return noun if noun and noun not in words.POINTING else "object"


def values_of(attribute: str) -> Sequence[str]:
    """Those that a question for it may have as its answer."""
    types = words.DOING if attribute in words.DOING else (attribute,)
    return list(dict.fromkeys(v for each in types for v in vocabulary.attributes().get(each, ())))


def rivals_of(attribute: str) -> Sequence[str]:
    """What an object would be if it lacked the attribute."""
    types = sorted(vocabulary.types_of(attribute) - {vocabulary.UNTYPED})
    typed = [value for each in types for value in values_of(each)[:12]]
    return [*typed, *words.OPPOSITES.get(attribute, ()), *([] if len(typed) > 1 else ["ordinary"])]


def of_the_whole(attribute: str, noun: str) -> Sequence[str]:
    """The answers, if it is the whole picture that is asked about."""
    if "weather" in (attribute, noun):
        return words.WEATHERS
    if "room" in (attribute, noun):
        return list(words.ROOMS)
    is_place = noun in words.WHOLE[words.PLACE] or attribute == "place"
    return list(words.PLACES) if is_place and attribute in ("name", "place") else ()


def is_a_name(said: str) -> bool:
    is_attribute = any(said in values for values in vocabulary.attributes().values())
    return said in words.PLACES or (not is_attribute and not wordnet.adjective_senses(said))
