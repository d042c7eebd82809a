"""What the operators of place and size compute."""

import math
import operator
from collections.abc import Callable
from statistics import fmean

from jaxvqa.symbolic.errors import InapplicableProgram, MissingFact
from jaxvqa.symbolic.operators import geometry
from jaxvqa.symbolic.operators.geometry import Place, places
from jaxvqa.symbolic.operators.ranked_sets import AnyOf, Description, best, linked, tested
from jaxvqa.symbolic.operators.sets import Selection, indices, mask_of
from jaxvqa.symbolic.scenes import DIRECTIONS, Scene

SIDES = tuple(DIRECTIONS)
EXTREMES = (*SIDES, "large", "small", "middle", "alone")
NEXT_TO = 1.2  # the widest gap between neighbours
HIDDEN = 0.15  # the least share of its width that is hidden, for an object to count as such
BETWEEN = 0.15  # the greatest share by which an object between two lengthens the way

Measure = Callable[[Place, Place], float]


def _between_objects(scene: Scene, measure: Measure) -> Callable[[int, int], float]:
    where: list[Place] = []  # filled on first use, since `relate` needs them only to rank

    def between(other: int, own: int) -> float:
        where[:] = where or places(scene)
        return measure(where[other], where[own])

    return between


def _table(scene: Scene, relation: str) -> tuple[tuple[int, ...], ...]:
    if (table := scene.relationships) is None:
        raise MissingFact("the scene has neither 'relationships' nor '3d_coords'")
    if relation not in table:
        raise MissingFact(f"the scene's 'relationships' lack {relation!r}")
    return table[relation]


def relate(scene: Scene, item: Selection, relation: str) -> Selection:
    table = _table(scene, relation)
    cost = _between_objects(scene, lambda other, own: geometry.detour(relation, other, own))
    return linked(item, lambda own: mask_of(table[own]), cost if relation in DIRECTIONS else None)


def converse(scene: Scene, item: Selection, relation: str) -> Selection:
    """The objects to which `item` stands in the relation."""
    table = _table(scene, relation)
    return linked(item, lambda own: mask_of(i for i, row in enumerate(table) if own in row))


def _within(measure: Measure, limit: float) -> Callable[[Scene, Selection], Selection]:
    """The link to the objects whose measure is below a limit."""

    def apply(scene: Scene, item: Selection) -> Selection:
        cost, others = _between_objects(scene, measure), range(len(scene.objects))
        return linked(
            item, lambda own: mask_of(i for i in others if cost(i, own) < limit), cost, vague=True
        )

    return apply


def _least(measure: Measure) -> Callable[[Scene, Selection], Selection]:
    """The link to the one object whose measure is least."""

    def apply(scene: Scene, item: Selection) -> Selection:
        others = Description.of(_within(measure, math.inf)(scene, item))
        return best(scene, others, others.hints[0])

    return apply


next_to = _within(geometry.gap, NEXT_TO)
hidden_by = _within(lambda other, own: -geometry.covered(other, own), -HIDDEN)
hiding = _within(lambda other, own: -geometry.covered(own, other), -HIDDEN)
nearest_to = _least(geometry.gap)
farthest_from = _least(lambda other, own: -geometry.gap(other, own))


def hidden(scene: Scene, objects: Selection) -> Selection:
    anything = AnyOf(objects.present, objects.changes, objects.present)
    covered = Description.of(hidden_by(scene, anything))
    return tested(scene, objects, lambda *_: covered.members, *covered.hints)


def adjacent(scene: Scene, objects: Selection) -> Selection:
    """Those that are next to another of them."""

    def least_gap(own: Description, index: int) -> float:
        return _least_gap(scene, index, own.pool)

    def test(_: Scene, own: Description) -> int:
        return mask_of(i for i in indices(own.pool) if least_gap(own, i) < NEXT_TO)

    return tested(scene, objects, test, least_gap)


def _least_gap(scene: Scene, index: int, among: int) -> float:
    where = places(scene)
    gaps = (geometry.gap(where[index], where[other]) for other in indices(among & ~(1 << index)))
    return min(gaps, default=math.inf)


def between(scene: Scene, ends: Selection) -> Selection:
    """The objects on the way between some two of these."""
    if ends.count() < 2:
        raise InapplicableProgram(f"expected two such objects, found {ends.count()}")
    where, others = places(scene), ends.among(~ends.members)
    own = [where[index] for index in indices(ends.members)]
    costs = {index: geometry.off_the_way(where[index], own) for index in indices(others.members)}
    on_the_way = mask_of(index for index, cost in costs.items() if cost < BETWEEN)
    return tested(scene, others, lambda *_: on_the_way, lambda _, index: costs[index])


def on_side(scene: Scene, objects: Selection, side: str) -> Selection:
    """Those in that half of the picture."""
    far = [geometry.toward(side, place) for place in places(scene)]
    half = mask_of(index for index, amount in enumerate(far) if amount > 0)
    return tested(scene, objects, lambda *_: half, lambda _, index: -far[index])


def extreme(scene: Scene, objects: Selection, way: str) -> Selection:
    def cost(own: Description, index: int) -> float:
        if way in ("large", "small"):
            # Sizes come first, and within one, how large an object looks.
            item = scene.objects[index]
            looks = 3 * places(scene)[index].radius if item.position else 0
            return (-1 if way == "large" else 1) * (100 * _size_rank(scene, index) + looks)
        if way == "alone":
            return -_least_gap(scene, index, own.present)
        if way == "middle":
            return _off_centre(scene, index, own.present)
        return -geometry.toward(way, places(scene)[index])

    return best(scene, objects, cost)


def _off_centre(scene: Scene, index: int, among: int) -> float:
    where = places(scene)
    group, own = [where[other] for other in indices(among)], where[index]
    x, y = fmean(place.x for place in group), fmean(place.y for place in group)
    return math.hypot(own.x - x, own.y - y)


def larger_than(scene: Scene, item: Selection) -> Selection:
    return linked(item, lambda own: _by_size(scene, own, operator.gt))


def smaller_than(scene: Scene, item: Selection) -> Selection:
    return linked(item, lambda own: _by_size(scene, own, operator.lt))


def _by_size(scene: Scene, own: int, compare: Callable[[int, int], bool]) -> int:
    rank, sizes = _size_rank(scene, own), enumerate(scene.world.value_terms["size"])
    return sum(scene.objects_with.get(term, 0) for other, term in sizes if compare(other, rank))


def _size_rank(scene: Scene, index: int) -> int:
    if (size := scene.objects[index].size) not in (sizes := scene.world.attributes.get("size", ())):
        raise MissingFact(f"object {index} has no size")
    return sizes.index(size)
