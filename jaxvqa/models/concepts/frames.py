"""Brings pictures to one size, and lays them on the network's canvas."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from jaxvqa.data.images import Pixels
from jaxvqa.models.concepts.network import CELL, Views

_LEAST_SIDE = 128  # a smaller picture is enlarged, so that its objects fall in different cells


@dataclasses.dataclass(frozen=True)
class Framing:
    size: Sequence[int]  # the frame's width and height
    mean: Sequence[float] = (0, 0, 0)  # of training's pixels
    spread: float = 1.0

    @staticmethod
    def of(sizes: Iterable[tuple[int, int]], longest: int) -> "Framing":
        """With the shape of the commonest size."""
        ((usual, _),) = Counter(sizes).most_common(1)
        scale = min(max(*usual, _LEAST_SIDE), longest) / max(usual)
        return Framing([max(2, 2 * round(side * scale / 2)) for side in usual])

    def standardising(self, frames: Sequence[Pixels]) -> "Framing":
        sample = np.stack([frame[::4, ::4] for frame in frames[:500]]).astype(float)
        mean = sample.mean(axis=(0, 1, 2))
        return Framing(self.size, mean.round().tolist(), max(round(1.5 * (sample - mean).std()), 8))

    def frame(self, pixels: Pixels) -> Pixels:
        size = (self.size[0], self.size[1])
        return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))

    @property
    def canvas(self) -> np.ndarray:
        """Its width and height."""
        return np.array(self.size) + CELL + -(np.array(self.size) + CELL) % (2 * CELL)

    def view(self, frame: Pixels, corner: Sequence[int], mirrored: bool) -> Views:
        """One row of a batch, with the frame's left and top edges at `corner`. It may be zoomed."""
        size = np.array(frame.shape[1::-1])
        (left, top), (right, bottom) = corner, self.canvas - size - corner
        seen = frame[:, ::-1] if mirrored else frame
        canvas = np.pad(seen, ((top, bottom), (left, right), (0, 0)), mode="edge")
        scale = np.array([-2 if mirrored else 2, 2]) / max(self.size) * self.size / size
        shift = -(size / 2 + corner) * scale
        return Views._make([canvas, scale.astype(np.float32), shift.astype(np.float32)])

    def in_pixels(self, places: np.ndarray, size: Sequence[int]) -> np.ndarray:
        """From `Views.in_picture` to the columns and rows of a picture of that size."""
        return (places * max(self.size) / 2 / self.size + 0.5) * size

    def places(self, pixels: np.ndarray, size: Sequence[int]) -> np.ndarray:
        return (pixels / size - 0.5) * self.size * 2 / max(self.size)
