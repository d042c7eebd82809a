"""How a scene's objects look from CLEVR's camera, which is what people's words for places mean.

Everything follows from `3d_coords`, so it is the same for an image of any size. Lengths are in
the floor's units: in the picture, those of something that stands at the origin.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from jaxvqa.symbolic.clevr import OUTLINE
from jaxvqa.symbolic.errors import MissingFact
from jaxvqa.symbolic.scenes import CAMERA, DIRECTIONS, Scene, SceneObject, Vector, per_scene, radii

_DISTANCE = math.hypot(*CAMERA)
_ELEVATION = math.asin(CAMERA[2] / _DISTANCE)


class Place(NamedTuple):
    right: float  # on the floor
    behind: float
    x: float  # in the picture, from its middle to the right
    y: float  # and upward
    radius: float  # of the outline, in the picture
    footprint: float  # its radius on the floor


def _place(item: SceneObject, position: Vector, height: float) -> Place:
    right, behind = (
        position[0] * DIRECTIONS[way][0] + position[1] * DIRECTIONS[way][1]
        for way in ("right", "behind")
    )
    sine, cosine = math.sin(_ELEVATION), math.cos(_ELEVATION)
    scale = _DISTANCE / max(_DISTANCE + behind * cosine - height * sine, 1.0)
    up, outline = behind * sine + height * cosine, height * OUTLINE.get(item.shape or "", 1.0)
    return Place(right, behind, right * scale, up * scale, outline * scale, height)


@per_scene
def places(scene: Scene) -> tuple[Place, ...]:
    radius = radii(scene.world)
    found = tuple(_place(o, o.position, radius[o.size]) for o in scene.objects if o.position)
    if len(found) < len(scene.objects):
        raise MissingFact("the scene's objects have no '3d_coords'")
    return found


def distance(a: Place, b: Place) -> float:
    """Between centres. Depth is foreshortened, so people count it for less."""
    return math.hypot(a.right - b.right, 0.8 * (a.behind - b.behind))


def gap(a: Place, b: Place) -> float:
    return distance(a, b) - a.footprint - b.footprint


def toward(side: str, place: Place) -> float:
    """How far it lies to the left, right, front or back."""
    along = place.x if side in ("left", "right") else place.behind
    return along if side in ("right", "behind") else -along


def detour(relation: str, place: Place, origin: Place) -> float:
    """How far it is from being directly left of, right of, in front of or behind `origin`."""
    sideways, deep = abs(place.x - origin.x), abs(place.behind - origin.behind)
    return sideways + 1.5 * deep if relation in ("left", "right") else deep + 2.5 * sideways


def covered(place: Place, by: Place) -> float:
    """The share of its width that another hides; below 0, how far the other is from doing so."""
    overlap = place.radius + by.radius - math.hypot(place.x - by.x, place.y - by.y)
    return overlap / (2 * place.radius) if by.behind < place.behind else -100.0


def off_the_way(place: Place, ends: Sequence[Place]) -> float:
    """By how much a way between two of `ends` grows when it passes `place`; 0 is not at all."""
    return min(
        (distance(a, place) + distance(place, b)) / max(distance(a, b), 0.1) - 1
        for a, b in itertools.combinations(ends, 2)
    )
