"""Seeded scenes of any world, which follow CLEVR's placement rules."""

import dataclasses
import functools
import itertools
import math
import random
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence

from jaxvqa.errors import InputError
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.imagining import imagined
from jaxvqa.symbolic.scenes import DIRECTIONS, Scene, Vector, radii
from jaxvqa.symbolic.world import Kind, World, value_of

MAX_SAMPLED_OBJECTS = 500
CLEVR_MAX_OBJECTS = 10
_HALF_FLOOR = 3.0
_MIN_GAP = 0.25
_MARGIN = 0.4
_TRIES_PER_OBJECT = 50
_TRIES_PER_SCENE = 1000
_MOST_LISTED = 4096  # kinds; a world with more is drawn from one attribute at a time
_PALETTE = 4  # values of each attribute in a scene of such a world, so that objects share some

Combination = tuple[str, ...]  # terms that occur together, such as ("red", "cube")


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
    even_shapes: bool = False  # nouns stay equally common, however many kinds each has left
    world: World = CLEVR

    def __post_init__(self) -> None:
        if not 1 <= self.min_objects <= self.max_objects <= MAX_SAMPLED_OBJECTS:
            raise InputError(
                f"scenes need 1 <= min_objects <= max_objects <= {MAX_SAMPLED_OBJECTS}, "
                f"not {self.min_objects} and {self.max_objects}"
            )
        for combination in self.excluded + self.required:
            if unknown := set(combination) - self.world.attribute_of.keys():
                raise InputError(f"{min(unknown)!r} is not an attribute value")

    def sample(self, index: int, layout: int = 0) -> Scene:
        """Scene `index`. Another `layout` has the same objects in other places."""
        world, draw = self.world, self._listed if _is_small(self.world) else self._factored
        kinds = draw(random.Random(f"{self.seed}/{self.partition}/{index}"))
        rng = random.Random(f"{self.seed}/{self.partition}/{index}/layout {layout}")
        positions, name = (
            _place(_radii(kinds, world), rng),
            f"CLEVR_{self.partition}_{index:06d}.png",
        )
        about = {"image_index": index, "image_filename": name, "split": self.partition}
        return imagined(world, kinds, positions, rng, **about)

    def admits(self, scene: Scene) -> bool:
        """Whether a scene from elsewhere has objects that this sampler could have drawn."""

        def contains(combinations: Sequence[Combination]) -> bool:
            return any(_matches(kind, combinations, self.world) for kind in scene.kinds)

        return (
            self.min_objects <= len(scene.objects) <= self.max_objects
            and not (self.excluded and contains(self.excluded))
            and (not self.required or contains(self.required))
        )

    def _listed(self, rng: random.Random) -> list[Kind]:
        if not (allowed := _matching(self.excluded, False, self.world)):
            raise InputError("the combinations held out of scenes leave no kind of object")
        even = self.even_shapes and self.excluded
        weights = _even_weights(self.excluded, self.world) if even else None
        kinds = rng.choices(allowed, weights, k=rng.randint(self.min_objects, self.max_objects))
        wanted = _matching(self.required, True, self.world) if self.required else []
        if wanted and set(kinds).isdisjoint(wanted):
            kinds[rng.randrange(len(kinds))] = rng.choice(wanted)
        return kinds

    def _factored(self, rng: random.Random) -> list[Kind]:
        world, count = self.world, rng.randint(self.min_objects, self.max_objects)
        most = max(_PALETTE, count // 3)
        columns = [
            rng.choices(terms if len(terms) <= most else rng.choices(terms, k=most), k=count)
            for terms in world.value_terms.values()
        ]
        kinds: list[Kind] = list(zip(*columns, strict=True))
        for index, kind in enumerate(kinds) if self.excluded else ():
            if _matches(kind, self.excluded, world):
                kinds[index] = self._having(kind[-1:] if self.even_shapes else (), rng)
        if self.required and not any(_matches(kind, self.required, world) for kind in kinds):
            kinds[rng.randrange(count)] = self._having(rng.choice(self.required), rng)
        return kinds

    def _having(self, wanted: Combination, rng: random.Random) -> Kind:
        """A kind with those terms that is not excluded."""
        world = self.world
        options = [
            [term for term in terms if not set(wanted).isdisjoint(world.implied[term])] or terms
            for terms in world.value_terms.values()
        ]
        for _ in range(_TRIES_PER_SCENE):
            if not _matches(kind := tuple(map(rng.choice, options)), self.excluded, world):
                return kind
        raise InputError("the combinations held out of scenes leave no kind of object")


@functools.lru_cache(maxsize=32)
def _is_small(world: World) -> bool:
    return math.prod(map(len, world.attributes.values())) <= _MOST_LISTED


def _matches(kind: Kind, combinations: Iterable[Combination], world: World) -> bool:
    return any(map(world.with_categories(kind).issuperset, combinations))


@functools.lru_cache(maxsize=64)
def _matching(combinations: tuple[Combination, ...], wanted: bool, world: World) -> list[Kind]:
    kinds = itertools.product(*world.value_terms.values())
    return [kind for kind in kinds if _matches(kind, combinations, world) == wanted]


@functools.lru_cache(maxsize=64)
def _even_weights(excluded: tuple[Combination, ...], world: World) -> list[float]:
    nouns = [noun for *_, noun in _matching(excluded, False, world)]
    counts = Counter(nouns)
    return [1 / counts[noun] for noun in nouns]


def _radii(kinds: Sequence[Kind], world: World) -> list[float]:
    radius, names = radii(world), list(world.attributes)
    if "size" not in names:
        return [radius[None]] * len(kinds)
    column = names.index("size")
    return [radius[value_of(kind[column])] for kind in kinds]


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
                for u, v, r in placed:
                    if math.hypot(x - u, y - v) - radius - r < _MIN_GAP:
                        break
                else:
                    placed.append((x, y, radius))
                    rights.insert(i, right)
                    behinds.insert(j, behind)
                    break
            else:
                break
        else:
            return placed
    raise InputError(f"could not place {len(radii)} objects in {_TRIES_PER_SCENE} attempts")
