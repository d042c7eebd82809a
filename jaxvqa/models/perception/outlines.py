"""Fits the outline of each detected shape to the picture, and says which pixels are whose.

The encoder estimates neither a cube's rotation nor the camera's jitter, so both are searched.
An outline is a distance from the object's centre along each of `RAYS` rays.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image, ImageDraw

from jaxvqa.data import camera
from jaxvqa.data.images import Pixels
from jaxvqa.symbolic.clevr import RADIUS
from jaxvqa.symbolic.scenes import SceneObject

Mask = UInt8[np.ndarray, "height width"]  # 0 for the floor, i + 1 for object i

RAYS = 40
STEPS = 24  # samples of a ray in one radius of the object
_LENGTH = 2 * STEPS + 8  # a cube's corner is up to 1.8 radii away
_BEVEL = {"cube": 0.18, "cylinder": 0.05, "sphere": 1.0}  # as a share of the radius
_SCALES = np.linspace(0.92, 1.08, 7)  # the camera's jitter changes its distance
_LIFTS = (-0.5, 0.0, 0.5)  # and its height
_CELL = 24  # pixels within which the view of a shape hardly changes
_CLEAR_EDGE = 30.0  # levels; a stronger edge is no better evidence


def _circle(count: int) -> Float[np.ndarray, "count 2"]:
    angles = np.arange(count) * 2 * np.pi / count
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


DIRECTIONS = _circle(RAYS).astype(np.float32)


class Outline(NamedTuple):
    """An object's outline, and the picture along the rays from its centre."""

    points: Float[np.ndarray, "rays 2"]  # column and row in the frame
    ends: Int[np.ndarray, " rays"]  # the sample of each ray that lies on the outline
    step: float  # pixels of the frame from one sample to the next
    colors: Float[np.ndarray, "3 rays samples"]
    edges: Float[np.ndarray, "rays samples"]  # the change in colour about each sample
    edge_span: float  # pixels over which that change is taken
    shown: Bool[np.ndarray, "rays samples"]  # in the frame, and not behind a nearer object
    alone: Bool[np.ndarray, "rays samples"]  # shown, and with no other object behind it
    pixels: Int[np.ndarray, "rays samples"]  # the index of each sample in the flattened frame


def fit_outlines(frame: Pixels, objects: Sequence[SceneObject]) -> tuple[list[Outline], Mask]:
    """Each object's outline, and the pixels that show each."""
    height, width, _ = frame.shape
    places = camera.project(np.array([item.position for item in objects]).reshape(-1, 3))
    planes = frame.transpose(2, 0, 1).astype(np.float32, order="C")
    mask, outlines = np.zeros((height, width), np.uint8), {}
    # How many objects lie on each pixel, or blend into it.
    layers, own = np.zeros((height, width), np.uint8), {}
    for index in np.argsort(places[:, 2]).tolist():
        outlines[index] = outline = _fit(planes, layers > 0, objects[index], places[index])
        drawing = Image.new("1", (width, height))
        ImageDraw.Draw(drawing).polygon(outline.points.ravel().tolist(), 1)
        silhouette = np.asarray(drawing)
        mask[silhouette & (mask == 0)] = index + 1
        wider = grown(silhouette, 2)
        layers += wider
        own[index] = wider.take(outline.pixels)
    return [
        outline._replace(alone=outline.shown & (layers.take(outline.pixels) == own[index]))
        for index, outline in sorted(outlines.items())
    ], mask


def grown(
    region: Bool[np.ndarray, "height width"], pixels: int
) -> Bool[np.ndarray, "height width"]:
    for _ in range(pixels):
        before, region = region, region.copy()
        for wider, narrower in ((region, before), (region.T, before.T)):
            wider[1:] |= narrower[:-1]
            wider[:-1] |= narrower[1:]
    return region


