"""The built-in families of questions. Each builds templates, for any number of hops."""

import dataclasses
import functools
import random
from collections.abc import Callable, Sequence

from data_pipelines.questions.clevr_family import clevr
from data_pipelines.questions.templates import NUMBER, RELATION, Template
from data_pipelines.questions.varied_wording import clevr_varied
from jaxvqa.errors import InputError
from jaxvqa.symbolic.clevr import looks_like_clevr
from jaxvqa.symbolic.programs import Node
from jaxvqa.symbolic.world import NUMBER_WORDS, World

_OPERATOR = {"remove": "subtraction_set", "add": "add_objects", "subtract": "subtract_objects"}
# CLEVR-Math writes "Add 1 cubes"; people write "Add one cube".
_SENTENCES = {
    "add": ["Add {n} {x}s.", "Add {n} {x}."],
    "subtract": ["Subtract {n} {x}s.", "Remove {n} {x}s.", "Remove {n} {x}."],
    "remove": ["Subtract all {x}s.", "Remove all [the] {x}s.", "Remove every {x}."],
}
_ENDINGS = ("are left", "exist", "are there", "remain")
_NUMBERS = {str(n): (str(n), NUMBER_WORDS[n]) for n in range(11)}


@functools.lru_cache(maxsize=1024)
def _names(hop: int, world: World) -> tuple[str, ...]:
    """A parameter for each attribute, which is known by its place."""
    return tuple(f"<A{place}_{hop}>" for place in range(len(world.attributes)))


def _phrase(hop: int, world: World, as_paper: bool = True) -> str:
    """The paper says CLEVR's material before its colour."""
    names = list(_names(hop, world))
    if as_paper and looks_like_clevr(world):
        names[1:3] = names[2], names[1]
    return " ".join(names) + "s"


def _template(name: str, texts: Sequence[str], nodes: Sequence[Node], world: World) -> Template:
    types = {"N": NUMBER, "R": RELATION}
    parameters = {v: types[v[1]] for node in nodes for v in node.values if v[1] in types}
    for node in nodes:
        if node.values and node.values[-1][1] not in types:
            parameters.update(
                zip(node.values[::-1], reversed(list(world.attributes)), strict=False)
            )
    return Template(name, tuple(texts), tuple(nodes), parameters, world=world)


def _chain(operations: Sequence[str], world: World, counted: int | None = None) -> list[Node]:
    """Hops 1, 2, ... and then a count of everything, or of what phrase `counted` describes."""
    nodes = [Node("scene")]
    for hop, operation in enumerate(operations, start=1):
        held = len(nodes) - 1
        number = () if operation == "remove" else (f"<N{hop}>",)
        nodes += [
            Node("filter", (held,), _names(hop, world)),
            Node(_OPERATOR[operation], (held, held + 1), number),
        ]
    if counted is not None:
        nodes.append(Node("filter", (len(nodes) - 1,), _names(counted, world)))
    return [*nodes, Node("count", (len(nodes) - 1,))]


@functools.lru_cache(maxsize=256)
def _removal(hops: int, world: World) -> Template:
    """Figure 2 of the paper, with both of its wordings."""
    clauses = [f"all {_phrase(hop, world)}" for hop in range(1, hops + 1)]
    texts = [
        f"Remove {joiner.join(clauses)}. How many objects are left?"
        for joiner in (", and remove ", ". Remove ")
    ]
    return _template(f"{hops}-hop removal", texts, _chain(["remove"] * hops, world), world)


@functools.lru_cache(maxsize=256)
def _question_first(hops: int, world: World) -> Template:
    clauses = " and ".join(f"all {_phrase(hop, world)}" for hop in range(1, hops + 1))
    texts = [f"How many objects are left after removing {clauses}?"]
    return _template(f"{hops}-hop question-first", texts, _chain(["remove"] * hops, world), world)


def _mixed(hops: int, rng: random.Random, world: World) -> Template:
    operations = rng.choices(list(_OPERATOR), k=hops)
    counted = rng.choice([None, 0])
    sentences = [
        f"{operation.title()} {'all' if operation == 'remove' else f'<N{hop}>'} "
        f"{_phrase(hop, world)}."
        for hop, operation in enumerate(operations, start=1)
    ]
    sentences.append(f"How many {'objects' if counted is None else _phrase(0, world)} are left?")
    return _template(
        f"{hops}-hop mixed", [" ".join(sentences)], _chain(operations, world, counted), world
    )


def _relational(hops: int, rng: random.Random, world: World) -> Template:
    """One removal is of things to some side of an object, and each other is with even chances."""
    if not world.relations:
        raise InputError(f"the relational family needs relations, and {world.name} has none")
    nodes, sentences, certain = [Node("scene")], [], rng.randint(1, hops)
    for hop in range(1, hops + 1):
        held, anchor = len(nodes) - 1, hops + hop
        if hop == certain or rng.random() < 0.5:
            nodes.append(Node("filter_unique", (held,), _names(anchor, world)))
            nodes.append(Node("relate_filter", (held + 1,), (f"<R{hop}>", *_names(hop, world))))
            where = f" [that are] <R{hop}> the {_phrase(anchor, world)[:-1]}"
        else:
            nodes.append(Node("filter", (held,), _names(hop, world)))
            where = ""
        nodes.append(Node("subtraction_set", (held, len(nodes) - 1)))
        sentences.append(f"Remove all {_phrase(hop, world)}{where}.")
    text = " ".join([*sentences, "How many objects are left?"])
    return _template(
        f"{hops}-hop relational", [text], [*nodes, Node("count", (len(nodes) - 1,))], world
    )


def _clevr_math(hops: int, rng: random.Random, world: World) -> Template:
    """Every wording of CLEVR-Math and of the paper, and some of those that people type."""
    style, as_paper = rng.random(), rng.choice([False, True])
    if style < 0.2:
        return rng.choice([_removal, _question_first])(hops, world)
    if style < 0.3 and hops == 1:
        phrase = _phrase(1, world, as_paper)
        texts = [
            f"How many {phrase} must be subtracted to get <N1> {phrase}?",
            f"Subtract all {phrase}. How many were subtracted if there are <N1> {phrase} left?",
        ]
        nodes = [Node("scene"), Node("filter", (0,), _names(1, world)), Node("count", (1,))]
        nodes += [Node("choose", (1,), ("<N1>",)), Node("subtraction", (2, 3))]
        return _template("CLEVR-Math excess", texts, nodes, world)
    operations = rng.choices(list(_OPERATOR), k=hops)
    sentences = [
        rng.choice(_SENTENCES[operation]).format(
            n=f"<N{hop}>", x=_phrase(hop, world, as_paper)[:-1]
        )
        for hop, operation in enumerate(operations, start=1)
    ]
    counted = rng.choice([None, None, 0, hops])
    subject = (
        rng.choice(["objects", "things"]) if counted is None else _phrase(counted, world, as_paper)
    )
    sentences.append(f"How many {subject} {rng.choice(_ENDINGS)}?")
    template = _template(
        "CLEVR-Math", [" ".join(sentences)], _chain(operations, world, counted), world
    )
    return dataclasses.replace(template, synonyms=_NUMBERS)


FAMILIES: dict[str, Callable[[int, random.Random, World], Template]] = {
    "removal": lambda hops, _, world: _removal(hops, world),
    "question_first": lambda hops, _, world: _question_first(hops, world),
    "mixed": _mixed,
    "clevr_math": _clevr_math,
    "relational": _relational,
    "clevr": clevr,
    "clevr_varied": clevr_varied,
}
NESTING = ("clevr", "clevr_varied")  # the families whose size is a depth, not a number of hops
