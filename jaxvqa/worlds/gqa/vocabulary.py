"""What GQA's training questions and answers tell of its words.

`data_pipelines.gqa_vocabulary` derives the file from them, and it says from which.
"""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxvqa.storage.files import read_json
from jaxvqa.worlds import wordnet
from jaxvqa.worlds.gqa import likeness, words
from jaxvqa.worlds.wordnet import WordClass

FILE = Path(__file__).parent / "vocabulary.json"
UNTYPED = "quality"  # stands for the type of an attribute that GQA gives none
_MOST_MEANINGS = 4  # a word that covers more names than this is a category


@functools.cache
def _derived() -> dict[str, Any]:
    return read_json(FILE)


def names() -> Sequence[str]:
    """Of objects, the commonest first."""
    return _derived()["names"]


def attributes() -> Mapping[str, Sequence[str]]:
    """The values of each type, such as "color", the commonest first."""
    return _derived()["attributes"]


def verbs() -> Sequence[str]:
    """Those of the relations between objects."""
    return _derived()["verbs"]


def is_category(name: str) -> bool:
    """As "furniture" is. "Person" is a name too, since scene graphs often have no better one."""
    members = _derived()["covers"].get(likeness.form(name), ())
    return len(members) > _MOST_MEANINGS and likeness.form(name) != "person"


def usually_covers(said: str, own: str) -> bool:
    """As `is_named`, but by a name's first sense alone: a "bat" is then no "animal"."""
    if (fit := is_named(own, said)) != likeness.KIND or _covers(said, own):
        return fit >= likeness.FITS
    first, kinds = likeness.senses(own)[0], likeness.senses(said)
    return any(kind in wordnet.hypernyms(first) for kind in kinds)


def _covers(said: str, own: str) -> bool:
    return likeness.form(own) in _derived()["covers"].get(likeness.form(said), ())


@functools.lru_cache(maxsize=1 << 18)
def is_named(own: str, said: str) -> float:
    fit = likeness.of_names(own, said)
    if _covers(said, own):
        return max(fit, likeness.KIND)
    return likeness.NEAR if fit == likeness.KIND and _is_ruled_out(own, said) else fit


def _is_ruled_out(own: str, said: str) -> bool:
    """To WordNet a lamp is a "device", and a toaster a "person". Training would have said so."""
    if likeness.form(own) not in _known():
        return False
    if likeness.form(said) == "person":
        return wordnet.may_be(own.rpartition(" ")[2], "artifact", "matter", "animal", "star")
    return likeness.form(said) == "device"


@functools.cache
def _known() -> frozenset[str]:
    return frozenset(map(likeness.form, names()))


@functools.lru_cache(maxsize=1 << 18)
def is_described(own: str, said: str) -> float:
    return max(likeness.of_attributes(own, said), likeness.KIND * _covers(said, own))


@functools.lru_cache(maxsize=1 << 16)
def types_of(attribute: str) -> frozenset[str]:
    """Those that training gave it; or else those that WordNet suggests."""
    listed = {name for name, values in attributes().items() if attribute in values}
    found = listed or _suggested_types(attribute.split())
    return frozenset(found if found.isdisjoint(words.DOING) else found.union(words.DOING))


def _suggested_types(attribute: Sequence[str]) -> set[str]:
    last = wordnet.word_class(attribute[-1])
    if WordClass.COLOR in last or attribute[-1] == "colored":
        return {"color"}
    if attribute[0].endswith("ing"):
        return {"activity"}
    return {"material"} if WordClass.MATERIAL in last else set()
