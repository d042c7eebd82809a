"""Whole pictures: which rays to trace, and how their light becomes pixels.

NumPy sorts rays into bundles of one size and one material, and jitted kernels trace the bundles.
So no ray pays for a material that it does not meet, and no scene causes a recompilation.
"""

import dataclasses
import functools
import itertools
import random
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int, UInt8

from data_pipelines.renderer import shading
from data_pipelines.renderer.look import Look
from data_pipelines.renderer.shading import Stage
from data_pipelines.renderer.solids import NO_SOLID
from data_pipelines.renderer.staging import build_stage, choose_view, positions
from data_pipelines.renderer.vectors import Vec
from jaxvqa.data.camera import FOCAL_LENGTH, HEIGHT, WIDTH, axes, project
from jaxvqa.data.images import mask_boxes
from jaxvqa.errors import InputError
from jaxvqa.symbolic.clevr import RADIUS
from jaxvqa.symbolic.scenes import Scene, View

MIN_VISIBLE_PIXELS = 200
MAX_SIDE = 4096
MAX_RAYS = 4 * MAX_SIDE**2
MAX_DRAWN_OBJECTS = 255  # a mask has one byte a pixel
_BUNDLE = 4096
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_FILTER_TAIL = 0.12  # with the samples inside a pixel, this is as wide as Blender's pixel filter


@dataclasses.dataclass(frozen=True)
class RenderSettings:
    """`samples` rays a pixel smooth edges and metal. `variation` randomises lights and materials
    from scene to scene: 0 is CLEVR's look, and 0.3 scales each of its numbers by up to ±30%.
    """

    width: int = WIDTH
    height: int = HEIGHT
    samples: int = 4
    variation: float = 0.0

    def __post_init__(self) -> None:
        if not (8 <= self.width <= MAX_SIDE and 8 <= self.height <= MAX_SIDE):
            raise InputError(
                f"an image's sides must be from 8 to {MAX_SIDE}, not {self.width}x{self.height}"
            )
        if not 1 <= self.samples <= 64:
            raise InputError(f"samples must be from 1 to 64, not {self.samples}")
        if self.width * self.height * self.samples > MAX_RAYS:
            raise InputError(f"width × height × samples must be at most {MAX_RAYS:,}")
        if not 0 <= self.variation <= 1:
            raise InputError(f"variation must be from 0 to 1, not {self.variation}")


@dataclasses.dataclass(frozen=True)
class Rendering:
    scene: Scene  # with `view` and `pixel_coords` filled in
    image: UInt8[np.ndarray, "height width 3"]
    mask: UInt8[np.ndarray, "height width"]  # 0 for the floor, i + 1 for object i

    @functools.cached_property
    def boxes(self) -> Int[np.ndarray, "objects 4"]:
        return mask_boxes(self.mask, len(self.scene.objects))


# A GPU rounds otherwise, and a scene must look the same whichever process draws it.
@jax.default_device("cpu")
def render(scene: Scene, settings: RenderSettings = RenderSettings()) -> Rendering:
    """Draws a scene. Drawing the scene that comes back gives the same pixels."""
    view = choose_view(scene)
    look = Look().varied(settings.variation, random.Random(str(view)))
    shot = _Shot(scene, view, look, settings.width, settings.height)
    mask = shot.mask()
    coords = project(positions(scene), view.camera, settings.width, settings.height).tolist()
    objects = tuple(
        dataclasses.replace(item, pixel_coords=(round(x, 2), round(y, 2), round(depth, 4)))
        for item, (x, y, depth) in zip(scene.objects, coords, strict=True)
    )
    scene = dataclasses.replace(scene, objects=objects, view=view)
    return Rendering(scene, shot.image(mask, settings.samples), mask)


@jax.default_device("cpu")
def visible_pixels(scene: Scene) -> Int[np.ndarray, " objects"]:
    """How many pixels of each object show at 480×320. CLEVR wants MIN_VISIBLE_PIXELS of each."""
    mask = _Shot(scene, choose_view(scene), Look(), WIDTH, HEIGHT).mask()
    return np.bincount(mask[mask > 0], minlength=len(scene.objects) + 1)[1:]


