"""Every operator of a world, in one table: CLEVR's, CLEVR-Math's, people's, and its own."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Collection, Mapping
from typing import Any

from jaxvqa.errors import check_choice
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.errors import InapplicableProgram
from jaxvqa.symbolic.operators import changes, comparisons, ranked_sets, spatial
from jaxvqa.symbolic.operators.definition import BOOLEAN, INTEGER, OBJECT, SET, VALUE, Operator
from jaxvqa.symbolic.operators.own import adapted
from jaxvqa.symbolic.operators.sets import Selection
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World

MAX_NUMBER = 999
NUMBERS = frozenset(map(str, range(MAX_NUMBER + 1)))
_RANKS = frozenset(map(str, range(1, 11)))


@functools.lru_cache(maxsize=32)
def operators_of(world: World) -> Mapping[str, Operator]:
    """A world's own operator replaces a built-in one of the same name."""
    everyday = {k: dataclasses.replace(row, everyday=True) for k, row in _everyday(world).items()}
    own = {name: adapted(name, row, world) for name, row in world.operators.items()}
    built_in = _clevr(world) | everyday
    if shared := world.shared_operators:
        for name in shared:
            check_choice("shared operator", name, built_in)
        built_in = {name: dataclasses.replace(built_in[name], everyday=False) for name in shared}
    elif not world.relations:
        del built_in["relate"], built_in["converse"]
    return built_in | own


@functools.lru_cache(maxsize=32)
def answer_types(world: World) -> frozenset[str]:
    """Those in which a program may end."""
    return frozenset([INTEGER, BOOLEAN, VALUE, *map(world.type_of, world.attributes)])


def _scene(scene: Scene) -> Selection:
    return Selection.everything((1 << len(scene.objects)) - 1)


def _unique(scene: Scene, objects: Selection) -> Selection:
    one = objects.among(objects.members)
    if one.count() != 1:
        raise InapplicableProgram(f"expected one such object, found {one.count()}")
    return one


def _remove(scene: Scene, objects: Selection, *terms: str) -> Selection:
    matching = objects
    for term in terms:
        matching = matching.having(scene, term)
    return objects.without(matching)


def _removed(scene: Scene, objects: Selection) -> Selection:
    gone = _scene(scene).members & ~objects.among(objects.present).members
    return Selection.everything(gone)


def _belongs(_: Scene, item: Selection, objects: Selection) -> bool:
    if isinstance(item, ranked_sets.AnyOf):
        return bool(item.members & objects.members)
    return not item.members & ~objects.members


def _includes(objects: Selection, some: Selection) -> bool:
    return some.exists() and not some.intersection(objects.others()).exists()


def _no_question(_: Scene) -> str:
    raise InapplicableProgram("this is not a question about the scene")


def _attribute_operators(world: World, attribute: str) -> dict[str, Operator]:
    terms, own_type = world.terms[attribute], world.type_of(attribute)

    def query(scene: Scene, item: Selection) -> str:
        return comparisons.commonest_value(scene, item.members, attribute)

    def having(scene: Scene, objects: Selection, value: str) -> Selection:
        return objects.having(scene, terms[value])

    same = functools.partial(comparisons.same, attribute=attribute)
    return {
        f"filter_{attribute}": Operator((SET,), SET, having, terms, commutes=True),
        f"query_{attribute}": Operator((OBJECT,), own_type, query),
        f"same_{attribute}": _link(same, f"of the same {spaced(attribute)} as {{0}}"),
        f"equal_{attribute}": _binary(own_type, BOOLEAN, operator.eq, commutes=True),
    }


def _binary(
    operand: str, output: str, function: Callable[[Any, Any], Any], commutes: bool = False
) -> Operator:
    return Operator((operand, operand), output, lambda _, a, b: function(a, b), commutes=commutes)


def _link(apply: Callable[..., Any], says: str, values: Collection[str] = ()) -> Operator:
    return Operator((OBJECT,), SET, apply, values, says=says)


def _narrows(apply: Callable[..., Any], says: str, values: Collection[str] = ()) -> Operator:
    return Operator((SET,), SET, apply, values, commutes=True, says=says)


def _change(apply: Callable[..., Any], says: str, values: Collection[str] = ()) -> Operator:
    return Operator((SET, SET), SET, apply, values, mutates=True, says=says)


def _change_by_two(apply: Callable[..., Any], says: str) -> Operator:
    return Operator((SET,) * 3, SET, apply, mutates=True, says=says)


def _of_three_numbers(function: Callable[[int, int, int], bool]) -> Operator:
    return Operator((INTEGER,) * 3, BOOLEAN, lambda _, a, b, c: function(a, b, c))


def _of_two_counts(function: Callable[[int, int, int], bool]) -> Operator:
    return Operator((INTEGER,) * 2, BOOLEAN, lambda _, a, b, n: function(a, b, int(n)), _RANKS)


def _against_number(compare: Callable[[int, int], bool]) -> Operator:
    return Operator((SET,), BOOLEAN, lambda _, a, n: compare(a.count(), int(n)), NUMBERS)


