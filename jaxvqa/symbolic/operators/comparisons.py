"""What the operators that compare objects' attributes compute.

`by[color]` says in what respect the objects of a description are compared. With no respect, all
four attributes count.
"""

from collections.abc import Callable, Iterable

from jaxvqa.symbolic.errors import InapplicableProgram
from jaxvqa.symbolic.operators.ranked_sets import AnyOf, Description, tested
from jaxvqa.symbolic.operators.sets import Selection, indices
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import ATTRIBUTE_OF, ATTRIBUTES, KINDS_WITH

_TELLING = ("shape", "color", "material", "size")  # the order in which attributes name a thing


def classes(scene: Scene, objects: int, respects: Iterable[str]) -> list[int]:
    """The objects, in sets that are alike."""
    found: dict[tuple[str, ...], int] = {}
    for index in indices(objects):
        key = tuple(getattr(scene.objects[index], name) for name in respects or ATTRIBUTES)
        found[key] = found.get(key, 0) | 1 << index
    return list(found.values())


def commonest_value(scene: Scene, objects: int, attribute: str) -> str:
    """Of values that tie, the first object's."""
    if not objects:
        raise InapplicableProgram("there is no such object")
    most = max(classes(scene, objects, [attribute]), key=int.bit_count)
    return getattr(scene.objects[most.bit_length() - 1], attribute)


def by(scene: Scene, objects: Selection, attribute: str) -> Selection:
    own = Description.of(objects)
    return own.refined(scene, respects=own.respects | {attribute})


def _by_class_size(
    scene: Scene, objects: Selection, keeps: Callable[[int, list[int]], bool]
) -> Selection:
    def test(scene: Scene, own: Description) -> int:
        alike = classes(scene, own.pool, own.respects)
        sizes = [each.bit_count() for each in alike]
        return sum(each for each in alike if keeps(each.bit_count(), sizes))

    return tested(scene, objects, test)


def paired(scene: Scene, objects: Selection) -> Selection:
    return _by_class_size(scene, objects, lambda size, _: size > 1)


def commonest(scene: Scene, objects: Selection) -> Selection:
    return _by_class_size(scene, objects, lambda size, sizes: size == max(sizes))


def rarest(scene: Scene, objects: Selection) -> Selection:
    return _by_class_size(scene, objects, lambda size, sizes: size == min(sizes))


def occurring(scene: Scene, objects: Selection, times: str) -> Selection:
    return _by_class_size(scene, objects, lambda size, _: size == int(times))


def one_each(scene: Scene, objects: Selection) -> Selection:
    def test(scene: Scene, own: Description) -> int:
        return sum(each & -each for each in classes(scene, own.pool, own.respects))

    return tested(scene, objects, test)


def odd(scene: Scene, objects: Selection) -> Selection:
    """Those like no other. With no respect: by the attribute in which the rest agree most."""

    def singles(alike: list[int]) -> int:
        return sum(each for each in alike if each.bit_count() == 1)

    def test(scene: Scene, own: Description) -> int:
        ways = [own.respects] if own.respects else [frozenset([name]) for name in _TELLING]
        splits = [alike for way in ways if singles(alike := classes(scene, own.pool, way))]
        return singles(min(splits, key=lambda s: (singles(s).bit_count(), len(s)), default=[]))

    return tested(scene, objects, test)


def _compared(scene: Scene, item: Selection, wanted: bool) -> Selection:
    """The objects that agree with one of `item` in every respect, or in none."""

    def test(scene: Scene, own: Description) -> int:
        found = 0
        for index in indices(item.members):
            others = item.among(~(1 << index))
            for name in own.respects or ATTRIBUTES:
                others = others.having(scene, getattr(scene.objects[index], name), wanted)
            found |= others.members
        return found

    return tested(scene, item.among(-1 if isinstance(item, AnyOf) else ~item.members), test)


def matching(scene: Scene, item: Selection) -> Selection:
    return _compared(scene, item, wanted=True)


def differing(scene: Scene, item: Selection) -> Selection:
    return _compared(scene, item, wanted=False)


def same(scene: Scene, item: Selection, attribute: str) -> Selection:
    """The other objects with the value of one of `item`."""
    found = 0
    for index in indices(item.members):
        found |= scene.objects_with[getattr(scene.objects[index], attribute)] & ~(1 << index)
    return item.among(found if isinstance(item, AnyOf) else found & ~item.members)


def _classes_of(scene: Scene, objects: Selection) -> list[int]:
    own = Description.of(objects)
    return classes(scene, own.members, own.respects)


def distinct(scene: Scene, objects: Selection) -> int:
    return len(_classes_of(scene, objects))


def pairs(scene: Scene, objects: Selection) -> int:
    return sum(each.bit_count() // 2 for each in _classes_of(scene, objects))


def alike(scene: Scene, objects: Selection) -> bool:
    _expect_several(objects)
    return distinct(scene, objects) == 1


def unlike(scene: Scene, objects: Selection) -> bool:
    _expect_several(objects)
    return distinct(scene, objects) == objects.count()


def _expect_several(objects: Selection) -> None:
    if objects.count() < 2:
        raise InapplicableProgram(f"expected several such objects, found {objects.count()}")


def name(scene: Scene, objects: Selection) -> str:
    """Their commonest value in their respect; or, with none, a value that they all have."""
    own = Description.of(objects)
    for attribute in _TELLING:
        if attribute in own.respects:
            return commonest_value(scene, own.members, attribute)
    for attribute in _TELLING:
        value = commonest_value(scene, own.members, attribute)
        said = objects.kinds and not objects.kinds & ~KINDS_WITH[value]
        if not (said or own.members & ~scene.objects_with[value]):
            return value
    raise InapplicableProgram("they have nothing else in common")


def missing(scene: Scene, objects: Selection) -> str:
    own = Description.of(objects)
    for attribute in _TELLING:
        absent = [v for v in ATTRIBUTES[attribute] if not own.members & scene.objects_with[v]]
        if absent and attribute in (own.respects or _TELLING):
            return absent[0]
    raise InapplicableProgram("no such value is missing")


def more_of(_: Scene, first: Selection, second: Selection) -> str:
    return _choice(first, second, first.count() - second.count())


def fewer_of(_: Scene, first: Selection, second: Selection) -> str:
    return _choice(first, second, second.count() - first.count())


def more_among(_: Scene, first: Selection, second: Selection, among: Selection) -> str:
    counts = [each.intersection(among).count() for each in (first, second)]
    return _choice(first, second, counts[0] - counts[1])


def which_of(scene: Scene, item: Selection, first: Selection, second: Selection) -> str:
    """The object's own value of the attribute in which two descriptions differ."""
    value = _contrast(first, second).removeprefix("not ")
    return commonest_value(scene, item.members, ATTRIBUTE_OF[value])


def _choice(first: Selection, second: Selection, lead: int) -> str:
    return _contrast(first, second) if lead > 0 else _contrast(second, first) if lead else "neither"


def _contrast(chosen: Selection, other: Selection) -> str:
    """The value that sets one description off from another."""
    own, others = (
        [v for a in _TELLING for v in ATTRIBUTES[a] if kinds and not kinds & ~KINDS_WITH[v]]
        for kinds in (chosen.kinds, other.kinds)
    )
    opposed = {ATTRIBUTE_OF[value] for value in others}
    values = sorted(
        (v for v in own if v not in others), key=lambda v: ATTRIBUTE_OF[v] not in opposed
    )
    values += [f"not {value}" for value in others if value not in own]
    if not values:
        raise InapplicableProgram("no attribute tells the two choices apart")
    return values[0]