class _Shot:
    """One scene, seen by one camera at one size. A pixel is its index in the flattened image."""

    def __init__(self, scene: Scene, view: View, look: Look, width: int, height: int) -> None:
        if len(scene.objects) > MAX_DRAWN_OBJECTS:
            raise InputError(
                f"scene {scene.image_index}: at most {MAX_DRAWN_OBJECTS} objects are drawn"
            )
        self.width, self.height = width, height
        self.stage = build_stage(scene, view, look)
        self.is_metal = np.array([False] + [item.material == "metal" for item in scene.objects])
        right, down, forward = axes(view.camera)
        corner = forward * FOCAL_LENGTH * width / WIDTH - right * width / 2 - down * height / 2
        self.lens = jax.device_put(np.array([view.camera, corner, right, down], "f4"))
        self.candidates = self._near_objects(scene, view)

    def _near_objects(self, scene: Scene, view: View) -> Int[np.ndarray, " pixels"]:
        """The pixels that an object might touch, one object after another."""
        size = (self.width, self.height)
        taken = np.zeros((self.height, self.width), bool)
        found = [np.zeros(0, int)]
        for item, centre in zip(scene.objects, positions(scene), strict=True):
            angle = item.rotation if item.shape == "cube" else np.arctan2(*view.camera[1::-1])
            cos, sin = np.cos(angle), np.sin(angle)
            box = _CORNERS * RADIUS[item.size] @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]
            outline = project(centre + box, view.camera, *size)[:, :2]
            left, top = np.clip(outline.min(0) - 1, 0, size).astype(int)
            right, bottom = np.clip(outline.max(0) + 2, 0, size).astype(int)
            rows, columns = np.nonzero(~taken[top:bottom, left:right])
            taken[top:bottom, left:right] = True
            found.append((rows + top) * self.width + columns + left)
        return np.concatenate(found)

    def mask(self) -> UInt8[np.ndarray, "height width"]:
        owner, _ = self._trace(_find, self._spots(self.candidates, 1))
        mask = np.zeros(self.height * self.width, np.uint8)
        mask[self.candidates] = owner + 1
        return mask.reshape(self.height, self.width)

    def image(
        self, mask: UInt8[np.ndarray, "height width"], samples: int
    ) -> UInt8[np.ndarray, "height width 3"]:
        owner = mask.ravel()[self.candidates]
        # Rubber is smooth away from its outline, so one ray a pixel is enough there.
        detailed = _outlines(mask).ravel()[self.candidates] | self.is_metal[owner]
        layer = np.full((3, mask.size), -1, "f4")
        for chosen, count in ((detailed, samples), (~detailed & (owner > 0), 1)):
            pixels = self.candidates[chosen]
            colors = self._colors(self._spots(pixels, count))
            layer[:, pixels] = colors.reshape(3, -1, count) @ np.full(count, 1 / count, "f4")
        return np.asarray(_develop(layer.reshape(3, *mask.shape), self._floor()))

    def _colors(self, spots: Float[np.ndarray, "2 rays"]) -> Float[np.ndarray, "3 rays"]:
        hits = np.concatenate([spots, self._trace(_find, spots)])
        owner = hits[2].astype(int)
        floor, metal = owner == NO_SOLID, self.is_metal[owner + 1]
        colors = np.zeros((3, len(owner)), "f4")
        for kernel, inputs, chosen in (
            (_floor, spots, floor),
            (functools.partial(_surface, shading.shade_metal), hits, metal),
            (functools.partial(_surface, shading.shade_rubber), hits, ~floor & ~metal),
        ):
            if (rays := np.flatnonzero(chosen)).size:
                shaded = self._trace(kernel, inputs.take(rays, axis=1))
                for channel, values in zip(colors, shaded, strict=True):
                    channel[rays] = values
        return colors

    def _floor(self) -> Float[np.ndarray, "3 rows columns"]:
        """The floor holds only soft shadows, so it is shaded at half the resolution."""
        rows, columns = (self.height + 1) // 2, (self.width + 1) // 2
        spots = np.indices((rows, columns), "f4")[::-1].reshape(2, -1) * 2 + 1
        return self._trace(_floor, spots).reshape(3, rows, columns)

    def _spots(self, pixels: Int[np.ndarray, " pixels"], count: int) -> Float[np.ndarray, "2 rays"]:
        """Columns and rows of `count` points in each pixel, on a lattice centred on it."""
        steps = np.arange(count)
        lattice = np.array([steps, np.argsort(steps * 0.618 % 1)], "f4")
        rows, columns = np.divmod(pixels.astype(np.int32), self.width)
        corners = np.array([columns, rows], "f4").repeat(count, axis=1)
        return corners + np.tile((lattice + 0.5) / count, len(pixels))

    def _trace(
        self, kernel: Callable[..., Array], rays: Float[np.ndarray, "inputs rays"]
    ) -> Float[np.ndarray, "outputs rays"]:
        count = rays.shape[1]
        padding = -count % _BUNDLE if count else _BUNDLE
        rays = np.pad(rays, ((0, 0), (0, padding)), "edge" if count else "constant")
        bundles = np.split(rays, rays.shape[1] // _BUNDLE, axis=1)
        results = [kernel(self.stage, self.lens, bundle) for bundle in bundles]
        return np.concatenate(results, axis=1)[:, :count]


def _outlines(mask: UInt8[np.ndarray, "height width"]) -> Bool[np.ndarray, "height width"]:
    outlines = np.zeros(mask.shape, bool)
    for found, owners in ((outlines, mask), (outlines.T, mask.T)):
        differs = owners[1:] != owners[:-1]
        found[1:] |= differs
        found[:-1] |= differs
    return outlines


def _camera_rays(lens: Float[Array, "4 3"], column: Array, row: Array) -> tuple[Vec, Vec]:
    origin, corner, right, down = (Vec(*vector) for vector in lens)
    return origin, (corner + right * column + down * row).unit()


@jax.jit
def _find(stage: Stage, lens: Array, spots: Float[Array, "2 rays"]) -> Float[Array, "2 rays"]:
    return jnp.stack(stage.solids.first_hit(*_camera_rays(lens, *spots)))


@jax.jit
def _floor(stage: Stage, lens: Array, spots: Float[Array, "2 rays"]) -> Float[Array, "3 rays"]:
    return jnp.stack(list(shading.shade_floor(stage, *_camera_rays(lens, *spots))))


@functools.partial(jax.jit, static_argnums=0)
def _surface(
    shade: Callable[..., Any], stage: Stage, lens: Array, hits: Float[Array, "4 rays"]
) -> Float[Array, "3 rays"]:
    column, row, owner, distance = hits
    origin, direction = _camera_rays(lens, column, row)
    color = shade(stage, owner.astype(jnp.int32), origin + direction * distance, direction)
    # One sample of a highlight would otherwise turn its neighbours white.
    return jnp.minimum(jnp.stack(list(color)), 4.0)


@jax.jit
def _develop(
    objects: Float[Array, "3 height width"], floor: Float[Array, "3 rows columns"]
) -> UInt8[Array, "height width 3"]:
    """Shows the floor where `objects` is negative, applies the pixel filter, encodes as sRGB."""
    _, height, width = objects.shape
    for axis in (2, 1):
        floor = _soften(floor.repeat(2, axis), axis, 0.25)
    light = jnp.where(objects < 0, floor[:, :height, :width], objects)
    light = _soften(_soften(light, 1, _FILTER_TAIL), 2, _FILTER_TAIL)
    curved = 1.055 * jnp.exp(jnp.log(jnp.maximum(light, 1e-6)) / 2.4) - 0.055
    encoded = jnp.where(light < 0.0031308, 12.92 * light, curved)
    return jnp.clip(encoded * 255 + 0.5, 0, 255).astype(jnp.uint8).transpose(1, 2, 0)


def _soften(planes: Array, axis: int, tail: float) -> Array:
    part = functools.partial(jax.lax.slice_in_dim, planes, axis=axis)
    before = jnp.concatenate([part(0, 1), part(0, -1)], axis)
    after = jnp.concatenate([part(1, None), part(-1, None)], axis)
    return planes * (1 - 2 * tail) + (before + after) * tail
