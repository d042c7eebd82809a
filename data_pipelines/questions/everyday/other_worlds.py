"""The everyday grammar, with another world's words in place of CLEVR's."""

import re
from collections.abc import Iterator

from data_pipelines.questions.grammar import Phrases, SentenceGrammar
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.lexicon import unambiguous_words
from jaxvqa.symbolic.world import World, plurals

# Lines that rest on CLEVR's own values, as "things that can roll" does, or on what it lacks.
_ABOUT_CLEVR = re.compile(rf"(filter_\w+|paint)\[({'|'.join(CLEVR.attribute_of)})\]|foreign")


def in_words_of(world: World, grammar: SentenceGrammar) -> SentenceGrammar:
    """The grammar's rules for CLEVR's adjectives serve the world's of the same name, and its rules
    for shapes serve the noun, whose filters are still spelt `filter_shape`.
    """
    adjectives = [name for name in world.attributes if name != world.noun]
    replaced: dict[str, Phrases] = {
        name: list(_values(world, name)) if name in adjectives else []
        for name in ("color", "size", "material")
    }
    nouns = list(_values(world, world.noun))
    replaced |= {"substance": replaced["material"], "shape": nouns, "shaped": []}
    replaced["shapes"] = [(plurals(word)[0], value) for word, value in nouns]
    replaced["attribute"] = [(spaced(name), name) for name in world.attributes]
    replaced["attributes"] = [(plurals(word)[0], name) for word, name in replaced["attribute"]]
    replaced["relation"] = [
        (w, _spelt(name)) for name in world.relations for w in world.words(name)
    ]
    others = [
        (word, f"filter_{name}[{value}]")
        for name in adjectives
        if name not in CLEVR.attributes
        for word, value in _values(world, name)
    ]
    return grammar.adapted(replaced, {"adjective": others}, _ABOUT_CLEVR)


def _values(world: World, attribute: str) -> Iterator[tuple[str, str]]:
    for value in world.terms[attribute]:
        yield from ((word, _spelt(value)) for word in unambiguous_words(world)[attribute, value])


def _spelt(value: str) -> str:
    return value.replace(" ", "_")
