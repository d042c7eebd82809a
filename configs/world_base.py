"""Moves a config to another world. `load_config` does so for `data.world` and `--world`."""

import re
import warnings
from collections.abc import Container

from ml_collections import ConfigDict

from jaxvqa.configs.base import ALL_ATTRIBUTES, PAPER_ATTRIBUTES, RED_CUBES, STRUCTURAL_SPLITS
from jaxvqa.errors import InputError
from jaxvqa.symbolic.analysis.patterns import term_forms
from jaxvqa.symbolic.clevr import CLEVR, looks_like_clevr
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import WorldSource, load_world

_SHIPPED_HELD_OUT = [RED_CUBES, *(split.get("held_out") for split in STRUCTURAL_SPLITS.values())]


def set_world(data: ConfigDict, source: WorldSource, overridden: Container[str]) -> None:
    """What the shipped configs say in CLEVR's words is said in the world's, unless `overridden`."""
    moved, world = source != data.world, load_world(source)
    data.world = CLEVR.name if world is CLEVR else world
    if looks_like_clevr(world) or world.is_open:
        return
    chosen = not moved and set(data.attributes) <= world.attributes.keys()
    if data.attributes == ALL_ATTRIBUTES or (data.attributes == PAPER_ATTRIBUTES and not chosen):
        data.attributes = tuple(world.attributes)
    if data.held_out in _SHIPPED_HELD_OUT and "data.held_out" not in overridden:
        texts = [item if isinstance(item, str) else " ".join(item) for item in data.held_out]
        if (held_out := _in_words_of(world, texts)) != texts:
            warnings.warn(f"in the world {world.name}, held out is {held_out}", stacklevel=1)
            data.held_out = tuple(held_out)


def _in_words_of(world: World, patterns: list[str]) -> list[str]:
    """A value that the world lacks gives way to the one in its place: a shape to a noun, and a
    colour to a value of `color`, or else of the adjective that has most values.
    """
    words = term_forms(CLEVR)[0]
    used = dict.fromkeys(value for pattern in patterns for value in words.findall(pattern))
    adjectives = sorted(world.attributes.keys() - {world.noun}, key=list(world.attributes).index)
    adjective = max(adjectives, key=lambda a: (a == "color", len(world.terms[a])), default="")
    stand_ins: dict[str, str] = {}
    for own, other in ((CLEVR.noun, world.noun), ("color", adjective)):
        values = [value for value in CLEVR.attributes[own] if value in used]
        if values and not other:
            raise InputError(f"{world.name} has no adjective to hold out; set data.held_out")
        if values and set(values) <= world.terms[other].keys():
            stand_ins |= {value: world.terms[other][value] for value in values}
        elif values:
            stand_ins |= dict(zip(values, world.value_terms[other], strict=False))
    kept = [each for each in patterns if stand_ins.keys() >= set(words.findall(each))]

    def respelt(word: re.Match[str]) -> str:
        is_a_value = word[0] in term_forms(world)[1]  # and here it is meant as an operator
        return stand_ins.get(word[0]) or word[0] + ("[*]" if is_a_value else "")

    return [re.sub(r"[\w*]+", respelt, pattern) for pattern in kept]
