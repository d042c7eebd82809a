"""The other scenes that a picture may show, given the scene encoder's probabilities."""

import collections
import dataclasses
import random
from collections.abc import Mapping, Sequence
from typing import Any

from jaxvqa.symbolic.scenes import Scene, SceneObject, per_scene, relationships_by_order
from jaxvqa.symbolic.world import World

SAMPLES = 64

# The values in which one sample of an object differs from the object; None if it is not there.
_Changes = tuple[tuple[str, str], ...] | None


@per_scene
def other_readings(scene: Scene) -> tuple[tuple[float, Scene], ...]:
    """Distinct scenes with their shares of the probability, likeliest first; `scene` has the rest.

    Shares are multiples of 1 / SAMPLES, so an annotated scene has no other reading, and nor has
    one whose every alternative is less likely than half of that.
    """
    if not scene.candidates and not any(item.probabilities for item in scene.objects):
        return ()
    rng = random.Random(0)
    columns = [_samples(item, scene.world, rng) for item in (*scene.objects, *scene.candidates)]
    counts = collections.Counter(zip(*columns, strict=True))
    del counts[((),) * len(scene.objects) + (None,) * len(scene.candidates)]
    return tuple((n / SAMPLES, _changed(scene, sample)) for sample, n in counts.most_common())


def _samples(item: SceneObject, world: World, rng: random.Random) -> list[_Changes]:
    if item.probabilities is None:
        return [()] * SAMPLES
    samples: list[tuple[tuple[str, str], ...]] = [()] * SAMPLES
    for attribute, chances in item.probabilities.values.items():
        known, own = world.attributes.get(attribute, ()), item[attribute]
        others = {value: p for value, p in chances.items() if value in known and value != own}
        for index, value in _spread(others, rng):
            samples[index] += ((attribute, value),)
    absent = dict(_spread({None: 1 - item.probabilities.present}, rng))
    return [None if index in absent else sample for index, sample in enumerate(samples)]


def _spread(chances: Mapping[Any, float], rng: random.Random) -> list[tuple[int, Any]]:
    """Gives each outcome its share of the samples exactly; only which samples is random."""
    outcomes = [outcome for outcome, p in chances.items() for _ in range(round(p * SAMPLES))]
    places = rng.sample(range(SAMPLES), min(len(outcomes), SAMPLES))
    return list(zip(places, outcomes, strict=False))


def _changed(scene: Scene, sample: Sequence[_Changes]) -> Scene:
    objects = []
    for item, changes in zip((*scene.objects, *scene.candidates), sample, strict=True):
        if changes is not None:
            for change in changes:
                item = item.with_value(*change)
            objects.append(dataclasses.replace(item, probabilities=None))
    table = scene.stated_relationships
    if len(objects) != len(scene.objects) or None in sample[: len(objects)]:
        table = relationships_by_order(objects)
    return dataclasses.replace(
        scene, objects=tuple(objects), candidates=(), stated_relationships=table
    )
