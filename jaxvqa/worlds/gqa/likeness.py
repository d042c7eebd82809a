"""How well the words of a question fit those of a scene graph, from 0 to 1.

From `FITS` up they match. Less is a near miss, which counts only where nothing matches.
"""

import functools
from typing import NamedTuple

from jaxvqa.worlds import wordnet
from jaxvqa.worlds.gqa import words

FITS = 0.5
SAME, SYNONYM, KIND, LOOSE = 1.0, 0.97, 0.94, 0.85
NEAR, FAR, UNRELATED = 0.03, 0.003, 1e-5
_remembered = functools.lru_cache(maxsize=1 << 18)


def form(phrase: str) -> str:
    """One spelling for "tee shirts", "tee-shirt" and "teeshirt"."""
    phrase = words.PRONOUNS.get(phrase, phrase)
    plain = phrase if phrase in words.DISTINCT_PLURALS else wordnet.singular(phrase)
    return plain.replace(" ", "").replace("-", "")


def _head(name: str) -> str:
    return form(name.rpartition(" ")[2])


def senses(name: str) -> tuple[int, ...]:
    """WordNet's, of the name or else of its last word."""
    name = words.PRONOUNS.get(name, name)
    if name in words.DISTINCT_PLURALS:
        return tuple(wordnet.tables()["nouns"][name])
    return wordnet.senses(name) or wordnet.senses(name.rpartition(" ")[2])


def _usual_senses(name: str) -> list[int]:
    """Slang makes a person of nearly any noun, so only its first sense may be one."""
    first, person = senses(name)[:1], wordnet.senses("person")[0]
    later = (sense for sense in senses(name)[1:3] if person not in wordnet.hypernyms(sense))
    return [*first, *later]


@_remembered
def of_names(own: str, said: str) -> float:
    """Whether an object called `own` is one of those that were `said`."""
    if form(own) == form(said):
        return SAME if own == said else SYNONYM
    if said in words.POINTING or form(said) in words.ANYTHING:
        return LOOSE
    ours, theirs = _usual_senses(own), _usual_senses(said)
    is_listed = bool(wordnet.senses(words.PRONOUNS.get(said, said)))
    if is_listed and ours and theirs and (ours[0] in theirs or theirs[0] in ours):
        return SYNONYM if _head(own) != form(said) else KIND
    if is_listed and any(kind in wordnet.hypernyms(sense) for sense in ours for kind in theirs):
        return KIND
    if _head(own) == form(said):
        return LOOSE
    if _head(own) == _head(said) or form(said) in map(form, own.split()):
        return NEAR
    steps = _distance(senses(own), senses(said))
    return max(NEAR / 3**steps, UNRELATED)


def _distance(first: tuple[int, ...], second: tuple[int, ...]) -> float:
    """The fewest steps through WordNet between a sense of each."""
    paths = ((wordnet.hypernyms(a), wordnet.hypernyms(b)) for a in first for b in second)
    return min((a[at] + b[at] for a, b in paths for at in a.keys() & b.keys()), default=99)


@_remembered
def of_attributes(own: str, said: str) -> float:
    if own == said:
        return SAME
    ours, theirs = (each.replace("-", " ").split() for each in (own, said))
    shorter, longer = sorted((own, said), key=len)
    is_derived = longer.removeprefix(shorter) in ("en", "lic", "al", "e")  # as "wooden" is
    shared = set(wordnet.adjective_senses(own)) & set(wordnet.adjective_senses(said))
    if ours == theirs or is_derived or shared:
        return SYNONYM
    if set(theirs) < set(ours):  # a "light blue" shirt is "blue"
        return LOOSE
    return NEAR if set(theirs) & set(ours) else UNRELATED


class Relation(NamedTuple):
    """The phrase "sitting on top of" has the verb "sit" and the place "on". Either may be empty."""

    verb: str
    place: str


@_remembered
def relation(phrase: str) -> Relation:
    first, *rest = said = phrase.split()
    verb = "" if first in (*words.PREPOSITIONS, "to", "the") else wordnet.stem(first)
    verb = "larger" if verb == "bigger" else verb
    if verb and rest == ["by"] and not first.endswith(("ing", "s")):
        return Relation(verb, "by")  # as in "covered by"
    places = (place for word, place in words.PREPOSITIONS.items() if word in said)
    return Relation(verb, next(places, rest[-1] if rest else ""))


@_remembered
def of_relations(own: str, said: str) -> float:
    ours, theirs = relation(own), relation(said)
    if ours == theirs:
        return SAME if own == said else SYNONYM
    if theirs == ("", words.SOMEWHERE):
        return KIND if ours.place in ("on", "in", "at") else FAR
    if ours.place == theirs.place != "":
        return KIND if not theirs.verb else NEAR if not ours.verb else FAR
    if ours.verb == theirs.verb != "" and "by" not in (ours.place, theirs.place):
        return LOOSE if not (ours.place and theirs.place) else FAR
    return UNRELATED if ours.place in ("left", "right") else FAR / 10