def _against_half(compare: Callable[[int, int], bool]) -> Operator:
    return _binary(SET, BOOLEAN, lambda a, b: compare(2 * a.intersection(b).count(), a.count()))


def _counts_among(compare: Callable[[int, int], bool]) -> Operator:
    """Two descriptions share a noun, which is the third input: "more red than blue cubes"."""
    return Operator(
        (SET,) * 3,
        BOOLEAN,
        lambda _, a, b, noun: compare(a.intersection(noun).count(), b.intersection(noun).count()),
    )


def _clevr(world: World) -> dict[str, Operator]:
    return {
        "scene": Operator((), SET, _scene),
        **{
            name: op
            for a in world.attributes
            for name, op in _attribute_operators(world, a).items()
        },
        "unique": Operator((SET,), OBJECT, _unique, says="the"),
        "relate": _link(spatial.relate, "{value} {0}", world.relations),
        "union": _binary(SET, SET, Selection.union, commutes=True),
        "intersect": Operator((SET, SET), SET, ranked_sets.intersect, commutes=True),
        "count": Operator((SET,), INTEGER, lambda _, objects: objects.count()),
        "exist": Operator((SET,), BOOLEAN, lambda _, objects: objects.exists()),
        "equal_integer": _binary(INTEGER, BOOLEAN, operator.eq, commutes=True),
        "less_than": _binary(INTEGER, BOOLEAN, operator.lt),
        "greater_than": _binary(INTEGER, BOOLEAN, operator.gt),
        "addition": _binary(INTEGER, INTEGER, operator.add, commutes=True),
        "subtraction": _binary(INTEGER, INTEGER, operator.sub),
        # The generator draws the number from the size of the set; in a program it is a constant.
        "choose": Operator((SET,), INTEGER, lambda _, objects, number: int(number), NUMBERS),
        "subtraction_set": _change(lambda _, a, b: a.without(b), "remove all {1}"),
        "remove": Operator((SET,), SET, _remove, world.attribute_of, variadic=True, mutates=True),
        "add_objects": _change(lambda s, a, b, n: a.plus(int(n), b, s), "add {value} {1}", NUMBERS),
        "subtract_objects": _change(
            lambda scene, a, b, n: a.minus(int(n), b, scene), "subtract {value} {1}", NUMBERS
        ),
    }


