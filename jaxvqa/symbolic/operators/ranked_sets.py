"""Sets as people describe them: with an order, and open to further words.

"The leftmost red cube" and "the red cube on the far left" are one description. So a superlative
does not pick from the set that it is given. It is noted, and the members are worked out anew
whenever a filter narrows the pool. That is why all the parts of a description commute.
"""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from jaxvqa.symbolic.errors import InapplicableProgram
from jaxvqa.symbolic.operators.sets import Selection, indices, mask_of
from jaxvqa.symbolic.scenes import Scene

Test = Callable[[Scene, "Description"], int]  # the objects that pass
Cost = Callable[["Description", int], float]  # of one object; the lowest comes first


@dataclasses.dataclass(slots=True)
class Description(Selection):
    pool: int = 0  # the objects that its filters allow
    tests: tuple[Test, ...] = ()  # those of the pool that pass them all are the members,
    ranks: tuple[int, int] | None = None  # or, in order of cost, only this slice of those
    costs: tuple[Cost, ...] = ()  # from superlatives
    hints: tuple[Cost, ...] = ()  # from relations: they only order what the costs leave equal
    respects: frozenset[str] = frozenset()  # the attributes by which objects are compared
    options: tuple[Selection, ...] = ()  # that a question offers, as in "the ball or the cube"

    @staticmethod
    def of(objects: Selection) -> "Description":
        if isinstance(objects, Description):
            return objects
        members = objects.definite()
        return Description(objects.present, objects.changes, members, None, members)

    def having(self, scene: Scene, term: str, wanted: bool = True) -> "Description":
        matching = scene.objects_with.get(term, 0)
        return self.refined(scene, pool=self.pool & (matching if wanted else ~matching))

    def refined(self, scene: Scene, **fields: Any) -> "Description":
        new = dataclasses.replace(self, **fields)
        members = new.pool
        for test in new.tests:
            members &= test(scene, new)
        if new.ranks:
            members = mask_of(new.in_order(members)[slice(*new.ranks)])
        new.members = members
        return new

    def in_order(self, objects: int) -> list[int]:
        def key(index: int) -> tuple[float, ...]:
            return tuple(sum(f(self, index) for f in each) for each in (self.costs, self.hints))

        return sorted(indices(objects), key=key)

    @property
    def is_ordered(self) -> bool:
        return bool(self.costs or self.hints)


@dataclasses.dataclass(slots=True)
class AnyOf(Selection):
    """Objects of which any one will do, as in "behind a cube". Others stand for all of theirs."""


def tested(scene: Scene, objects: Selection, test: Test, *hints: Cost) -> Description:
    own = Description.of(objects)
    return own.refined(scene, tests=(*own.tests, test), hints=(*own.hints, *hints))


def best(scene: Scene, objects: Selection, cost: Cost) -> Description:
    own = Description.of(objects)
    return own.refined(scene, costs=(*own.costs, cost), ranks=own.ranks or (0, 1))


def nth(scene: Scene, objects: Selection, number: str) -> Description:
    return Description.of(objects).refined(scene, ranks=(int(number) - 1, int(number)))


def top(scene: Scene, objects: Selection, number: str) -> Description:
    return Description.of(objects).refined(scene, ranks=(0, int(number)))


def intersect(_: Scene, first: Selection, second: Selection) -> Selection:
    """It keeps the order of both sets, and their near misses."""
    both = first.intersection(second)
    if not (isinstance(first, Description) or isinstance(second, Description)):
        return both
    pool, hints, offered = both.present, list[Cost](), tuple[Selection, ...]()
    for each in map(Description.of, (first, second)):
        pool &= each.members if each.ranks else each.pool
        hints, offered = [*hints, *each.hints], offered or each.options
    tests = (lambda *_: both.members,)
    kept: dict[str, Any] = {"hints": tuple(hints), "options": offered}
    return Description(both.present, (), both.members, None, pool, tests, **kept)


def options(_: Scene, first: Selection, second: Selection) -> Description:
    return dataclasses.replace(Description.of(first.union(second)), options=(first, second))


def linked(
    item: Selection,
    related: Callable[[int], int],
    cost: Callable[[int, int], float] | None = None,
    vague: bool = False,
) -> Selection:
    """The objects that are `related` to all of `item`, or to any if it is an `AnyOf`.

    `cost(other, own)` orders them. If the relation is `vague`, the rest are its near misses.
    """
    own, to_any = list(indices(item.members)), isinstance(item, AnyOf)
    some, each = 0, item.among(item.present).members
    for index in own:
        others = related(index) & item.present & ~(1 << index)
        some, each = some | others, each & others
    members = some if to_any else each
    if cost is None:
        return item.among(members)

    def hint(_: Description, other: int) -> float:
        costs = [cost(other, index) for index in own if index != other] or [float("inf")]
        return min(costs) if to_any else sum(costs) / len(costs)

    pool = (item.present & ~item.members | members) if vague else some
    tests = (lambda *_: members,)
    return Description(item.present, (), members, None, pool, tests, hints=(hint,))


def pick(scene: Scene, objects: Selection) -> Selection:
    """The object that is most likely meant: the first in order, or else the most typical."""
    own = Description.of(objects)
    if not (candidates := own.members or (own.pool if own.is_ordered else 0)):
        raise InapplicableProgram("there is no such object")
    order = own.in_order(candidates)
    if not own.is_ordered:
        order.sort(key=lambda index: -_typicality(scene, scene.kinds[index], candidates))
    return Selection(own.present, own.changes, 1 << order[0], None)


def _typicality(scene: Scene, kind: Iterable[str], among: int) -> int:
    return sum((scene.objects_with[term] & among).bit_count() for term in kind if term)


def every(_: Scene, objects: Selection) -> Selection:
    if not (members := objects.definite()):
        raise InapplicableProgram("there is no such object")
    return Selection(objects.present, objects.changes, members, None)


def some(_: Scene, objects: Selection) -> Selection:
    return AnyOf(objects.present, objects.changes, objects.definite(), None)
