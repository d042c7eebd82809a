"""Templates for CLEVR's five types of question, with links nested to any depth.

A link leads from one object to others: "left of the cube", or "the same color as the cube".
"""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from data_pipelines.questions.constraints import Constraint
from data_pipelines.questions.templates import RELATION, Template
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.programs import Node
from jaxvqa.symbolic.world import World

_WORDINGS = 6  # of each template
_BARE = 0.25  # the share of counts and searches by links alone, in other wordings than the plain
_SHARES = ("the same {} as", "of the same {} as", "identical in {} to")
_FRAMES = {
    "count": ("How many {0} are there?", "How many {0} can you see?", "What is the number of {0}?"),
    "or": ("How many things are either {0} or {1}?",),
    "exist": ("Are there any {0}?", "Can you see any {0}?", "Does the picture show any {0}?"),
    "query": ("What is the {a} of {0}?", "Which {a} does {0} have?", "Find {0}. What is its {a}?"),
    "equal": (
        "Do {0} and {1} have the same {a}?",
        "Does {0} have the same {a} as {1}?",
        "Does the {a} of {0} match that of {1}?",
    ),
    "equal_integer": (
        "Is the number of {0} equal to the number of {1}?",
        "Are there equally many {0} and {1}?",
    ),
    "greater_than": ("Are there more {0} than {1}?", "Does the picture show more {0} than {1}?"),
    "less_than": ("Are there fewer {0} than {1}?", "Does the picture show fewer {0} than {1}?"),
}


class Link(NamedTuple):
    place: int  # of the node that gives it
    anchor: "Phrase"
    shared: str | None = None  # an attribute
    relation: str | None = None  # or else the parameter of a relation


class Phrase(NamedTuple):
    place: int
    noun: str  # its parameters
    is_plural: bool
    links: tuple[Link, ...] = ()
    is_bare: bool = False  # whether it names no attribute, as "anything else" does


class Asked(NamedTuple):
    """A question before it is worded."""

    kind: str  # a key of `_FRAMES`
    attribute: str
    phrases: Sequence[Phrase]  # for "or", a third may describe what is counted


Wording = Callable[[Asked, random.Random], str]


class _Builder:
    def __init__(self, rng: random.Random, world: World) -> None:
        self.rng, self.world, self.nodes = rng, world, [Node("scene")]
        self.parameters: dict[str, str] = {}
        self.constraints: list[Constraint] = []

    def node(self, operator: str, *inputs: int, values: tuple[str, ...] = ()) -> int:
        self.nodes.append(Node(operator, inputs, values))
        return len(self.nodes) - 1

    def link(self, depth: int, hidden: set[str]) -> Link:
        """What follows "is". An attribute that it shares joins those which must not be named."""
        shared, free = None, [each for each in self.world.attributes if each not in hidden]
        if (self.rng.random() < 0.4 and free) or not self.world.relations:
            shared = self.rng.choice(free or list(self.world.attributes))
            hidden.add(shared)
        anchor = self.described("filter_unique", depth - 1, {shared} if shared else set())
        if shared:
            return Link(self.node(f"same_{shared}", anchor.place), anchor, shared)
        self.parameters[relation := f"<R{len(self.nodes)}>"] = RELATION
        return Link(self.node("relate", anchor.place, values=(relation,)), anchor, None, relation)

    def described(
        self, operator: str, depth: int, hidden: set[str], both: bool = False, source: int = 0
    ) -> Phrase:
        """A noun phrase with links nested so deep; with `both`, a second link beside the first."""
        links = [self.link(depth, hidden)] if depth else []
        if both:
            links.append(self.link(1, hidden))
            self.constraints.append(Constraint("OUT_NEQ", tuple(x.anchor.place for x in links)))
        places = [link.place for link in links] or [source]
        source = self.node("intersect", *places) if both else places[0]
        names = {
            f"<A{at}_{len(self.nodes)}>": kind for at, kind in enumerate(self.world.attributes)
        }
        self.parameters |= names
        self.constraints += [
            Constraint("NULL", (n,)) for n, kind in names.items() if kind in hidden
        ]
        place = self.node(operator, source, values=tuple(names))
        return Phrase(place, " ".join(names), operator != "filter_unique", tuple(links))


