"""The constraints of CLEVR's template language."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from jaxvqa.symbolic import executor
from jaxvqa.symbolic.operators.sets import Selection
from jaxvqa.symbolic.world import World

# The number of arguments that each constraint takes.
CONSTRAINTS = {"NULL": 1} | dict.fromkeys(
    ("NEQ", "TYPE_NEQ", "CONST_TYPE_NEQ", "OUT_NEQ", "CONST_NEQ", "CONST_LEQ", "CONST_GT"), 2
)


@dataclasses.dataclass(frozen=True)
class Constraint:
    type: str
    arguments: tuple[Any, ...]

    def __str__(self) -> str:
        return f"the constraint {self.type}({', '.join(map(str, self.arguments))})"


def holds(
    constraint: Constraint, bindings: Mapping[str, str], outputs: list[Any], world: World
) -> bool:
    """A constraint on a parameter or node that does not exist has no effect, as in CLEVR-Math."""

    def output(index: Any) -> Any:
        if not isinstance(index, int) or not 0 <= index < len(outputs):
            return None
        value = outputs[index]
        return (value.members, value.changes) if isinstance(value, Selection) else value

    def size(index: Any) -> Any:
        return outputs[index].count() if isinstance(output(index), tuple) else output(index)

    first, second = constraint.arguments[0], constraint.arguments[-1]
    match constraint.type:
        case "NEQ" if first in bindings and second in bindings:
            return bindings[first] != bindings[second]
        case "TYPE_NEQ" if first in bindings and second in bindings:
            # An absent value covers every other, so "things" does not differ from "cubes".
            return len({bindings[first], bindings[second], ""}) == 3
        case "CONST_TYPE_NEQ" if first in bindings:
            return bindings[first] != str(second)
        case "OUT_NEQ" if output(first) is not None and output(second) is not None:
            return output(first) != output(second)
        case "CONST_NEQ" if output(first) is not None:
            return len({str(executor.as_answer(each, world)) for each in (size(first), second)}) > 1
        case "CONST_LEQ" if isinstance(size(first), int):
            return size(first) <= second
        case "CONST_GT" if isinstance(size(first), int):  # despite its name, "at least"
            return size(first) >= second
    return True
