"""Whether a detected scene explains its picture. The encoder reads a scene off anything."""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Bool, Int
from PIL import Image

from jaxvqa.data import camera
from jaxvqa.data.images import Pixels
from jaxvqa.errors import first_few
from jaxvqa.models.perception.appearance import Appearance
from jaxvqa.models.perception.framing import floor_colored, planar
from jaxvqa.models.perception.outlines import Mask, Outline, grown
from jaxvqa.symbolic.clevr import RADIUS
from jaxvqa.symbolic.scenes import SceneObject

_FOREIGN = "the picture holds something that is neither CLEVR's floor nor its objects"
UNSURE = 0.9  # an object's confidence
_GRID = (120, 80)  # coarse enough to average away noise and dithering
_REACH = 2.0  # an object with its shadow and the colour that it throws, over its radius
_EDGE = 22  # levels from one cell to the next; shadows are softer
_UNEXPLAINED = 12  # cells, where a small object in the distance covers about 25
_ONE_THING = 500  # cells; more than that has no one place
_LEAST_TINT = 30  # any object that is not gray has more colour than this
_FLOOR = (125, 125, 124)  # its median in CLEVR
_BLURRED = 5.0  # pixels of the frame across an edge; 2.5 in CLEVR, and misreadings start near 6
_STRAY_TINT, _STRAY = 32, 6  # levels, and how many of every fourth pixel may have more colour


def doubts(
    frame: Pixels, objects: Sequence[SceneObject], outlines: Sequence[Outline], mask: Mask
) -> tuple[str, ...]:
    """`frame` is the picture that CLEVR's camera would have taken; see `fit_outlines`."""
    if not objects:
        return ("no object was found in the picture",)
    cells = planar(np.asarray(Image.fromarray(frame).resize(_GRID, Image.Resampling.BOX), np.int16))
    reasons = []
    if np.ptp(cells, axis=-1).max() < _LEAST_TINT:
        reasons.append("the picture has hardly any colour; it may be a greyscale copy")
    steps = np.hypot(*np.gradient(cells[..., 1]))
    odd = np.argwhere((~floor_colored(cells) | (steps > _EDGE / 2)) & ~_near(objects))[:, ::-1]
    if len(odd) > _ONE_THING:
        reasons.append(_FOREIGN)
    elif len(odd) > _UNEXPLAINED:
        reasons.append(_foreign_at(odd * frame.shape[1] / _GRID[0], objects, outlines))
    # What is wrong with the whole picture would be said again of each object.
    reasons = reasons or list(_mismatches(frame, objects, outlines, mask))
    if unsure := [item for item in objects if (item.confidence or 0) < UNSURE]:
        reasons.append(f"it is hard to make out the {first_few(unsure, 3)}")
    return tuple(reasons)


def holds_something_else(reasons: Sequence[str]) -> bool:
    return any(reason.startswith(_FOREIGN) for reason in reasons)


def _mismatches(
    frame: Pixels, objects: Sequence[SceneObject], outlines: Sequence[Outline], mask: Mask
) -> Iterator[str]:
    floor = frame[::8, ::8][mask[::8, ::8] == 0]
    exposure = np.maximum(np.median(floor, axis=0), 1) / _FLOOR if len(floor) else np.ones(3)
    looks = [
        (item, Appearance(item, outline, exposure.astype(np.float32)))
        for item, outline in zip(objects, outlines, strict=True)
    ]
    widths = np.concatenate([look.edge_widths() for _, look in looks])
    if widths.size and np.median(widths) > _BLURRED:
        yield "the picture is blurred, so shapes and materials may be misread"
        return
    if colors := [item for item, look in looks if look.has_foreign_color()]:
        yield f"what was read as the {first_few(colors, 3)} may have a colour that CLEVR lacks"
    if shapes := [item for item, look in looks if look.has_foreign_shape()]:
        yield f"what was read as the {first_few(shapes, 3)} may have a shape that CLEVR lacks"
    elif len(stray := _stray(frame, mask)) > _STRAY:
        yield _foreign_at(stray, objects, outlines)


def _foreign_at(
    points: np.ndarray, objects: Sequence[SceneObject], outlines: Sequence[Outline]
) -> str:
    gaps = [np.abs(each.points - points[len(points) // 2]).sum(1).min() for each in outlines]
    return f"{_FOREIGN}; the nearest object is the {objects[gaps.index(min(gaps))]}"


def _stray(frame: Pixels, mask: Mask) -> Int[np.ndarray, "pixels 2"]:
    """The columns and rows of coloured pixels that are close to no object, at half resolution."""
    taken = mask[::2, ::2] > 0
    taken[3:] = taken[3:] | taken[:-3]  # an object colours the floor beneath it
    colored = np.ptp(planar(frame[::2, ::2]), axis=-1) > _STRAY_TINT
    return 2 * np.argwhere(colored & ~grown(taken, 2))[:, ::-1]


def _near(objects: Sequence[SceneObject]) -> Bool[np.ndarray, "rows columns"]:
    scale = _GRID[0] / camera.WIDTH
    x, y, depth = camera.project(np.array([item.position for item in objects])).T
    reach = _REACH * np.array([RADIUS[item.size] for item in objects]) * camera.FOCAL_LENGTH / depth
    columns, rows = ((np.arange(count) + 0.5) / scale for count in _GRID)
    across, down = (columns - x[:, None]) ** 2, (rows - y[:, None]) ** 2
    return (across[:, None] + down[..., None] < reach[:, None, None] ** 2).any(axis=0)