def _plainly(asked: Asked, rng: random.Random) -> str:
    frame = rng.choice(_FRAMES[asked.kind])
    article = "the " if asked.kind in ("query", "equal") else ""
    phrases = (article + _words(phrase, rng) for phrase in asked.phrases)
    return frame.format(*phrases, a=spaced(asked.attribute))


def _words(phrase: Phrase, rng: random.Random) -> str:
    noun, that = (f"{phrase.noun}s", "that are") if phrase.is_plural else (phrase.noun, "that is")
    if not (links := phrase.links):
        return noun
    if phrase.is_plural and (links[0].shared or links[-1].shared):
        noun = f"other {noun}"
    if len(links) == 2:
        that += " both"
    elif links[0].relation:
        that = f"[{that}]"
    return f"{noun} {that} {' and '.join([_link_words(link, rng) for link in links])}"


def _link_words(link: Link, rng: random.Random) -> str:
    how = link.relation or rng.choice(_SHARES).format(spaced(link.shared or ""))
    return f"{how} the {_words(link.anchor, rng)}"


def clevr(depth: int, rng: random.Random, world: World, wording: Wording = _plainly) -> Template:
    """The five types are equally likely. One phrase nests `depth` links, any other up to 1."""
    build, attribute = _Builder(rng, world), rng.choice(list(world.attributes))
    kind = rng.choice(["count", "exist", "query", "equal", "compare"])
    # Deep questions have one chain of links only, which keeps them short enough to read.
    depths = rng.sample([depth, rng.randint(0, 1) if 0 < depth < 3 else 0], 2)
    joiner = rng.choice(["", "", "or" if kind == "count" else "", "and" if 0 < depth < 3 else ""])
    if kind == "compare":
        kind, joiner = rng.choice(["equal_integer", "greater_than", "less_than"]), ""
        phrases = [build.described("filter", each, set()) for each in depths]
        build.node(kind, *(build.node("count", phrase.place) for phrase in phrases))
    elif kind == "equal":
        phrases, joiner = [build.described("filter_unique", d, {attribute}) for d in depths], ""
        queries = (build.node(f"query_{attribute}", phrase.place) for phrase in phrases)
        build.node(f"equal_{attribute}", *queries)
    elif kind == "query":
        phrases = [build.described("filter_unique", depth, {attribute}, joiner == "and")]
        build.node(f"query_{attribute}", phrases[0].place)
    elif joiner == "or":
        phrases = [build.described("filter", each, set()) for each in depths]
        either = build.node("union", *(phrase.place for phrase in phrases))
        if wording is not _plainly and rng.random() < 0.5:
            unnamed = world.attributes.keys() - {attribute}
            phrases.append(build.described("filter", 0, unnamed, source=either))
        build.node("count", len(build.nodes) - 1)
    else:
        phrases = [build.described(f"filter_{kind}", depth, set(), joiner == "and")]
        if wording is not _plainly and depth and rng.random() < _BARE:
            build.constraints += [Constraint("NULL", (name,)) for name in phrases[0].noun.split()]
            phrases = [phrases[0]._replace(is_bare=True)]
    if len(phrases) > 1:
        build.constraints.append(Constraint("OUT_NEQ", (phrases[0].place, phrases[1].place)))
    asked = Asked("or" if joiner == "or" else kind, attribute, phrases)
    texts = tuple(wording(asked, rng) for _ in range(_WORDINGS))
    name = f"{kind}_{attribute}" if kind in ("query", "equal") else kind
    parts = texts, tuple(build.nodes), build.parameters, tuple(build.constraints), world
    return Template(f"{name} {joiner}".strip() + f", depth {depth}", *parts)
