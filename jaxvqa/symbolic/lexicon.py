"""The phrases by which a world's questions name its values and relations."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.programs import Node, filter_token
from jaxvqa.symbolic.world import NUMBER_WORDS, TENS, World, plurals


class Entry(NamedTuple):
    phrase: str
    token: str  # what it names, such as `filter_shape[traffic_light]`
    is_plural: bool = False
    variants: tuple[str, ...] = ()  # other spellings of the phrase


@functools.lru_cache(maxsize=32)
def unambiguous_words(world: World) -> Mapping[tuple[str, str], tuple[str, ...]]:
    """The words for each attribute and value. Where two adjectives share a word, it is followed
    by its attribute: "gold-color", "gold-material". A noun is told by its place.
    """
    adjectives = (term for term, name in world.attribute_of.items() if name != world.noun)
    uses = Counter(word for term in adjectives for word in world.words(term))
    return {
        (attribute, value): tuple(
            f"{word}-{spaced(attribute)}" if uses[word] > 1 and attribute != world.noun else word
            for word in world.words(term)
        )
        for attribute, terms in world.terms.items()
        for value, term in terms.items()
    }


def lexicon(world: World) -> Iterator[Entry]:
    for (attribute, value), words in unambiguous_words(world).items():
        token = filter_token(attribute, value)
        for phrase in dict.fromkeys([*words, *world.forms(world.terms[attribute][value])]):
            yield Entry(phrase, token)
            if attribute == world.noun:
                usual, *others = plurals(phrase)
                yield Entry(usual, token, True, tuple(others))
    own = {name: operator.values for name, operator in world.operators.items()}
    for name, values in ({"relate": world.relations} | own).items():
        for value in values:
            yield from (Entry(word, Node(name, (), (value,)).token) for word in world.words(value))


@functools.cache
def numerals() -> Mapping[str, int]:
    """Every way to write a number below 1,000: "21", "twenty-one", "a hundred and five"."""
    small = {word: number for number, word in enumerate(NUMBER_WORDS)}
    for tens, word in enumerate(TENS, start=2):
        units = itertools.product(" -", enumerate(NUMBER_WORDS[1:10], start=1))
        small |= {word: 10 * tens} | {word + dash + u: 10 * tens + n for dash, (n, u) in units}
    found = {str(number): number for number in range(1000)} | small
    for hundreds, word in [(1, ""), (1, "a "), *((n, f"{NUMBER_WORDS[n]} ") for n in range(1, 10))]:
        found[f"{word}hundred"] = 100 * hundreds
        for joint, (rest, number) in itertools.product(("", "and "), small.items()):
            found[f"{word}hundred {joint}{rest}"] = 100 * hundreds + number
    return found
