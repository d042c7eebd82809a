"""Finds a CLEVR picture inside a screenshot, a plot or a margin."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxvqa.data.images import Pixels

_FLOOR_LEVELS, _FLOOR_TINT = (60, 185), 24  # of 255: the floor's brightness, and its most colour
_SMOOTH = 12  # the most that the floor changes from one pixel to the next
_FLAT, _STEP = 2, 6  # the most that a margin varies, and the least step at its end
_SMALLEST = 40  # pixels on a side
_RIVAL = 0.3  # a second floor of this share of the first's area is another picture
_MOST_PIXELS = 4_000_000  # a larger image is searched at a stride


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def of(self, pixels: Pixels) -> Pixels:
        return pixels[self.top : self.bottom, self.left : self.right]


def planar(pixels: Pixels) -> Pixels:
    """The same pixels, stored channel by channel: NumPy compares channels ten times as fast."""
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)).transpose(1, 2, 0)


def floor_colored(pixels: Float[np.ndarray, "height width 3"]) -> Bool[np.ndarray, "height width"]:
    darkest, brightest = pixels.min(axis=-1), pixels.max(axis=-1)
    within = (darkest >= _FLOOR_LEVELS[0]) & (brightest <= _FLOOR_LEVELS[1])
    return within & (brightest - darkest <= _FLOOR_TINT)


def without_margins(pixels: Pixels) -> Box:
    """What is left when rows and columns of the corner's colour are cut from the edges.

    The backdrop can be as flat as a margin, but it fades, where a margin ends in a step.
    """
    height, width, _ = pixels.shape
    whole = Box(0, 0, width, height)
    pixels = planar(pixels)
    away = (np.maximum(pixels, pixels[0, 0]) - np.minimum(pixels, pixels[0, 0])).max(axis=-1)
    columns, rows = (np.flatnonzero(away.max(axis) > _FLAT) for axis in (0, 1))
    if min(len(columns), len(rows)) < _SMALLEST:
        return whole
    box = Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
    inside = box.of(away)
    edges = zip((inside[:, 0], inside[0], inside[:, -1], inside[-1]), box, whole, strict=True)
    return box if any(np.median(edge) > _STEP for edge, at, end in edges if at != end) else whole


def floors(pixels: Pixels) -> list[Box]:
    """The box about the largest smooth gray region, and about any that rival it."""
    from scipy import ndimage

    stride = int(np.ceil((pixels[..., 0].size / _MOST_PIXELS) ** 0.5))
    seen = planar(pixels[::stride, ::stride]).astype(np.int16)
    smooth = ndimage.morphological_gradient(seen[..., 1], size=2) <= _SMOOTH
    regions, count = ndimage.label(floor_colored(seen) & smooth)
    areas, slices = np.bincount(regions.ravel())[1:], ndimage.find_objects(regions)
    boxes = [
        Box(*(stride * edge for edge in (columns.start, rows.start, columns.stop, rows.stop)))
        for region in np.argsort(-areas)[: min(count, 2)]
        for rows, columns in [slices[region]]
        if areas[region] >= _RIVAL * areas.max()
    ]
    return [b for b in boxes if min(b.right - b.left, b.bottom - b.top) >= _SMALLEST]
