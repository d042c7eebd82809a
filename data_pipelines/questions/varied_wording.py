"""CLEVR's five types of question in many wordings, mixed with a world's own templates.

In the frames below, `(a|b)` is a choice. `{x}` and `{y}` are whole noun phrases, `{head}` is the
first one without its links, and `{are_linked}` and `{that_linked}` say those links.
"""

import random
import re

from data_pipelines.questions.clevr_family import Asked, Link, Phrase, clevr
from data_pipelines.questions.template_files import own_templates
from data_pipelines.questions.templates import Template
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.world import World

_OWN_SHARE = 0.35
_CHOICE = re.compile(r"\(([^()]*)\)")
_COUNT = "(how many|what number of)"
_FRAMES = {
    "count": (f"{_COUNT} {{xs}} (are there|are there|can you see)?", "what is the number of {xs}?"),
    "linked count": (f"{_COUNT} {{heads}} {{are_linked}}?",) * 4,
    "fronted count": (f"there is a {{anchor}}; {_COUNT} {{heads}} are {{how}} it?",) * 2,
    "exist": ("are (there any|there any|there) {xs}?", "is there {a_x}?", "can you see {a_x}?"),
    "unlinked exist": ("are any {xs} visible?",),
    "bare exist": ("is there anything {other} {that_linked}?",) * 4,
    "fronted exist": ("there is a {anchor}; (are there any {heads}|is there a {head}) {how} it?",),
    "or": (f"{_COUNT} {{counted}} are (either |){{xs}} or {{ys}}?",),
    "query": (
        "what (is the {a} of|{a} is) the {x}?",
        "what (is the {a} of|{a} is) the {x}?",
        "the {x} (is|has) what {a}?",
        "there is {a_x}; what (is its {a}|{a} is it)?",
    ),
    "query size": ("how (big|large) is the {x}?", "there is {a_x}; how (big|large) is it?"),
    "query material": (
        "what (material |)is the {x} made of?",
        "the {x} is made of what (material|)?",
        "there is {a_x}; what is it made of?",
    ),
    "equal": (
        "(do the {x} and the {y} have|are the {x} and the {y} {made}) the same {a}?",
        "(does the {x} have|is the {x} {made}) the same {a} as the {y}?",
        "is the {a} of the {x} the same as (that of |||)the {y}?",
        "there is {a_x}; (does it have|is it {made}) the same {a} as the {y}?",
        "there is {a_x}; is its {a} the same as the {y}?",
    ),
    "equal_integer": (
        "are there (an equal|the same) number of {xs} and {ys}?",
        "is the number of {xs} (the same as|the same as|equal to) the number of {ys}?",
    ),
    "greater_than": (
        "are there more {xs} than {ys}?",
        "is the number of {xs} (greater|greater|larger) than the number of {ys}?",
    ),
    "less_than": (
        "are there (fewer|fewer|less) {xs} than {ys}?",
        "is the number of {xs} (less|less|smaller) than the number of {ys}?",
    ),
}


def clevr_varied(depth: int, rng: random.Random, world: World) -> Template:
    if (own := own_templates(world)) and rng.random() < _OWN_SHARE:
        return rng.choice(own)
    return clevr(depth, rng, world, _variously)


def _variously(asked: Asked, rng: random.Random) -> str:
    first, *others = asked.phrases
    frames = [*_FRAMES[asked.kind], *_FRAMES.get(f"{asked.kind} {asked.attribute}", ())]
    frames += _FRAMES.get(f"{'linked' if first.links else 'unlinked'} {asked.kind}", ())
    frames += _FRAMES.get(f"bare {asked.kind}", ()) if first.is_bare else ()
    slots = {"a": spaced(asked.attribute), "made": _made(asked.attribute)}
    slots |= {"x": _words(first, False), "xs": _words(first, True), "a_x": _indefinite(first)}
    slots |= {"head": _head(first, False), "heads": _head(first, True)}
    slots["are_linked"] = _predicate(first.links, True)
    slots["that_linked"] = _clause(first.links, False)
    slots["other"] = "else" if any(link.shared for link in first.links) else ""
    if others:
        slots |= {"y": _words(others[0], False), "ys": _words(others[0], True)}
        slots["counted"] = _head(others[1], True) if others[1:] else "(things|objects)"
    if len(first.links) == 1 and (link := first.links[0]).relation:
        frames += _FRAMES.get(f"fronted {asked.kind}", ())
        slots |= {"anchor": _words(link.anchor, False), "how": link.relation}
    text = rng.choice(frames).format(**slots)
    while _CHOICE.search(text):
        text = _CHOICE.sub(lambda match: rng.choice(match[1].split("|")), text)
    return text[0].upper() + text[1:]


def _made(attribute: str | None) -> str:
    return "(made of|made of|)" if attribute == "material" else ""


def _head(phrase: Phrase, plural: bool) -> str:
    other = "(other |)" if any(link.shared for link in phrase.links) else ""
    return f"{other}{phrase.noun}{'s' if plural else ''}"


def _words(phrase: Phrase, plural: bool) -> str:
    return f"{_head(phrase, plural)} {_clause(phrase.links, plural)}"


def _indefinite(phrase: Phrase) -> str:
    article = "(a|another|another|any other)" if any(x.shared for x in phrase.links) else "a"
    return f"{article} {phrase.noun} {_clause(phrase.links, False)}"


def _clause(links: tuple[Link, ...], plural: bool) -> str:
    """What follows a noun."""
    if len(links) != 1:
        return f"that {_predicate(links, plural)}" if links else ""
    (link,), be = links, "are" if plural else "is"
    if link.relation:
        return f"(that {be} |){_place(link)}"
    has = "have" if plural else "has"
    return f"(that {be} {_made(link.shared)}|that {has}|of) {_place(link)}"


def _predicate(links: tuple[Link, ...], plural: bool) -> str:
    be = "are" if plural else "is"
    if len(links) == 1 and (link := links[0]).shared:
        verb = f"({be} {_made(link.shared)}|{be} {_made(link.shared)}|have|{be} there of)"
        return f"{verb} {_place(link)}"
    return f"{be} {'(both |)' if len(links) > 1 else ''}{' and '.join(map(_place, links))}"


def _place(link: Link) -> str:
    how = link.relation or f"the same {spaced(link.shared or '')} as"
    return f"{how} the {_words(link.anchor, False)}"