def _fit(
    planes: Float[np.ndarray, "3 height width"],
    covered: Bool[np.ndarray, "height width"],
    item: SceneObject,
    place: Float[np.ndarray, " 3"],
) -> Outline:
    height, width = covered.shape
    scale = width / camera.WIDTH
    centre = (place[:2] * scale).astype(np.float32)
    step = float(RADIUS[item.size] * camera.FOCAL_LENGTH * scale / place[2] / STEPS)
    reach = np.arange(_LENGTH, dtype=np.float32) * step
    x, y = centre[:, None, None] + DIRECTIONS.T[..., None] * reach
    inside_x, inside_y = x.clip(0.5, width - 0.501), y.clip(0.5, height - 0.501)
    pixels = inside_y.astype(int) * width + inside_x.astype(int)
    shown = (x == inside_x) & (y == inside_y) & ~covered.take(pixels)
    colors = _bilinear(planes, inside_x - 0.5, inside_y - 0.5)
    edges = np.zeros((RAYS, _LENGTH), np.float32)
    gap = int(np.clip(round(1 / step), 1, 4))
    edges[:, gap:-gap] = np.abs(colors[..., 2 * gap :] - colors[..., : -2 * gap]).max(0)

    shapes = _shapes(item.shape, item.size, *(place[:2] // _CELL).tolist())
    evidence = np.tanh(edges / _CLEAR_EDGE) * shown
    best = shapes[evidence.take(shapes + np.arange(RAYS) * _LENGTH).sum(1).argmax()]
    points = centre + DIRECTIONS * reach[best, None]
    return Outline(points, best, step, colors, edges, 2 * gap * step, shown, shown, pixels)


def _bilinear(
    planes: Float[np.ndarray, "3 height width"],
    x: Float[np.ndarray, "rays samples"],
    y: Float[np.ndarray, "rays samples"],
) -> Float[np.ndarray, "3 rays samples"]:
    width, left, top = planes.shape[2], np.floor(x), np.floor(y)
    corner = (top * width + left).astype(int)
    a, b, c, d = (planes.reshape(3, -1).take(corner + i, 1) for i in (0, 1, width, width + 1))
    upper, lower = a + (b - a) * (x - left), c + (d - c) * (x - left)
    return upper + (lower - upper) * (y - top)


@functools.lru_cache(maxsize=2048)
def _shapes(shape: str, size: str, column: float, row: float) -> UInt8[np.ndarray, "outlines rays"]:
    """Every outline that the shape can have in that cell of CLEVR's picture, in samples."""
    radius, bevel = RADIUS[size], _BEVEL[shape]
    centre = camera.unproject((np.array([column, row]) + 0.5) * _CELL, np.array(radius))
    if shape == "cube":
        rims = _circle(72).reshape(4, -1, 2).transpose(1, 0, 2) * np.sqrt(2)
    else:
        rims = _circle(24)[None]
    cores = np.concatenate([np.insert(rims, 2, level, axis=-1) for level in (-1, 1)], axis=1)
    outlines = []
    for lift in _LIFTS:
        eye = np.add(camera.CAMERA, (0, 0, lift))
        middle = camera.project(centre, eye)
        seen = camera.project(centre + cores * radius * (1 - bevel), eye) - middle
        points = seen[..., :2] * middle[2] / (radius * camera.FOCAL_LENGTH)
        outlines.append(_convex_outline(points.astype(np.float32), bevel))
    scaled = np.concatenate(outlines) * STEPS * _SCALES[:, None, None]
    return scaled.reshape(-1, RAYS).round().clip(0, _LENGTH - 1).astype(np.uint8)


def _convex_outline(
    points: Float[np.ndarray, "turns points 2"], bevel: float
) -> Float[np.ndarray, "turns rays"]:
    """Of all that lies within `bevel` of the points' hull: a ray ends at the first tangent."""
    normals = _circle(2 * RAYS).astype(np.float32)
    tangents = (points @ normals.T).max(1) + bevel
    return 1 / (normals @ DIRECTIONS.T / tangents[..., None]).max(1)
