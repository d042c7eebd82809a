"""Scenes: objects, and the relations between them."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, TypeVar

from jaxvqa.errors import InputError
from jaxvqa.symbolic.clevr import CLEVR, RADIUS
from jaxvqa.symbolic.operators.kinds import Space, space_of
from jaxvqa.symbolic.world import Kind, World, value_of

T = TypeVar("T")
Vector = tuple[float, float, float]
Relationships = Mapping[str, tuple[tuple[int, ...], ...]]

CAMERA: Vector = (7.481, -6.508, 5.344)  # before each image's jitter; it looks at the origin
# Along the floor, as CLEVR's camera sees them before it is jittered.
DIRECTIONS: dict[str, Vector] = {
    "right": (0.6563112735748291, 0.7544902563095093, 0.0),
    "left": (-0.6563112735748291, -0.7544902563095093, 0.0),
    "behind": (-0.754490315914154, 0.6563112735748291, 0.0),
    "front": (0.754490315914154, -0.6563112735748291, 0.0),
}
_RELATION_MARGIN = 0.2
_NAMED = frozenset(CLEVR.attributes)  # those with a field of their own in `SceneObject`


@dataclasses.dataclass(frozen=True)
class Probabilities:
    """What the scene encoder makes of an object: that it is there, and each attribute's values."""

    present: float
    values: Mapping[str, Mapping[str, float]]


@dataclasses.dataclass(frozen=True)
class SceneObject:
    """CLEVR's four attributes have fields; any other attribute or field is in `extra`.

    `item["texture"]` gives either sort, or None where the object lacks it.
    """

    size: str | None = None
    color: str | None = None
    material: str | None = None
    shape: str | None = None
    position: Vector | None = None
    rotation: float = 0.0  # CLEVR draws it from 0 to 360 and applies it as radians
    pixel_coords: Vector | None = None  # column, row and depth of the centre
    confidence: float | None = None  # set when the object was detected, not annotated
    extra: Mapping[str, Any] = dataclasses.field(default_factory=dict, hash=False)
    probabilities: Probabilities | None = dataclasses.field(default=None, compare=False)

    @staticmethod
    def of(fields: Mapping[str, Any], **place: Any) -> "SceneObject":
        """The object with these attributes and other fields. `place` is as for the constructor."""
        extra = dict(fields)
        named = {name: extra.pop(name) for name in _NAMED.intersection(extra)}
        return SceneObject(**named, **place, extra=extra)

    def __getitem__(self, name: str) -> Any:
        return (getattr(self, name) if name in _NAMED else None) or self.extra.get(name)

    __iter__ = None  # or Python would count through `__getitem__` without end

    def with_value(self, name: str, value: Any) -> "SceneObject":
        change = {name: value} if name in _NAMED else {"extra": {**self.extra, name: value}}
        return dataclasses.replace(self, **change)

    @property
    def kind(self) -> tuple[Any, ...]:
        """In CLEVR's world. `Scene.kinds` has those of any."""
        return (self.size, self.color, self.material, self.shape)

    @property
    def box(self) -> Sequence[int] | None:
        """Left, top, right and bottom (exclusive) of its visible pixels, if they are known."""
        return self.extra.get("box")

    @property
    def centre(self) -> tuple[float, float] | None:
        """Its column and row, by its `pixel_coords` or else its `box`."""
        point = self.pixel_coords or self.extra.get("pixel_coords")  # which may have no depth
        if isinstance(point, list | tuple) and len(point) in (2, 3):
            return point[0], point[1]
        box = self.box
        return ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2) if box else None

    def __str__(self) -> str:
        return " ".join(filter(None, self.kind))


@dataclasses.dataclass(frozen=True)
class View:
    """Where the camera and the three lamps stood, which is enough to render a scene again."""

    camera: Vector
    key_light: Vector
    fill_light: Vector
    back_light: Vector


