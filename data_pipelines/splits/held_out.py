"""What a config holds out of training, and the test split that asks for it."""

import dataclasses
from typing import Any

from ml_collections import ConfigDict

from data_pipelines.scene_sampler import Combination
from data_pipelines.splits.split import Split
from jaxvqa.errors import InputError, check_choice, located
from jaxvqa.symbolic.analysis.patterns import description, parse_pattern
from jaxvqa.symbolic.world import ATTRIBUTE_OF, ATTRIBUTES


def held_out_of(data: ConfigDict) -> tuple[Any, ...]:
    """`data.held_out`, checked. A pattern that is just a description becomes a combination."""
    with located("data.held_out"):
        items = tuple(
            description(item) or item if isinstance(item, str) else item for item in data.held_out
        )
        for item in items:
            _check(item, data)
    words = [item for item in data.held_out if isinstance(item, str) and item in ATTRIBUTE_OF]
    if len({ATTRIBUTE_OF[word] for word in words}) > 1:
        together, either = " ".join(words), "|".join(words)
        raise InputError(f"data.held_out: write {together!r} for one thing, or {either!r} for each")
    return items


def _check(item: Any, data: ConfigDict) -> None:
    if isinstance(item, str):
        parse_pattern(item)
        if data.held_out_of != "questions":
            raise InputError(f"only a description can be held out of scenes, and not {item!r}")
        return
    if not isinstance(item, tuple) or not item:
        raise InputError('it is a tuple of patterns, like ("red cube", "union > same_*")')
    for value in item:
        check_choice("value", value, ATTRIBUTE_OF)
        if data.held_out_of == "questions" and ATTRIBUTE_OF[value] not in data.attributes:
            raise InputError(f"it names {value!r}, but data.attributes rules it out")
    kinds = {ATTRIBUTE_OF[value] for value in item}
    if len(kinds) < len(item):
        raise InputError(f"no object can be {' and '.join(item)}")
    if data.held_out_of == "palette" and kinds != {"color", "shape"}:
        raise InputError(f"a palette pairs a color with a shape, unlike {' '.join(item)!r}")


def held_out_test(test: Split, data: ConfigDict) -> Split:
    """The test split, restricted to the questions that training excludes."""
    sampler, rules = test.scenes.sampler, test.rules
    if sampler.even_shapes:
        sampler = dataclasses.replace(sampler, excluded=_other_palette(sampler.excluded))
    else:
        things = (*sampler.excluded, *(item for item in rules.excluded if isinstance(item, tuple)))
        sampler = dataclasses.replace(sampler, excluded=(), required=things)
    rules = dataclasses.replace(rules, excluded=(), required=rules.excluded)
    return dataclasses.replace(
        test,
        scenes=dataclasses.replace(test.scenes, sampler=sampler),
        rules=dataclasses.replace(rules, ordered=data.order_matters),
        templates=data.test_templates or test.templates,
        side="test" if test.side else "",
    )


def _other_palette(held_out: tuple[Combination, ...]) -> tuple[Combination, ...]:
    """What to exclude so that each shape that is named has only the colours that were held out."""
    named = [shape for shape in ATTRIBUTES["shape"] if any(shape in each for each in held_out)]
    pairs = ((color, shape) for shape in named for color in ATTRIBUTES["color"])
    return tuple(pair for pair in pairs if set(pair) not in map(set, held_out))
