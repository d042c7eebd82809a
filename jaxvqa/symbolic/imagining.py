"""A made-up scene of any world, from the kinds and places of its objects."""

import random
from collections.abc import Sequence
from typing import Any

from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.scenes import DIRECTIONS, Relationships, Scene, SceneObject, Vector
from jaxvqa.symbolic.world import Kind, World, value_of

_OPPOSITES = {"below": "above", "under": "over", "south": "north", "west": "east"}
_OPPOSITES |= {"after": "before"}


def imagined(
    world: World,
    kinds: Sequence[Kind],
    positions: Sequence[Vector],
    rng: random.Random,
    **about: Any,
) -> Scene:
    """`about` is for `Scene`. CLEVR's relations follow from the positions; others are drawn."""
    placed = zip(kinds, positions, strict=True)
    if world is CLEVR:
        objects = [SceneObject(*kind, at, 360 * rng.random()) for kind, at in placed]  # type: ignore
        return Scene(tuple(objects), **about)
    objects = []
    for kind, at in placed:
        values = map(value_of, kind) if world.shares_values else kind
        fields = dict(zip(world.attributes, values, strict=True))
        objects.append(SceneObject.of(fields, position=at, rotation=360 * rng.random()))
    if world.sample_fields:
        for index, item in enumerate(objects):
            for name, value in world.sample_fields(item, rng).items():
                objects[index] = objects[index].with_value(name, value)
    relationships = _orders(world, len(objects), rng) or None
    return Scene(tuple(objects), stated_relationships=relationships, world=world, **about)


def _orders(world: World, count: int, rng: random.Random) -> Relationships:
    """Each relation puts the objects in an order of its own, or in its opposite's reversed."""
    ranks: dict[str, list[float]] = {}
    table = {}
    for relation in world.relations:
        if relation not in DIRECTIONS:
            axis = _OPPOSITES.get(relation, relation)
            along = ranks[axis] = ranks.get(axis) or [rng.random() for _ in range(count)]
            along = along if axis == relation else [-each for each in along]
            rows = ([other for other in range(count) if along[other] > own] for own in along)
            table[relation] = tuple(map(tuple, rows))
    return table
