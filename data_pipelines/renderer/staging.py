"""From a scene to the arrays that the ray tracer reads."""

import dataclasses
import math
import random

import jax
import numpy as np
from jaxtyping import Float

from data_pipelines.renderer.look import COLORS, LAMPS, Look
from data_pipelines.renderer.shading import Stage
from data_pipelines.renderer.solids import Solid, Solids
from jaxvqa.data.camera import CAMERA, locate_camera
from jaxvqa.errors import InputError
from jaxvqa.symbolic.clevr import CLEVR, RADIUS
from jaxvqa.symbolic.scenes import Scene, SceneObject, Vector, View

_CAMERA_JITTER = 0.5
_LAMP_JITTER = 1.0
_CAPACITY_STEP = 16
_WORLD = 200


def positions(scene: Scene) -> Float[np.ndarray, "objects 3"]:
    for index, item in enumerate(scene.objects):
        if not all(map(CLEVR.attribute_of.__contains__, item.kind)):
            raise InputError(
                f"scene {scene.image_index}: the ray tracer draws only CLEVR's objects, "
                f"and object {index} is a {scene.names[index]}"
            )
        if item.position is None:
            raise InputError(
                f"scene {scene.image_index}: object {index} has no 3d_coords, so it cannot be drawn"
            )
        if max(map(abs, item.position)) > _WORLD:
            raise InputError(
                f"scene {scene.image_index}: object {index} has 3d_coords beyond ±{_WORLD}"
            )
    return np.array([item.position for item in scene.objects], float).reshape(-1, 3)


def choose_view(scene: Scene) -> View:
    """The scene's own view, or else a jittered one that depends on its layout alone.

    CLEVR's files store no view, but their `pixel_coords` give the camera away.
    """
    if scene.view is not None:
        x, y, z = scene.view.camera
        if z <= 0 or x == y == 0:
            raise InputError(
                f"scene {scene.image_index}: view.camera must be above the floor, "
                "and not straight above its centre"
            )
        return scene.view
    points = positions(scene)
    rng = random.Random(str(points.round(4).tolist()))

    def jitter(place: Vector, amount: float) -> Vector:
        x, y, z = (round(part + rng.uniform(-amount, amount), 4) for part in place)
        return (x, y, z)

    view = View(jitter(CAMERA, _CAMERA_JITTER), *(jitter(lamp, _LAMP_JITTER) for lamp in LAMPS))
    pixel_coords = [item.pixel_coords for item in scene.objects]
    if pixel_coords and None not in pixel_coords:
        camera, error = locate_camera(points, np.array(pixel_coords))
        if error < 2:  # otherwise they describe an image of another size
            return dataclasses.replace(view, camera=tuple(camera.round(4).tolist()))
    return view


def build_stage(scene: Scene, view: View, look: Look) -> Stage:
    count = len(scene.objects)
    table = np.zeros((len(Solid._fields), (count // _CAPACITY_STEP + 1) * _CAPACITY_STEP), "f4")
    for index, (item, centre) in enumerate(zip(scene.objects, positions(scene), strict=True)):
        table[:, index] = (*centre, *_solid_fields(item, look))
    lamps = np.array([view.key_light, view.fill_light, view.back_light], "f4")
    columns, size, *lighting = jax.device_put((table, np.int32(count), lamps, np.array(look, "f4")))
    return Stage(Solids(columns, size), *lighting)


def _solid_fields(item: SceneObject, look: Look) -> tuple[float, ...]:
    size, color, material, shape = item.kind
    radius = RADIUS[size]
    share, corner = {
        "cube": (look.cube_bevel, math.sqrt(3)),
        "cylinder": (look.cylinder_bevel, math.sqrt(2)),
        "sphere": (1.0, 0.0),
    }[shape]
    bevel = radius * share
    return (
        radius,
        bevel,
        (radius - bevel) * corner + bevel,
        math.cos(item.rotation),
        math.sin(item.rotation),
        shape == "cube",
        material == "metal",
        *(channel / 255 for channel in COLORS[color]),
    )