@dataclasses.dataclass(frozen=True)
class Scene:
    objects: tuple[SceneObject, ...]
    image_index: int = 0
    image_filename: str | None = None
    split: str | None = None
    view: View | None = None
    stated_relationships: Relationships | None = dataclasses.field(default=None, compare=False)
    # Left, top, right and bottom of the part of its image that a detected scene was read from.
    frame: tuple[int, int, int, int] | None = dataclasses.field(default=None, compare=False)
    # Why a detected scene may not be what its picture shows.
    doubts: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    world: World = CLEVR
    # The fields of its record that nothing here uses.
    extra: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False)
    # What a detected scene leaves out: objects that may be there, but more likely are not.
    candidates: tuple[SceneObject, ...] = dataclasses.field(default=(), compare=False)

    @functools.cached_property
    def kinds(self) -> tuple[Kind, ...]:
        if self.world is CLEVR:
            return tuple([item.kind for item in self.objects])
        columns = []
        for attribute, terms in self.world.terms.items():
            if attribute in _NAMED:
                values = [getattr(item, attribute) or "" for item in self.objects]
            else:
                values = [item.extra.get(attribute) or "" for item in self.objects]
            columns.append(map(terms.get, values, values) if self.world.shares_values else values)
        return tuple(zip(*columns, strict=True))

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """Each object in words, such as "large red metal cube"."""
        words = self.world.words
        return tuple(" ".join(words(t)[0] for t in kind if t) or "object" for kind in self.kinds)

    @functools.cached_property
    def space(self) -> Space:
        return space_of(self.world)

    @functools.cached_property
    def objects_with(self) -> Mapping[str, int]:
        """For each term that the scene has, the objects that have it, as a bit mask."""
        masks: dict[str, int] = {}
        bit = 1
        for kind in self.kinds:
            for term in kind:
                masks[term] = masks[term] | bit if term in masks else bit
            bit <<= 1
        masks.pop("", None)
        if not masks.keys() <= self.world.attribute_of.keys():
            unknown = next(term for term in masks if term not in self.world.attribute_of)
            raise InputError(f"{unknown!r} is no value of the scene's world, {self.world.name}")
        for term in list(masks) if self.world.categories else ():
            for category in self.world.implied[term][1:]:
                masks[category] = masks.get(category, 0) | masks[term]
        return masks

    @functools.cached_property
    def relationships(self) -> Relationships | None:
        """`relationships["left"][i]` lists the objects left of object `i`; None if unknown."""
        stated, relations = self.stated_relationships or {}, self.world.relations
        missing = [name for name in relations if name in DIRECTIONS and name not in stated]
        positions = [item.position for item in self.objects if item.position is not None]
        if not missing or len(positions) < len(self.objects):
            return self.stated_relationships
        return {**{name: related_along(name, positions) for name in missing}, **stated}

    def repainted(self, chosen: Container[int], term: str) -> "Scene":
        """A copy in which the chosen objects have that value of its attribute."""
        change = self.world.attribute_of[term], value_of(term)
        objects = (
            item.with_value(*change) if index in chosen else item
            for index, item in enumerate(self.objects)
        )
        return dataclasses.replace(self, objects=tuple(objects))


def per_scene(function: Callable[[Scene], T]) -> Callable[[Scene], T]:
    """Keeps the result on the scene itself: a scene is slow to hash, and equal ones may differ."""

    @functools.wraps(function)
    def cached(scene: Scene) -> T:
        if function.__qualname__ not in (kept := vars(scene)):
            kept[function.__qualname__] = function(scene)
        return kept[function.__qualname__]

    return cached


def related_along(
    direction: str, positions: Sequence[Vector], margin: float = _RELATION_MARGIN
) -> tuple[tuple[int, ...], ...]:
    dx, dy, _ = DIRECTIONS[direction]
    along = [x * dx + y * dy for x, y, _ in positions]
    rows = [[j for j, at in enumerate(along) if at - own > margin] for own in along]
    return tuple(map(tuple, rows))


def relationships_by_order(objects: Sequence[SceneObject]) -> Relationships | None:
    """For detections: CLEVR keeps objects apart, so a narrow gap is an error of measurement."""
    positions = [item.position for item in objects if item.position is not None]
    if len(positions) < len(objects):
        return None
    return {name: related_along(name, positions, margin=0) for name in DIRECTIONS}


@functools.lru_cache(maxsize=32)
def radii(world: World) -> Mapping[str | None, float]:
    """By `size`, whose values are spread from CLEVR's small to its large; else one in between."""
    sizes, (least, most) = world.attributes.get("size", ()), RADIUS.values()
    step = (most - least) / max(len(sizes) - 1, 1)
    known: dict[str | None, float] = {size: least + step * rank for rank, size in enumerate(sizes)}
    return defaultdict(lambda: (least + most) / 2, known)
