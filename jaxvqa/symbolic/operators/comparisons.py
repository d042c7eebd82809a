"""What the operators that compare objects' attributes compute.

`by[color]` says in what respect the objects of a description are compared. With no respect, all
attributes count.
"""

from collections.abc import Callable, Iterable

from jaxvqa.symbolic.errors import InapplicableProgram
from jaxvqa.symbolic.operators.ranked_sets import AnyOf, Description, pick, tested
from jaxvqa.symbolic.operators.sets import Selection, indices
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World, value_of


def _telling(world: World) -> list[str]:
    """The order in which attributes name a thing: the noun first, and its size last."""
    return sorted(world.attributes, key=lambda name: (name != world.noun, name == "size"))


def classes(scene: Scene, objects: int, respects: Iterable[str]) -> list[int]:
    """The objects, in sets that are alike."""
    found: dict[tuple[str | None, ...], int] = {}
    for index in indices(objects):
        key = tuple(scene.objects[index][name] for name in respects or scene.world.attributes)
        found[key] = found.get(key, 0) | 1 << index
    return list(found.values())


def _value(scene: Scene, index: int, attribute: str) -> str:
    if (value := scene.objects[index][attribute]) is None:
        raise InapplicableProgram(f"the {scene.names[index]} has no {attribute}")
    return value


def _term(scene: Scene, index: int, attribute: str) -> str:
    return scene.world.terms[attribute][_value(scene, index, attribute)]


def commonest_value(scene: Scene, objects: int, attribute: str) -> str:
    """Of values that tie, the first object's."""
    if not objects:
        raise InapplicableProgram("there is no such object")
    if objects.bit_count() > 1:
        objects = max(classes(scene, objects, [attribute]), key=int.bit_count)
    return _value(scene, objects.bit_length() - 1, attribute)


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
        ways = [own.respects] if own.respects else [frozenset([a]) for a in _telling(scene.world)]
        splits = [alike for way in ways if singles(alike := classes(scene, own.pool, way))]
        return singles(min(splits, key=lambda s: (singles(s).bit_count(), len(s)), default=[]))

    return tested(scene, objects, test)


def _compared(scene: Scene, item: Selection, wanted: bool) -> Selection:
    """The objects that agree with one of `item` in every respect, or in none."""

    def test(scene: Scene, own: Description) -> int:
        found = 0
        for index in indices(item.members):
            others = item.among(~(1 << index))
            for name in own.respects or scene.world.attributes:
                others = others.having(scene, _term(scene, index, name), wanted)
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
        found |= scene.objects_with[_term(scene, index, attribute)] & ~(1 << index)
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
    own, telling = Description.of(objects), _telling(scene.world)
    for attribute in telling:
        if attribute in own.respects:
            return commonest_value(scene, own.members, attribute)
    if not own.members:
        raise InapplicableProgram("there is no such object")
    said = objects.kinds.shared() if objects.kinds else []
    terms = dict(
        zip(scene.world.attributes, scene.kinds[own.members.bit_length() - 1], strict=True)
    )
    for term in filter(None, map(terms.get, telling)):
        if not (term in said or own.members & ~scene.objects_with[term]):
            return value_of(term)
    raise InapplicableProgram("they have nothing else in common")


def missing(scene: Scene, objects: Selection) -> str:
    own = Description.of(objects)
    for attribute in _telling(scene.world):
        terms = scene.world.value_terms[attribute]
        absent = [term for term in terms if not own.members & scene.objects_with.get(term, 0)]
        if absent and attribute in (own.respects or [attribute]):
            return value_of(absent[0])
    raise InapplicableProgram("no such value is missing")


def more_of(scene: Scene, first: Selection, second: Selection) -> str:
    return _choice(scene.world, first, second, first.count() - second.count())


def fewer_of(scene: Scene, first: Selection, second: Selection) -> str:
    return _choice(scene.world, first, second, second.count() - first.count())


def more_among(scene: Scene, first: Selection, second: Selection, among: Selection) -> str:
    counts = [each.intersection(among).count() for each in (first, second)]
    return _choice(scene.world, first, second, counts[0] - counts[1])


def which_of(scene: Scene, item: Selection, first: Selection, second: Selection) -> str:
    """The object's own value of the attribute in which two descriptions differ."""
    term, _ = _contrast(scene.world, first, second)
    return commonest_value(scene, item.members, scene.world.attribute_of[term])


def option(scene: Scene, objects: Selection) -> str:
    """The word for whichever of the two options holds the object that the description picks."""
    if not (offered := Description.of(objects).options):
        raise InapplicableProgram("no options are offered")
    (first, second), chosen = offered, pick(scene, objects).members
    lead = bool(chosen & first.members) - bool(chosen & second.members)
    return _choice(scene.world, first, second, lead)


def _choice(world: World, first: Selection, second: Selection, lead: int) -> str:
    if not lead:
        return "neither"
    term, has_it = _contrast(world, *((first, second) if lead > 0 else (second, first)))
    return value_of(term) if has_it else f"not {value_of(term)}"


def _contrast(world: World, chosen: Selection, other: Selection) -> tuple[str, bool]:
    """The term that sets one description off from another, and whether it is the first's."""
    attribute_of, telling = world.attribute_of, _telling(world)
    own, others = (
        sorted(kinds.shared() if kinds else [], key=lambda term: telling.index(attribute_of[term]))
        for kinds in (chosen.kinds, other.kinds)
    )
    opposed = {attribute_of[term] for term in others}
    terms = sorted(
        (t for t in own if t not in others), key=lambda t: attribute_of[t] not in opposed
    )
    found = [*((t, True) for t in terms), *((t, False) for t in others if t not in own)]
    if not found:
        raise InapplicableProgram("no attribute tells the two choices apart")
    return found[0]
