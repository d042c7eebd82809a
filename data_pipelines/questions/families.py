"""The built-in families of questions. Each builds templates, for any number of hops."""

import dataclasses
import functools
import random
from collections.abc import Callable, Sequence

from data_pipelines.questions.clevr_family import clevr
from data_pipelines.questions.templates import Template
from jaxvqa.symbolic.programs import Node
from jaxvqa.symbolic.world import NUMBER_WORDS, SYNONYMS

_TYPES = {"Z": "size", "C": "color", "M": "material", "S": "shape", "N": "number", "R": "relation"}
_OPERATOR = {"remove": "subtraction_set", "add": "add_objects", "subtract": "subtract_objects"}
# CLEVR-Math writes "Add 1 cubes"; people write "Add one cube".
_SENTENCES = {
    "add": ["Add {n} {x}s.", "Add {n} {x}."],
    "subtract": ["Subtract {n} {x}s.", "Remove {n} {x}s.", "Remove {n} {x}."],
    "remove": ["Subtract all {x}s.", "Remove all [the] {x}s.", "Remove every {x}."],
}
_ENDINGS = ("are left", "exist", "are there", "remain")
_EVERYDAY_SYNONYMS = SYNONYMS | {str(n): (str(n), NUMBER_WORDS[n]) for n in range(11)}


def _names(hop: int) -> tuple[str, ...]:
    return tuple(f"<{letter}{hop}>" for letter in "ZCMS")


def _phrase(hop: int, order: str = "ZMCS") -> str:
    return " ".join(f"<{letter}{hop}>" for letter in order) + "s"


def _template(name: str, texts: Sequence[str], nodes: Sequence[Node]) -> Template:
    parameters = {value: _TYPES[value[1]] for node in nodes for value in node.values}
    return Template(name, tuple(texts), tuple(nodes), parameters)


def _chain(operations: Sequence[str], counted: int | None = None) -> list[Node]:
    """Hops 1, 2, ... and then a count of everything, or of what phrase `counted` describes."""
    nodes = [Node("scene")]
    for hop, operation in enumerate(operations, start=1):
        held = len(nodes) - 1
        number = () if operation == "remove" else (f"<N{hop}>",)
        nodes += [
            Node("filter", (held,), _names(hop)),
            Node(_OPERATOR[operation], (held, held + 1), number),
        ]
    if counted is not None:
        nodes.append(Node("filter", (len(nodes) - 1,), _names(counted)))
    return [*nodes, Node("count", (len(nodes) - 1,))]


@functools.cache
def _removal(hops: int) -> Template:
    """Figure 2 of the paper, with both of its wordings."""
    clauses = [f"all {_phrase(hop)}" for hop in range(1, hops + 1)]
    texts = [
        f"Remove {joiner.join(clauses)}. How many objects are left?"
        for joiner in (", and remove ", ". Remove ")
    ]
    return _template(f"{hops}-hop removal", texts, _chain(["remove"] * hops))


@functools.cache
def _question_first(hops: int) -> Template:
    clauses = " and ".join(f"all {_phrase(hop)}" for hop in range(1, hops + 1))
    texts = [f"How many objects are left after removing {clauses}?"]
    return _template(f"{hops}-hop question-first", texts, _chain(["remove"] * hops))


def _mixed(hops: int, rng: random.Random) -> Template:
    operations = rng.choices(list(_OPERATOR), k=hops)
    counted = rng.choice([None, 0])
    sentences = [
        f"{operation.title()} {'all' if operation == 'remove' else f'<N{hop}>'} {_phrase(hop)}."
        for hop, operation in enumerate(operations, start=1)
    ]
    sentences.append(f"How many {'objects' if counted is None else _phrase(0)} are left?")
    return _template(f"{hops}-hop mixed", [" ".join(sentences)], _chain(operations, counted))


def _relational(hops: int, rng: random.Random) -> Template:
    """One removal is of things to some side of an object, and each other is with even chances."""
    nodes, sentences, certain = [Node("scene")], [], rng.randint(1, hops)
    for hop in range(1, hops + 1):
        held, anchor = len(nodes) - 1, hops + hop
        if hop == certain or rng.random() < 0.5:
            nodes.append(Node("filter_unique", (held,), _names(anchor)))
            nodes.append(Node("relate_filter", (held + 1,), (f"<R{hop}>", *_names(hop))))
            where = f" [that are] <R{hop}> the {_phrase(anchor)[:-1]}"
        else:
            nodes.append(Node("filter", (held,), _names(hop)))
            where = ""
        nodes.append(Node("subtraction_set", (held, len(nodes) - 1)))
        sentences.append(f"Remove all {_phrase(hop)}{where}.")
    text = " ".join([*sentences, "How many objects are left?"])
    return _template(f"{hops}-hop relational", [text], [*nodes, Node("count", (len(nodes) - 1,))])


def _clevr_math(hops: int, rng: random.Random) -> Template:
    """Every wording of CLEVR-Math and of the paper, and some of those that people type."""
    style, order = rng.random(), rng.choice(["ZCMS", "ZMCS"])
    if style < 0.2:
        return rng.choice([_removal, _question_first])(hops)
    if style < 0.3 and hops == 1:
        phrase = _phrase(1, order)
        texts = [
            f"How many {phrase} must be subtracted to get <N1> {phrase}?",
            f"Subtract all {phrase}. How many were subtracted if there are <N1> {phrase} left?",
        ]
        nodes = [Node("scene"), Node("filter", (0,), _names(1)), Node("count", (1,))]
        nodes += [Node("choose", (1,), ("<N1>",)), Node("subtraction", (2, 3))]
        return _template("CLEVR-Math excess", texts, nodes)
    operations = rng.choices(list(_OPERATOR), k=hops)
    sentences = [
        rng.choice(_SENTENCES[operation]).format(n=f"<N{hop}>", x=_phrase(hop, order)[:-1])
        for hop, operation in enumerate(operations, start=1)
    ]
    counted = rng.choice([None, None, 0, hops])
    subject = rng.choice(["objects", "things"]) if counted is None else _phrase(counted, order)
    sentences.append(f"How many {subject} {rng.choice(_ENDINGS)}?")
    template = _template("CLEVR-Math", [" ".join(sentences)], _chain(operations, counted))
    return dataclasses.replace(template, synonyms=_EVERYDAY_SYNONYMS)


FAMILIES: dict[str, Callable[[int, random.Random], Template]] = {
    "removal": lambda hops, _: _removal(hops),
    "question_first": lambda hops, _: _question_first(hops),
    "mixed": _mixed,
    "clevr_math": _clevr_math,
    "relational": _relational,
    "clevr": clevr,
}
