"""Fits a world's own operators, which work on plain values, into the executor.

To them a set is a frozenset of places in `scene.objects`, and an object is one such place. In an
open world a description seldom fits just one, so there an object is the frozenset of candidates.
"""

import dataclasses
import numbers
from collections.abc import Collection
from typing import Any

from jaxvqa.errors import InputError, did_you_mean
from jaxvqa.symbolic.errors import InapplicableProgram, ProgramError
from jaxvqa.symbolic.operators.definition import BOOLEAN, INTEGER, OBJECT, SET, VALUE, Operator
from jaxvqa.symbolic.operators.ranked_sets import some
from jaxvqa.symbolic.operators.sets import Selection, indices, mask_of
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World


def adapted(name: str, operator: Operator, world: World) -> Operator:
    words = {world.type_of(a): values for a, values in world.attributes.items()}
    made = {SET, OBJECT, INTEGER, BOOLEAN, VALUE, *words}
    made |= {each.output for each in world.operators.values()}
    for wanted in operator.inputs:
        if wanted not in made:
            hint = did_you_mean(wanted, made)
            raise InputError(f"the operator {name} takes {wanted!r}, which no operator gives{hint}")

    takes, (gives,) = (
        [SET if each == OBJECT and world.is_open else each for each in types]
        for types in (operator.inputs, [operator.output])
    )

    def apply(scene: Scene, *arguments: Any) -> Any:
        inputs, values = arguments[: len(operator.inputs)], arguments[len(operator.inputs) :]
        try:
            result = operator.apply(scene, *map(_plain, takes, inputs), *values)
        except InputError:
            raise
        except Exception as error:  # the user's own code
            raise InputError(
                f"the operator {name} failed on scene {scene.image_index}: "
                f"{type(error).__name__}: {error}. Where it has no answer, it should raise "
                f"jaxvqa.{ProgramError.__name__}"
            ) from error
        if not _is_a(gives, result, len(scene.objects), words.get(operator.output)):
            raise InputError(f"the operator {name} gave {result!r}, which is no {operator.output}")
        if operator.output not in (SET, OBJECT):
            return int(result) if operator.output == INTEGER else result
        everything = Selection.everything((1 << len(scene.objects)) - 1)
        state = next((each for each in inputs if isinstance(each, Selection)), everything)
        chosen = state.among(mask_of(map(int, result if gives == SET else [result])))
        if operator.output == OBJECT and not chosen.members:
            raise InapplicableProgram("that object has been removed")
        if gives != operator.output:
            return some(scene, chosen)
        return Selection.everything(chosen.members) if operator.mutates else chosen

    return dataclasses.replace(operator, apply=apply)


def _plain(wanted: str, value: Any) -> Any:
    if wanted not in (SET, OBJECT):
        return value
    members = frozenset(indices(value.definite()))
    if wanted == OBJECT and len(members) != 1:
        raise InapplicableProgram(f"expected one such object, found {len(members)}")
    return members if wanted == SET else min(members)


def _is_a(wanted: str, value: Any, objects: int, words: Collection[str] | None) -> bool:
    if wanted == SET:
        is_collection = isinstance(value, Collection)
        return is_collection and all(_is_a(OBJECT, each, objects, None) for each in value)
    if wanted in (OBJECT, INTEGER):
        is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        return is_whole and (wanted == INTEGER or 0 <= value < objects)
    if wanted in (BOOLEAN, VALUE):
        return isinstance(value, bool if wanted == BOOLEAN else str)
    return words is None or value in words
