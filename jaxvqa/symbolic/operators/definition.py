"""What an operator is, and the types of the values that operators pass on."""

import dataclasses
from collections.abc import Callable, Collection
from typing import Any

# Each attribute's name is a type too. An object is a selection of one, unless `every` or `some`
# made it. A value is a word of any attribute, or of none.
SET, OBJECT, INTEGER, BOOLEAN, VALUE = TYPES = ("set", "object", "integer", "boolean", "value")


@dataclasses.dataclass(frozen=True)
class Operator:
    """One step of a program: `apply(scene, *inputs, *values)` computes its output.

    Inputs come from other operators. Values are written in brackets: `filter_color[red]`.

    Attributes:
        inputs, output: types. "set" and "object" are of the scene's objects; "integer", "boolean",
            "value" and an attribute's name can be answers; any other name is a type of your own.
        values: what may stand in the brackets.
        is_open: whether any phrase may stand there. A parser then copies it from the question.
        variadic: whether it takes any number of values, and not exactly one.
        mutates: whether its first input is the scene, and its output the scene from then on.
        commutes: whether its two inputs may be swapped; or, if it is unary, it and another such.
        repaints: whether it is a change that gives the objects of its second input its value,
            or else the values that describe its third.
        rewinds: whether it speaks of the scene as it was before any change.
        everyday: whether it is for people's questions. A chart parser has those only on request.
        says: how a trace words its output. {0} and {1} are its inputs, and {value} its value.
        overloads: the operator whose name files may use for this one, given inputs of its types.
        absent: what a template says in place of a value that a description leaves out.
    """

    inputs: tuple[str, ...]
    output: str
    apply: Callable[..., Any]
    values: Collection[str] = ()
    variadic: bool = False
    mutates: bool = False
    commutes: bool = False
    repaints: bool = False
    everyday: bool = False
    says: str = ""
    overloads: str = ""
    absent: str = ""
    rewinds: bool = False
    is_open: bool = False
