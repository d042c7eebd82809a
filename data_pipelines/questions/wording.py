"""The text of a question, from a template and the values of its parameters."""

import functools
import random
import re

from data_pipelines.questions.templates import CHOSEN, PARAMETER, Bindings, Template
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.lexicon import unambiguous_words
from jaxvqa.symbolic.world import THING, plurals

_SLOT = re.compile(rf"({PARAMETER.pattern})(s\b)?")
_OPTIONAL = re.compile(r"\[([^\[\]]*)\]")
_PHRASE = re.compile(r"<\w+>(?:\s+<\w+>)*")
_CHOSEN = re.compile(rf"\b{CHOSEN}\b")
_LOOSE_MARK = re.compile(r" ([.,;?])")


def realise(template: Template, bindings: Bindings, rng: random.Random, synonyms: bool) -> str:
    world, kinds, said = template.world, template.parameters, unambiguous_words(template.world)
    noun = world.noun

    def word(match: re.Match[str]) -> str:
        value, kind = bindings[match[1]], kinds[match[1]]
        value = value or (THING if kind == noun else world.absent.get(kind, ""))
        words = template.synonyms.get(value) or said.get((kind, value)) or world.words(value)
        chosen = rng.choice(words) if synonyms else words[0]
        if match[2] is None:
            return chosen
        return f"{chosen}s" if world is CLEVR else plurals(chosen)[0]

    text = rng.choice(template.texts)
    if "other" in text and _plainly_different(template, bindings):
        text = text.replace(" another ", " a ").replace(" other <", " <")
    while "[" in text and _OPTIONAL.search(text):
        text = _OPTIONAL.sub(lambda match: match[1] if rng.random() < 0.5 else "", text)
    if CHOSEN in bindings:
        text = _CHOSEN.sub(bindings[CHOSEN], text)
    text = _LOOSE_MARK.sub(r"\1", " ".join(_SLOT.sub(word, text).split()))
    # CLEVR's own questions say "a object".
    return text if world is CLEVR or " a " not in text else re.sub(" a (?=[aeio])", " an ", text)


def mentions(template: Template, bindings: Bindings) -> list[set[str]]:
    """The terms of each noun phrase of the question, with the categories that they imply."""
    world, kinds, found = template.world, template.parameters, []
    for phrase in _phrases(template.texts):
        named = (name for name in phrase if bindings[name] and kinds[name] in world.terms)
        terms = (world.terms[kinds[name]].get(bindings[name], "") for name in named)
        found.append(world.with_categories(terms))
    return found


@functools.lru_cache(maxsize=1024)
def _phrases(texts: tuple[str, ...]) -> set[tuple[str, ...]]:
    return {tuple(phrase.split()) for text in texts for phrase in _PHRASE.findall(text)}


def _plainly_different(template: Template, bindings: Bindings) -> bool:
    """Nobody says "another red cube" of something that is compared with a blue one."""
    values: dict[str, set[str]] = {}
    for name, kind in template.parameters.items():
        if bindings.get(name) and kind in template.world.attributes:
            values.setdefault(kind, set()).add(bindings[name])
    return any(len(distinct) > 1 for distinct in values.values())
