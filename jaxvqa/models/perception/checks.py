"""Whether a detected scene explains its picture. The encoder reads a scene off anything."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool
from PIL import Image

from jaxvqa.data import camera
from jaxvqa.data.images import Pixels
from jaxvqa.errors import first_few
from jaxvqa.models.perception.framing import floor_colored
from jaxvqa.symbolic.clevr import RADIUS
from jaxvqa.symbolic.scenes import SceneObject

FOREIGN = "the picture holds something that is neither CLEVR's floor nor its objects"
UNSURE = 0.9  # an object's confidence
_GRID = (120, 80)  # coarse enough to average away noise and dithering
_REACH = 2.0  # an object with its shadow and the colour that it throws, over its radius
_EDGE = 22  # levels from one cell to the next; shadows are softer
_UNEXPLAINED = 12  # cells, where a small object in the distance covers about 25
_LEAST_TINT = 30  # any object that is not gray has more colour than this


def doubts(frame: Pixels, objects: Sequence[SceneObject]) -> tuple[str, ...]:
    """`frame` is the picture that CLEVR's camera would have taken, at any size."""
    cells = np.asarray(Image.fromarray(frame).resize(_GRID, Image.Resampling.BOX), np.int16)
    if not objects:
        return ("no object was found in the picture",)
    reasons = []
    if np.ptp(cells, axis=-1).max() < _LEAST_TINT:
        reasons.append("the picture has hardly any colour; it may be a greyscale copy")
    steps = np.hypot(*np.gradient(cells[..., 1]))
    if ((~floor_colored(cells) | (steps > _EDGE / 2)) & ~_near(objects)).sum() > _UNEXPLAINED:
        reasons.append(FOREIGN)
    if unsure := [str(item) for item in objects if (item.confidence or 0) < UNSURE]:
        reasons.append(f"it is hard to make out the {first_few(unsure, 3)}")
    return tuple(reasons)


def _near(objects: Sequence[SceneObject]) -> Bool[np.ndarray, "rows columns"]:
    scale = _GRID[0] / camera.WIDTH
    x, y, depth = camera.project(np.array([item.position for item in objects])).T
    reach = _REACH * np.array([RADIUS[item.size] for item in objects]) * camera.FOCAL_LENGTH / depth
    rows, columns = (np.indices(_GRID[::-1])[..., None] + 0.5) / scale
    return (np.hypot(columns - x, rows - y) < reach).any(axis=-1)
