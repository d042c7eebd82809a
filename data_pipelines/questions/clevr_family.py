"""Templates for CLEVR's five types of question, with links nested to any depth.

A link leads from one object to others: "left of the cube", or "the same color as the cube".
"""

import random
from collections.abc import Callable

from data_pipelines.questions.templates import Constraint, Template
from jaxvqa.symbolic.programs import Node
from jaxvqa.symbolic.world import ATTRIBUTES

_LETTERS = dict(zip(ATTRIBUTES, "ZCMS", strict=True))
_WORDINGS = 6  # of each template
_SHARES = ("the same {} as", "of the same {} as", "identical in {} to")
_FRAMES = {
    "count": ("How many {0} are there?", "How many {0} can you see?", "What is the number of {0}?"),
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

Words = Callable[[], str]  # words a phrase anew at each call
Phrase = tuple[int, Words]  # the node that gives it, and its words


class _Builder:
    def __init__(self, rng: random.Random) -> None:
        self.rng, self.nodes = rng, [Node("scene")]
        self.parameters: dict[str, str] = {}
        self.constraints: list[Constraint] = []

    def node(self, operator: str, *inputs: int, values: tuple[str, ...] = ()) -> int:
        self.nodes.append(Node(operator, inputs, values))
        return len(self.nodes) - 1

    def link(self, depth: int, hidden: set[str]) -> Phrase:
        """What follows "is". An attribute that it shares joins those which must not be named."""
        shared = None
        if self.rng.random() < 0.4:
            shared = self.rng.choice([each for each in ATTRIBUTES if each not in hidden])
            hidden.add(shared)
        anchor, words = self.described("filter_unique", depth - 1, {shared} if shared else set())
        if shared:
            place = self.node(f"same_{shared}", anchor)
            return place, lambda: f"{self.rng.choice(_SHARES).format(shared)} the {words()}"
        self.parameters[relation := f"<R{len(self.nodes)}>"] = "relation"
        return self.node("relate", anchor, values=(relation,)), lambda: f"{relation} the {words()}"

    def described(self, operator: str, depth: int, hidden: set[str], both: bool = False) -> Phrase:
        """A noun phrase with links nested so deep; with `both`, a second link beside the first."""
        links = [self.link(depth, hidden)] if depth else []
        if both:
            links.append(self.link(1, hidden))
            first, second = (self.nodes[place].inputs[0] for place, _ in links)
            self.constraints.append(Constraint("OUT_NEQ", (first, second)))
        places = [place for place, _ in links] or [0]
        source = self.node("intersect", *places) if both else places[0]
        names = {f"<{letter}{len(self.nodes)}>": kind for kind, letter in _LETTERS.items()}
        self.parameters |= names
        self.constraints += [
            Constraint("NULL", (n,)) for n, kind in names.items() if kind in hidden
        ]
        plural = operator != "filter_unique"
        relates = [self.nodes[place].operator == "relate" for place, _ in links]
        noun = ("other " if plural and not all(relates) else "") + " ".join(names)
        noun, that = (noun + "s", "that are") if plural else (noun, "that is")
        if both:
            that += " both"
        elif relates == [True]:
            that = f"[{that}]"

        def words() -> str:
            return f"{noun} {that} {' and '.join(each() for _, each in links)}" if links else noun

        return self.node(operator, source, values=tuple(names)), words


def clevr(depth: int, rng: random.Random) -> Template:
    """The five types are equally likely. One phrase nests `depth` links, any other up to 1."""
    build, attribute = _Builder(rng), rng.choice(list(ATTRIBUTES))
    kind = rng.choice(["count", "exist", "query", "equal", "compare"])
    # Deep questions have one chain of links only, which keeps them short enough to read.
    depths = rng.sample([depth, rng.randint(0, 1) if 0 < depth < 3 else 0], 2)
    joiner = rng.choice(["", "", "or" if kind == "count" else "", "and" if 0 < depth < 3 else ""])
    if kind == "compare":
        kind, joiner = rng.choice(["equal_integer", "greater_than", "less_than"]), ""
        phrases = [build.described("filter", each, set()) for each in depths]
        build.node(kind, *(build.node("count", place) for place, _ in phrases))
    elif kind == "equal":
        phrases, joiner = [build.described("filter_unique", d, {attribute}) for d in depths], ""
        asked = (build.node(f"query_{attribute}", place) for place, _ in phrases)
        build.node(f"equal_{attribute}", *asked)
    elif kind == "query":
        phrases = [build.described("filter_unique", depth, {attribute}, joiner == "and")]
        build.node(f"query_{attribute}", phrases[0][0])
    elif joiner == "or":
        phrases = [build.described("filter", each, set()) for each in depths]
        build.node("count", build.node("union", *(place for place, _ in phrases)))
    else:
        phrases = [build.described(f"filter_{kind}", depth, set(), joiner == "and")]
    if len(phrases) == 2:
        build.constraints.append(Constraint("OUT_NEQ", tuple(place for place, _ in phrases)))
    frames = ("How many things are either {0} or {1}?",) if joiner == "or" else _FRAMES[kind]
    article = "the " if kind in ("query", "equal") else ""
    texts = (
        rng.choice(frames).format(*(article + words() for _, words in phrases), a=attribute)
        for _ in range(_WORDINGS)
    )
    name = " ".join(filter(None, [f"{kind}_{attribute}" if article else kind, joiner]))
    parts = tuple(texts), tuple(build.nodes), build.parameters, tuple(build.constraints)
    return Template(f"{name}, depth {depth}", *parts)
