"""Every operator of CLEVR and CLEVR-Math, in one table."""

import dataclasses
import operator
from collections.abc import Callable, Collection
from typing import Any

from jaxvqa.symbolic.attributes import ATTRIBUTE_OF, ATTRIBUTES, RELATIONS
from jaxvqa.symbolic.failures import InapplicableProgram
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.selections import Selection

# The types of values. Each attribute's name is a type too. An object is a selection of one.
SET, OBJECT, INTEGER, BOOLEAN = "set", "object", "integer", "boolean"
MAX_NUMBER = 999
NUMBERS = frozenset(map(str, range(MAX_NUMBER + 1)))


@dataclasses.dataclass(frozen=True)
class Operator:
    """`apply(scene, *inputs, *values)` computes the output.

    Inputs come from other operators. Values are written in brackets: `filter_color[red]`.
    """

    inputs: tuple[str, ...]
    output: str
    apply: Callable[..., Any]
    values: Collection[str] = ()  # what may stand in the brackets
    variadic: bool = False  # takes any number of values, not exactly one
    mutates: bool = False  # its first input is the scene, and its output the scene from then on
    commutes: bool = False  # its two inputs may be swapped; or, if unary, it and another such


def _scene(scene: Scene) -> Selection:
    return Selection.everything((1 << len(scene.objects)) - 1)


def _unique(scene: Scene, objects: Selection) -> Selection:
    one = objects.among(objects.members)
    if one.count() != 1:
        raise InapplicableProgram(f"expected one such object, found {one.count()}")
    return one


def _index(item: Selection) -> int:
    return item.members.bit_length() - 1


def _relate(scene: Scene, item: Selection, relation: str) -> Selection:
    if scene.relationships is None:
        raise InapplicableProgram("the scene has neither 'relationships' nor '3d_coords'")
    return item.among(sum(1 << i for i in set(scene.relationships[relation][_index(item)])))


def _remove(scene: Scene, objects: Selection, *values: str) -> Selection:
    matching = objects
    for value in values:
        matching = matching.having(scene, value)
    return objects.without(matching)


def _attribute_operators(attribute: str) -> dict[str, Operator]:
    def query(scene: Scene, item: Selection) -> str:
        return getattr(scene.objects[_index(item)], attribute)

    def same(scene: Scene, item: Selection) -> Selection:
        return item.among(scene.objects_with[query(scene, item)] & ~item.members)

    def having(scene: Scene, objects: Selection, value: str) -> Selection:
        return objects.having(scene, value)

    return {
        f"filter_{attribute}": Operator((SET,), SET, having, ATTRIBUTES[attribute], commutes=True),
        f"query_{attribute}": Operator((OBJECT,), attribute, query),
        f"same_{attribute}": Operator((OBJECT,), SET, same),
        f"equal_{attribute}": _binary(attribute, BOOLEAN, operator.eq, commutes=True),
    }


def _binary(
    operand: str, output: str, function: Callable[[Any, Any], Any], commutes: bool = False
) -> Operator:
    return Operator((operand, operand), output, lambda _, a, b: function(a, b), commutes=commutes)


OPERATORS: dict[str, Operator] = {
    "scene": Operator((), SET, _scene),
    **{name: op for a in ATTRIBUTES for name, op in _attribute_operators(a).items()},
    "unique": Operator((SET,), OBJECT, _unique),
    "relate": Operator((OBJECT,), SET, _relate, RELATIONS),
    "union": _binary(SET, SET, Selection.union, commutes=True),
    "intersect": _binary(SET, SET, Selection.intersection, commutes=True),
    "count": Operator((SET,), INTEGER, lambda _, objects: objects.count()),
    "exist": Operator((SET,), BOOLEAN, lambda _, objects: objects.exists()),
    "equal_integer": _binary(INTEGER, BOOLEAN, operator.eq, commutes=True),
    "less_than": _binary(INTEGER, BOOLEAN, operator.lt),
    "greater_than": _binary(INTEGER, BOOLEAN, operator.gt),
    "addition": _binary(INTEGER, INTEGER, operator.add, commutes=True),
    "subtraction": _binary(INTEGER, INTEGER, operator.sub),
    # The generator draws the number from the size of the set; in a program it is a constant.
    "choose": Operator((SET,), INTEGER, lambda _, objects, number: int(number), NUMBERS),
    "subtraction_set": Operator((SET, SET), SET, lambda _, a, b: a.without(b), mutates=True),
    "remove": Operator((SET,), SET, _remove, ATTRIBUTE_OF, variadic=True, mutates=True),
    "add_objects": Operator(
        (SET, SET), SET, lambda _, a, b, n: a.plus(int(n), b), NUMBERS, mutates=True
    ),
    "subtract_objects": Operator(
        (SET, SET), SET, lambda scene, a, b, n: a.minus(int(n), b, scene), NUMBERS, mutates=True
    ),
}
