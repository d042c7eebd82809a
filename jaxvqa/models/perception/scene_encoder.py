"""From pixels to objects in two looks.

The detector scans the whole frame at half resolution and proposes centres of small and of large
objects. The inspector sees a crop about each proposal, scaled so that the object would always be
equally wide. It says whether the object is there, exactly where, and what it is.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, Int, UInt8

from jaxvqa.data import camera
from jaxvqa.nn.convolutions import CellNetwork, fold, head, stage
from jaxvqa.symbolic.clevr import CLEVR, RADIUS

FRAME = (336, 224)  # the width and height to which every image is brought
STRIDE = 8  # frame pixels per cell of the detector
CROP = 40
CROP_REACH = 1.9  # from a crop's centre to its edge, in radii
RADII = np.array([RADIUS[size] for size in CLEVR.attributes["size"]], np.float32)
# Size is not classified: it is part of the proposal.
CLASSIFIED = {name: len(values) for name, values in CLEVR.attributes.items() if name != "size"}
_CLASSES = sum(CLASSIFIED.values())
_RARE = -4.0  # few cells hold a centre, so their logits start low


class Maps(NamedTuple):
    """What the detector says of each cell."""

    heat: Float[Array, "batch rows columns size"]
    offset: Float[Array, "batch rows columns size 2"]  # to the centre, in cells
    classes: Float[Array, "batch rows columns classes"]  # used in training only


class Proposals(NamedTuple):
    centre: Float[Array, "batch proposals 2"]  # column and row in the frame
    size: Int[Array, "batch proposals"]
    score: Float[Array, "batch proposals"]


class Findings(NamedTuple):
    """What the inspector says of each proposal."""

    present: Float[Array, "batch proposals"]
    offset: Float[Array, "batch proposals 2"]  # to the centre, in radii
    stretch: Float[Array, "batch proposals"]  # the log of how much too tall the picture is
    classes: Float[Array, "batch proposals classes"]


class Pyramid(NamedTuple):
    full: UInt8[Array, "batch height width 3"]
    half: UInt8[Array, "batch half_height half_width 3"]

    @classmethod
    def of(cls, frames: UInt8[Array, "batch height width 3"]) -> "Pyramid":
        rows = frames[:, ::2].astype(jnp.uint16) + frames[:, 1::2]
        return cls(frames, ((rows[:, :, ::2] + rows[:, :, 1::2] + 2) // 4).astype(jnp.uint8))


def class_log_probs(logits: Float[Array, "*rows classes"]) -> list[Float[Array, "*rows _values"]]:
    """One distribution for each attribute in CLASSIFIED."""
    parts = jnp.split(logits, np.cumsum(list(CLASSIFIED.values()))[:-1], axis=-1)
    return [jax.nn.log_softmax(part) for part in parts]


def cell_centres() -> Float[np.ndarray, "rows columns 2"]:
    grid = np.indices((FRAME[1] // STRIDE, FRAME[0] // STRIDE), np.float32)
    return (np.stack([grid[1], grid[0]], axis=-1) + 0.5) * STRIDE


def apparent_radius(
    centre: Float[Array, "*objects 2"], size: Int[Array, " *objects"]
) -> Float[Array, " *objects"]:
    """In pixels of the frame, for an object that stands on the floor."""
    focal_length = camera.FOCAL_LENGTH * FRAME[0] / camera.WIDTH
    _, down, forward = camera.axes(camera.CAMERA)[:, 2].tolist()
    radius, row = jnp.asarray(RADII)[size], jnp.clip(centre[..., 1], 0, FRAME[1])
    descent = forward + down * (row - FRAME[1] / 2) / focal_length
    return radius * focal_length * descent / (radius - camera.CAMERA[2])


def propose(maps: Maps, count: int) -> Proposals:
    """The strongest peaks. Diagonal neighbours both count, as two objects can be that close."""
    padded = jnp.pad(maps.heat, ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=-jnp.inf)
    vertical = jnp.maximum(padded[:, :-2, 1:-1], padded[:, 2:, 1:-1])
    horizontal = jnp.maximum(padded[:, 1:-1, :-2], padded[:, 1:-1, 2:])
    peaks = jax.nn.sigmoid(maps.heat) * (maps.heat >= jnp.maximum(vertical, horizontal))
    score, index = jax.lax.top_k(peaks.reshape(len(peaks), -1), count)
    centres = (cell_centres()[:, :, None] + maps.offset * STRIDE).reshape(len(peaks), -1, 2)
    return Proposals(jnp.take_along_axis(centres, index[..., None], 1), index % len(RADII), score)


def crop(
    pyramid: Pyramid,
    centre: Float[Array, "batch proposals 2"],
    size: Int[Array, "batch proposals"],
    radius: Float[Array, "batch proposals"],
) -> Float[Array, "batch proposals crop crop 3"]:
    """Bilinear crops. Large objects are read at half resolution, which prevents aliasing."""
    pixels = jnp.concatenate([level.reshape(len(level), -1, 3) for level in pyramid], axis=1)
    shrink = size[..., None] + 1
    reach = radius[..., None] * CROP_REACH * ((np.arange(CROP) + 0.5) * 2 / CROP - 1)

    def taps(axis: int) -> list[tuple[Array, Array]]:
        spots = (centre[..., axis, None] + reach) / shrink - 0.5
        before, last = jnp.floor(spots).astype(jnp.int32), FRAME[axis] // shrink - 1
        return [(jnp.clip(i, 0, last), 1 - jnp.abs(spots - i)) for i in (before, before + 1)]

    crops = jnp.zeros(())
    for (row, tall), (column, wide) in itertools.product(taps(1), taps(0)):
        start = size[..., None] * FRAME[0] * FRAME[1] + row * (FRAME[0] // shrink)
        index = start[..., None] + column[..., None, :]
        values = jax.vmap(lambda image, spots: image.at[spots].get(mode="clip"))(pixels, index)
        crops += values * (tall[..., None] * wide[..., None, :])[..., None]
    return crops


def _normalize(pixels: Array) -> Array:
    return (pixels.astype(jnp.float32) - 115) / 40


class Detector(CellNetwork):
    def __init__(self, widths: Sequence[int], rngs: nnx.Rngs) -> None:
        super().__init__(3 * (STRIDE // 2) ** 2, widths, 3 * len(RADII) + _CLASSES, rngs)

    def maps(self, pyramid: Pyramid) -> Maps:
        x = self(_normalize(fold(pyramid.half, STRIDE // 2)))
        heat, offset, classes = jnp.split(x, [len(RADII), 3 * len(RADII)], axis=-1)
        return Maps(heat + _RARE, offset.reshape(*heat.shape, 2), classes)


class Inspector(nnx.Module):
    def __init__(self, widths: Sequence[int], rngs: nnx.Rngs) -> None:
        stem, fine, coarse, summary = widths
        self.stem = nnx.Conv(3, stem, (4, 4), strides=2, rngs=rngs)
        self.fine = stage(4 * stem, fine, 1, rngs)
        self.coarse = stage(4 * fine, coarse, 2, rngs)
        self.summary = nnx.Linear(coarse * (CROP // 8) ** 2, summary, rngs=rngs)
        self.norm = nnx.LayerNorm(summary, rngs=rngs)
        self.head = head(summary, 4 + _CLASSES, rngs)

    def __call__(self, crops: Float[Array, "batch proposals crop crop 3"]) -> Findings:
        x = nnx.relu(self.stem(_normalize(crops).reshape(-1, CROP, CROP, 3)))
        x = nnx.relu(self.fine(fold(x, 2)))
        x = nnx.relu(self.coarse(fold(x, 2)))
        x = self.head(nnx.gelu(self.norm(self.summary(x.reshape(*crops.shape[:2], -1)))))
        return Findings(x[..., 0], x[..., 1:3] / 4, x[..., 3] / 10, x[..., 4:])


class SceneEncoder(nnx.Module):
    def __init__(
        self, detector_widths: Sequence[int], inspector_widths: Sequence[int], *, rngs: nnx.Rngs
    ) -> None:
        self.detector = Detector(detector_widths, rngs)
        self.inspector = Inspector(inspector_widths, rngs)
