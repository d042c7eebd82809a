"""Scenes: objects, and the spatial relations between them."""

import dataclasses
import functools
from collections.abc import Container, Mapping
from typing import Any

from jaxvqa.symbolic.world import ATTRIBUTE_OF, KIND_MASK, RELATIONS, Kind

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
# An object's radius is also the height of its centre, and a cube's half side.
RADIUS = {"small": 0.35, "large": 0.7}
_RELATION_MARGIN = 0.2


@dataclasses.dataclass(frozen=True)
class SceneObject:
    size: str
    color: str
    material: str
    shape: str
    position: Vector | None = None
    rotation: float = 0.0  # CLEVR draws it from 0 to 360 and applies it as radians
    pixel_coords: Vector | None = None  # column, row and depth of the centre
    confidence: float | None = None  # set when the object was detected, not annotated

    @property
    def kind(self) -> Kind:
        return (self.size, self.color, self.material, self.shape)

    @property
    def kind_mask(self) -> int:
        return KIND_MASK[self.kind]

    def __str__(self) -> str:
        return " ".join(self.kind)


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

    @functools.cached_property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(item.kind for item in self.objects)

    @functools.cached_property
    def objects_with(self) -> dict[str, int]:
        """For each attribute value, the objects that have it, as a bit mask."""
        masks = dict.fromkeys(ATTRIBUTE_OF, 0)
        for index, item in enumerate(self.objects):
            for value in item.kind:
                masks[value] |= 1 << index
        return masks

    @functools.cached_property
    def relationships(self) -> Relationships | None:
        """`relationships["left"][i]` lists the objects left of object `i`; None if unknown."""
        if self.stated_relationships is not None:
            return self.stated_relationships
        positions = [item.position for item in self.objects if item.position is not None]
        if len(positions) < len(self.objects):
            return None
        relationships = {}
        for relation in RELATIONS:
            dx, dy, _ = DIRECTIONS[relation]
            along = [x * dx + y * dy for x, y, _ in positions]
            rows = [
                [j for j, at in enumerate(along) if at - own > _RELATION_MARGIN] for own in along
            ]
            relationships[relation] = tuple(map(tuple, rows))
        return relationships

    def repainted(self, chosen: Container[int], value: str) -> "Scene":
        """A copy in which the chosen objects have that value of its attribute."""
        change: dict[str, Any] = {ATTRIBUTE_OF[value]: value}
        objects = (
            dataclasses.replace(item, **change) if index in chosen else item
            for index, item in enumerate(self.objects)
        )
        return dataclasses.replace(self, objects=tuple(objects))
