"""What a config holds out of training, and the test split that asks for it."""

import dataclasses
import itertools
from collections.abc import Collection
from typing import Any

from ml_collections import ConfigDict

from data_pipelines.scene_sampler import Combination
from data_pipelines.splits.split import Split
from jaxvqa.errors import InputError, check_choice, located
from jaxvqa.symbolic.analysis.patterns import description, descriptions_in, parse_pattern
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.world import World, value_of


def held_out_of(data: ConfigDict, attributes: Collection[str], world: World) -> tuple[Any, ...]:
    """`data.held_out`, checked. A pattern that is just a description becomes a combination."""
    with located("data.held_out"):
        items = tuple(_checked(item, data.held_out_of, attributes, world) for item in data.held_out)
    words = [item for item in data.held_out if isinstance(item, str) and item in world.attribute_of]
    if len({world.attribute_of[word] for word in words}) > 1:
        together, either = " ".join(words), "|".join(words)
        raise InputError(f"data.held_out: write {together!r} for one thing, or {either!r} for each")
    return items


def _checked(item: Any, of: str, attributes: Collection[str], world: World) -> Combination | str:
    if isinstance(item, str) and not description(item, world):
        parse_pattern(item, world)
        if of != "questions":
            raise InputError(f"only a description can be held out of scenes, and not {item!r}")
        return item
    if not isinstance(item, str | tuple) or not item:
        raise InputError('it is a tuple of patterns, like ("hop > hop", "union > same_*")')
    for value in () if isinstance(item, str) else item:
        check_choice("value", value, {*world.attribute_of, *map(value_of, world.attribute_of)})
    terms = description(item if isinstance(item, str) else " ".join(item), world) or ()
    kinds = {world.attribute_of[term] for term in terms}
    for term in terms:
        if of == "questions" and world.attribute_of[term] not in attributes:
            raise InputError(f"it names {term!r}, but data.attributes rules it out")
    if len(kinds) < len(terms):
        raise InputError(f"no object can be {' and '.join(terms)}")
    if of == "palette" and (len(kinds) != 2 or world.noun not in kinds):
        raise InputError(f"a palette pairs a color with a {world.noun}, unlike {' '.join(terms)!r}")
    return terms


def held_out_test(test: Split, data: ConfigDict) -> Split:
    """The test split, restricted to the questions that training excludes."""
    sampler, rules = test.scenes.sampler, test.rules
    if sampler.even_shapes:
        sampler = dataclasses.replace(
            sampler, excluded=_other_palette(sampler.excluded, sampler.world)
        )
    else:
        # CLEVR has so few values that a pattern's are in most scenes anyway.
        items = [each for each in rules.excluded if type(each) is tuple or test.world is not CLEVR]
        things = (*sampler.excluded, *descriptions_in(items, test.world))
        sampler = dataclasses.replace(sampler, excluded=(), required=things)
    rules = dataclasses.replace(rules, excluded=(), required=rules.excluded)
    return dataclasses.replace(
        test,
        scenes=dataclasses.replace(test.scenes, sampler=sampler),
        rules=dataclasses.replace(rules, ordered=data.order_matters),
        templates=data.test_templates or test.templates,
        side="test" if test.side else "",
    )


def _other_palette(held_out: tuple[Combination, ...], world: World) -> tuple[Combination, ...]:
    """What to exclude so that each noun that is named has only the values that were held out."""
    named = {term for pair in held_out for term in pair}
    if len(others := {world.attribute_of[term] for term in named} - {world.noun}) > 1:
        raise InputError(f"data.held_out: a palette is of one attribute, not {sorted(others)}")
    nouns = [term for term in world.terms[world.noun].values() if term in named]
    pairs = itertools.product(nouns, world.value_terms[others.pop()])
    return tuple(
        (value, noun)
        for noun, value in pairs
        if not any({noun, *world.implied[value]}.issuperset(pair) for pair in held_out)
    )