def _everyday(world: World) -> dict[str, Operator]:
    return {
        # The parts of a description.
        "filter_not": _narrows(
            lambda s, a, v: a.having(s, v, False), "not {value}", world.attribute_of
        ),
        "foreign": _narrows(
            lambda s, a: ranked_sets.Description.of(a).refined(s, pool=0), "of no known kind"
        ),
        "hidden": _narrows(spatial.hidden, "partly hidden"),
        "adjacent": _narrows(spatial.adjacent, "next to each other"),
        "on_side": _narrows(spatial.on_side, "in the {side} half", spatial.SIDES),
        "extreme": _narrows(spatial.extreme, "{most}", spatial.EXTREMES),
        "nth": _narrows(ranked_sets.nth, "number {value} in that order", _RANKS),
        "top": _narrows(ranked_sets.top, "among the first {value} in that order", _RANKS),
        "by": _narrows(comparisons.by, "compared by {value}", world.attributes),
        "paired": _narrows(comparisons.paired, "like another of them"),
        "odd": _narrows(comparisons.odd, "like no other of them"),
        "commonest": _narrows(comparisons.commonest, "of the commonest sort"),
        "rarest": _narrows(comparisons.rarest, "of the rarest sort"),
        "one_each": _narrows(comparisons.one_each, "one of each sort"),
        "occurring": _narrows(comparisons.occurring, "of a sort that has {value}", _RANKS),
        # From some objects to others.
        "others": Operator((SET,), SET, lambda _, a: a.others(), says="other than the {0}"),
        "between": Operator((SET,), SET, spatial.between, says="between the {0}"),
        "removed": Operator((SET,), SET, _removed, says="that were removed"),
        "initially": Operator(
            (SET,), SET, lambda scene, _: _scene(scene), says="at the start", rewinds=True
        ),
        "either_not_both": Operator(
            (SET, SET),
            SET,
            lambda _, a, b: a.union(b).intersection(a.intersection(b).others()),
            commutes=True,
            says="among the {0} or the {1}, but not both",
        ),
        "options": Operator((SET, SET), SET, ranked_sets.options, commutes=True),
        "converse": _link(spatial.converse, "that {0} is {value}", world.relations),
        "next_to": _link(spatial.next_to, "next to {0}"),
        "nearest_to": _link(spatial.nearest_to, "nearest to {0}"),
        "farthest_from": _link(spatial.farthest_from, "farthest from {0}"),
        "hidden_by": _link(spatial.hidden_by, "partly hidden by {0}"),
        "hiding": _link(spatial.hiding, "hiding {0}"),
        "larger_than": _link(spatial.larger_than, "larger than {0}"),
        "smaller_than": _link(spatial.smaller_than, "smaller than {0}"),
        "matching": _link(comparisons.matching, "like {0}"),
        "differing": _link(comparisons.differing, "unlike {0}"),
        # What is referred to.
        "pick": Operator((SET,), OBJECT, ranked_sets.pick, says="the likeliest"),
        "every": Operator((SET,), OBJECT, ranked_sets.every, says="every"),
        "some": Operator((SET,), OBJECT, ranked_sets.some, says="any"),
        # Yes or no.
        "belongs": Operator((OBJECT, SET), BOOLEAN, _belongs),
        "only": Operator((OBJECT, SET), BOOLEAN, lambda _, a, b: a.members == b.definite()),
        "mostly": _against_half(operator.gt),
        "half": _against_half(operator.eq),
        "alike": Operator((SET,), BOOLEAN, comparisons.alike),
        "unlike": Operator((SET,), BOOLEAN, comparisons.unlike),
        "exactly": _against_number(operator.eq),
        "at_least": _against_number(operator.ge),
        "at_most": _against_number(operator.le),
        "more_than": _against_number(operator.gt),
        "fewer_than": _against_number(operator.lt),
        "even_count": Operator((SET,), BOOLEAN, lambda _, a: a.count() % 2 == 0),
        "odd_count": Operator((SET,), BOOLEAN, lambda _, a: a.count() % 2 == 1),
        "greater_among": _counts_among(operator.gt),
        "less_among": _counts_among(operator.lt),
        "equal_among": _counts_among(operator.eq),
        "both_among": _counts_among(lambda a, b: min(a, b) > 0),
        "both": _binary(BOOLEAN, BOOLEAN, operator.and_, commutes=True),
        "either": _binary(BOOLEAN, BOOLEAN, operator.or_, commutes=True),
        "negate": Operator((BOOLEAN,), BOOLEAN, lambda _, a: not a),
        "nothing_but": Operator((SET,), BOOLEAN, lambda _, a: _includes(a, a.union(a.others()))),
        "includes": _binary(SET, BOOLEAN, _includes),
        "unequal_integer": _binary(INTEGER, BOOLEAN, operator.ne, commutes=True),
        "greater_or_equal": _binary(INTEGER, BOOLEAN, operator.ge),
        "less_or_equal": _binary(INTEGER, BOOLEAN, operator.le),
        "more_by": _of_two_counts(lambda a, b, n: a == b + n),
        "times_as_many": _of_two_counts(lambda a, b, n: a == b * n),
        "half_as_many": _binary(INTEGER, BOOLEAN, lambda a, b: 2 * a == b),
        "lies_between": _of_three_numbers(lambda count, low, high: low <= count <= high),
        "count_between": _of_three_numbers(lambda low, high, count: low <= count <= high),
        "count_either": _of_three_numbers(lambda one, other, count: count in (one, other)),
        # Numbers.
        "multiplication": _binary(INTEGER, INTEGER, operator.mul, commutes=True),
        "division": _binary(INTEGER, INTEGER, changes.quotient),
        "doubled": Operator((INTEGER,), INTEGER, lambda _, a: 2 * a),
        "halved": Operator((INTEGER,), INTEGER, lambda _, a: changes.quotient(a, 2)),
        "distinct": Operator((SET,), INTEGER, comparisons.distinct),
        "pairs": Operator((SET,), INTEGER, comparisons.pairs),
        "difference": _binary(INTEGER, INTEGER, lambda a, b: abs(a - b), commutes=True),
        # Values.
        "name": Operator((SET,), VALUE, comparisons.name),
        "missing": Operator((SET,), VALUE, comparisons.missing),
        "more_of": Operator((SET, SET), VALUE, comparisons.more_of, commutes=True),
        "fewer_of": Operator((SET, SET), VALUE, comparisons.fewer_of, commutes=True),
        "more_among": Operator((SET,) * 3, VALUE, comparisons.more_among),
        "which_of": Operator((OBJECT, SET, SET), VALUE, comparisons.which_of),
        "option": Operator((SET,), VALUE, comparisons.option),
        "no_question": Operator((), VALUE, _no_question),
        # Changes.
        "keep": _change(lambda _, a, b: a.keeping(b), "keep only the {1}"),
        "paint": dataclasses.replace(
            _change(lambda _, a, b, v: a.painting(b, v), "give all {1} the {attribute} {value}"),
            values=[term for terms in world.value_terms.values() for term in terms],
            repaints=True,
        ),
        "turn_into": dataclasses.replace(
            _change_by_two(changes.turn_into, "turn all {1} into {2}"), repaints=True
        ),
        "leave_alone": _change(lambda _, a, b: a, "leave the {1} as they are"),
        "remove_sparing": _change_by_two(changes.remove_sparing, "remove all {2} but the {1}"),
        "remove_all_but": _change(changes.remove_all_but, "remove all but {value} {1}", NUMBERS),
        "subtract_half": _change(changes.subtract_half, "subtract half of the {1}"),
        "add_for_each": _change_by_two(changes.add_for_each, "add as many {1} as there are {2}"),
        "double_up": _change(lambda s, a, b: changes.add_for_each(s, a, b, b), "double the {1}"),
        "put_back": _change(changes.put_back, "put back the {1}"),
    }
