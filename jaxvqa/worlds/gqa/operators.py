"""GQA's own operators. Their values are phrases, in the question's own words."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from jaxvqa.symbolic.errors import InapplicableProgram
from jaxvqa.symbolic.operators.definition import BOOLEAN, OBJECT, SET, VALUE, Operator
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.worlds.gqa import words
from jaxvqa.worlds.gqa.graphs import Graph, Pairs, extent, graph_of
from jaxvqa.worlds.gqa.likeness import FITS

SHARED = ("scene", "union", "exist", "count", "belongs", "both", "either", "no_question")
OPTION = "option"  # the type of one of the answers that a question offers
Objects = frozenset[int]


def _narrowed(fits: Callable[[Graph, str], Sequence[float]]) -> Callable[..., Objects]:
    def apply(scene: Scene, objects: Objects, said: str) -> Objects:
        fit = fits(graph_of(scene), said)
        return frozenset(index for index in objects if fit[index] >= FITS)

    return apply


def _unique(_: Scene, objects: Objects) -> Objects:
    if not objects:
        raise InapplicableProgram("there is no such object")
    return objects


def _subjects(pairs: Pairs, objects: Objects) -> Objects:
    return frozenset(i for (i, j), fit in pairs.items() if j in objects and fit >= FITS)


def _relate(scene: Scene, item: Objects, said: str) -> Objects:
    return _subjects(graph_of(scene).related(said), item)


def _converse(scene: Scene, item: Objects, said: str) -> Objects:
    pairs = graph_of(scene).related(said)
    return _subjects({(j, i): fit for (i, j), fit in pairs.items()}, item)


def _same(scene: Scene, item: Objects, attribute: str) -> Objects:
    return _subjects(graph_of(scene).alike(attribute), item)


def _voted(scene: Scene, item: Objects, values: Sequence[Mapping[str, float]]) -> str:
    """The value that fits most of the candidates. The largest of them breaks a tie."""
    votes: Counter[str] = Counter()
    for index in sorted(item):
        weight = 1 + extent(graph_of(scene).boxes[index], "area") / 100
        votes.update({value: fit * weight for value, fit in values[index].items() if fit >= FITS})
    if not votes:
        raise InapplicableProgram("the scene graph does not say")
    return votes.most_common(1)[0][0]


def _query(scene: Scene, item: Objects, attribute: str) -> str:
    values = (graph := graph_of(scene)).values(attribute)
    wholes = frozenset(index for index in item if graph.is_whole[index] and values[index])
    return _voted(scene, wholes or item, values)


def _which(scene: Scene, item: Objects, *options: str) -> str:
    graph = graph_of(scene)
    fits = [map(max, graph.named(each), graph.having(each)) for each in options]
    return _voted(
        scene, item, [dict(zip(options, f, strict=True)) for f in zip(*fits, strict=True)]
    )


def _first(holding: Iterable[str]) -> str:
    if (found := next(iter(holding), None)) is None:
        raise InapplicableProgram("the scene graph does not say")
    return found


def _which_relation(scene: Scene, item: Objects, first: str, second: str, other: Objects) -> str:
    return _first(each for each in (first, second) if item & _relate(scene, other, each))


def _equal(scene: Scene, first: Objects, second: Objects, attribute: str) -> bool:
    return bool(first & _same(scene, second, attribute))


def _common(scene: Scene, first: Objects, second: Objects) -> str:
    return _first(each for each in words.COMMON if _equal(scene, first, second, each))


def _uniform(scene: Scene, objects: Objects, attribute: str) -> bool:
    alike = graph_of(scene).alike(attribute)
    return all((i, j) in alike for i in _unique(scene, objects) for j in objects if i != j)


def _compare(scene: Scene, first: Objects, second: Objects, comparative: str) -> str:
    pairs = graph_of(scene).exceeding(comparative)
    winners = first & _subjects(pairs, second) | second & _subjects(pairs, first)
    return _query(scene, winners, "name")


def _negated(test: Callable[..., bool]) -> Callable[..., bool]:
    return lambda *arguments: not test(*arguments)


_open = functools.partial(Operator, is_open=True)
_filter = functools.partial(_open, (SET,), SET, commutes=True)
_link = functools.partial(_open, (OBJECT,), SET)
_of_two = functools.partial(_open, (OBJECT, OBJECT), commutes=True)

OPERATORS = {
    "filter_name": _filter(_narrowed(Graph.named)),
    "filter_attr": _filter(_narrowed(Graph.having)),
    "filter_not": _filter(_narrowed(Graph.lacking), says="not {value}"),
    "unique": Operator((SET,), OBJECT, _unique, says="the"),
    "relate": _link(_relate, says="{value} {0}"),
    "converse": _link(_converse, says="that {0} is {value}"),
    "same": _link(_same, says="of the same {value} as {0}"),
    "both_belong": Operator(
        (OBJECT, OBJECT, SET), BOOLEAN, lambda _, a, b, c: bool(a & c and b & c)
    ),
    "equal": _of_two(BOOLEAN, _equal),
    "differ": _of_two(BOOLEAN, _negated(_equal)),
    "uniform": _open((SET,), BOOLEAN, _uniform),
    "varied": _open((SET,), BOOLEAN, _negated(_uniform)),
    "query": _open((OBJECT,), VALUE, _query),
    "option": _open((), OPTION, lambda _, said: said),
    "which": Operator((OBJECT, OPTION, OPTION), VALUE, _which),
    "which_relation": Operator((OBJECT, OPTION, OPTION, OBJECT), VALUE, _which_relation),
    "common": Operator((OBJECT, OBJECT), VALUE, _common, commutes=True),
    "compare": _of_two(VALUE, _compare),
}
