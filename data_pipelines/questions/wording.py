"""The text of a question, from a template and the values of its parameters."""

import functools
import random
import re

from data_pipelines.questions.templates import CHOSEN, PARAMETER, Bindings, Template

_OPTIONAL = re.compile(r"\[([^\[\]]*)\]")
_PHRASE = re.compile(r"<\w+>(?:\s+<\w+>)*")
_CHOSEN = re.compile(rf"\b{CHOSEN}\b")
_LOOSE_MARK = re.compile(r" ([.,;?])")


def realise(template: Template, bindings: Bindings, rng: random.Random, synonyms: bool) -> str:
    def word(match: re.Match[str]) -> str:
        value = bindings[match[0]] or ("thing" if template.parameters[match[0]] == "shape" else "")
        words = template.synonyms.get(value, (value,))
        return rng.choice(words) if synonyms else words[0]

    text = rng.choice(template.texts)
    if "other" in text and _plainly_different(template, bindings):
        text = text.replace(" another ", " a ").replace(" other <", " <")
    while "[" in text and _OPTIONAL.search(text):
        text = _OPTIONAL.sub(lambda match: match[1] if rng.random() < 0.5 else "", text)
    if CHOSEN in bindings:
        text = _CHOSEN.sub(bindings[CHOSEN], text)
    return _LOOSE_MARK.sub(r"\1", " ".join(PARAMETER.sub(word, text).split()))


def mentions(template: Template, bindings: Bindings) -> list[set[str]]:
    """The values in each noun phrase of the question, such as {"red", "cube"}."""
    return [{bindings[name] for name in phrase} for phrase in _phrases(template.texts)]


@functools.lru_cache(maxsize=1024)
def _phrases(texts: tuple[str, ...]) -> set[tuple[str, ...]]:
    return {tuple(phrase.split()) for text in texts for phrase in _PHRASE.findall(text)}


def _plainly_different(template: Template, bindings: Bindings) -> bool:
    """Nobody says "another red cube" of something that is compared with a blue one."""
    values: dict[str, set[str]] = {}
    for name, kind in template.parameters.items():
        if bindings.get(name) and kind not in ("relation", "number"):
            values.setdefault(kind, set()).add(bindings[name])
    return any(len(distinct) > 1 for distinct in values.values())
