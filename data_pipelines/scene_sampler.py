"""Seeded scenes that follow CLEVR's placement rules."""

import dataclasses
import functools
import math
import random
from bisect import bisect
from collections.abc import Sequence

from jaxvqa.errors import InputError
from jaxvqa.symbolic.scenes import DIRECTIONS, RADIUS, Scene, SceneObject, Vector
from jaxvqa.symbolic.world import ATTRIBUTE_OF, KINDS, Kind

MAX_SAMPLED_OBJECTS = 500
CLEVR_MAX_OBJECTS = 10
_HALF_FLOOR = 3.0
_MIN_GAP = 0.25
_MARGIN = 0.4
_TRIES_PER_OBJECT = 50
_TRIES_PER_SCENE = 1000

Combination = tuple[str, ...]  # attribute values that occur together, such as ("red", "cube")


@dataclasses.dataclass(frozen=True)
class SceneSampler:
    """An endless list of scenes: each depends on the fields and its own index, nothing else.

    `partition` names the list, so training and test scenes come from different streams. No
    object matches a combination in `excluded`; if `required` has any, some object matches one.
    """

    seed: int = 0
    partition: str = "train"
    min_objects: int = 3
    max_objects: int = CLEVR_MAX_OBJECTS
    excluded: tuple[Combination, ...] = ()
    required: tuple[Combination, ...] = ()
    even_shapes: bool = False  # shapes stay equally common, however many colours each has left

    def __post_init__(self) -> None:
        if not 1 <= self.min_objects <= self.max_objects <= MAX_SAMPLED_OBJECTS:
            raise InputError(
                f"scenes need 1 <= min_objects <= max_objects <= {MAX_SAMPLED_OBJECTS}, "
                f"not {self.min_objects} and {self.max_objects}"
            )
        for combination in self.excluded + self.required:
            if unknown := set(combination) - ATTRIBUTE_OF.keys():
                raise InputError(f"{min(unknown)!r} is not an attribute value")

    def sample(self, index: int, layout: int = 0) -> Scene:
        """Scene `index`. Another `layout` has the same objects in other places."""
        kinds = self._kinds(random.Random(f"{self.seed}/{self.partition}/{index}"))
        rng = random.Random(f"{self.seed}/{self.partition}/{index}/layout {layout}")
        positions = _place([RADIUS[kind[0]] for kind in kinds], rng)
        objects = tuple(
            SceneObject(size, color, material, shape, position, rotation=360 * rng.random())
            for (size, color, material, shape), position in zip(kinds, positions, strict=True)
        )
        return Scene(objects, index, f"CLEVR_{self.partition}_{index:06d}.png", self.partition)

    def admits(self, scene: Scene) -> bool:
        """Whether a scene from elsewhere has objects that this sampler could have drawn."""

        def contains(combinations: Sequence[Combination]) -> bool:
            return any(set(c).issubset(item.kind) for c in combinations for item in scene.objects)

        return (
            self.min_objects <= len(scene.objects) <= self.max_objects
            and not contains(self.excluded)
            and (not self.required or contains(self.required))
        )

    def _kinds(self, rng: random.Random) -> list[Kind]:
        allowed = _matching(self.excluded, False) if self.excluded else KINDS
        if not allowed:
            raise InputError("the combinations held out of scenes leave no kind of object")
        weights = _even_weights(self.excluded) if self.even_shapes and self.excluded else None
        kinds = rng.choices(allowed, weights, k=rng.randint(self.min_objects, self.max_objects))
        if self.required and set(kinds).isdisjoint(wanted := _matching(self.required, True)):
            kinds[rng.randrange(len(kinds))] = rng.choice(wanted)
        return kinds


@functools.cache
def _matching(combinations: tuple[Combination, ...], wanted: bool) -> list[Kind]:
    return [k for k in KINDS if any(set(c).issubset(k) for c in combinations) == wanted]


@functools.cache
def _even_weights(excluded: tuple[Combination, ...]) -> list[float]:
    shapes = [shape for *_, shape in _matching(excluded, False)]
    return [1 / shapes.count(shape) for shape in shapes]


def _place(radii: Sequence[float], rng: random.Random) -> list[Vector]:
    # The margins hold along whole lines of the floor, so its side must grow with the objects.
    side = 2 * (_HALF_FLOOR + 2 * max(0, len(radii) - CLEVR_MAX_OBJECTS))
    (right_x, right_y, _), (behind_x, behind_y, _) = DIRECTIONS["right"], DIRECTIONS["behind"]
    draw = rng.random
    for _ in range(_TRIES_PER_SCENE):
        placed: list[Vector] = []
        rights, behinds = [-math.inf, math.inf], [-math.inf, math.inf]  # sorted
        for radius in radii:
            for _ in range(_TRIES_PER_OBJECT):
                x, y = side * (draw() - 0.5), side * (draw() - 0.5)
                i = bisect(rights, right := x * right_x + y * right_y)
                if not rights[i - 1] + _MARGIN <= right <= rights[i] - _MARGIN:
                    continue
                j = bisect(behinds, behind := x * behind_x + y * behind_y)
                if not behinds[j - 1] + _MARGIN <= behind <= behinds[j] - _MARGIN:
                    continue
                if all(math.hypot(x - u, y - v) - radius - r >= _MIN_GAP for u, v, r in placed):
                    placed.append((x, y, radius))
                    rights.insert(i, right)
                    behinds.insert(j, behind)
                    break
            else:
                break
        else:
            return placed
    raise InputError(f"could not place {len(radii)} objects in {_TRIES_PER_SCENE} attempts")
