"""Whether an object looks as its reading says that it should, inside and along its outline.

The limits were set on renders and on half of the real images of benchmarks/picture_doubts.py.
"""

import numpy as np
from jaxtyping import Bool, Float

from jaxvqa.models.perception.outlines import DIRECTIONS, RAYS, Outline
from jaxvqa.symbolic.scenes import SceneObject

Tint = Float[np.ndarray, "rays samples"]

# The median pixel of rubber in renders. Metal has the same tint, and is darker.
_TYPICAL = {
    "gray": (85, 84, 82),
    "red": (116, 53, 52),
    "blue": (60, 78, 127),
    "green": (49, 91, 39),
    "brown": (101, 77, 44),
    "purple": (101, 55, 119),
    "cyan": (58, 126, 124),
    "yellow": (139, 134, 63),
}
# Metal mirrors its neighbours and the dark sky. Two colours' angle, in degrees, ignores brightness.
_ANGLE = {"rubber": 3.5, "metal": 4.8}  # the most for the best 30% of an object
_BRIGHTNESS = {"rubber": (0.68, 1.42), "metal": (0.4, 1.22)}  # of the median, over the typical
_BRIGHTEST_METAL_SPHERE = 0.98  # it mirrors the most sky
_PATCH_ANGLE = {"rubber": 11.0, "metal": 24.0}  # beyond it, a pixel is of something else
_PATCH = 0.12  # of an object's pixels
_LEAST_SHADING = {"sphere": 0.05, "cylinder": 0.025, "cube": 0.015}  # the range of its brightness
_LEAST_SAMPLES, _LEAST_RAYS = 60, RAYS // 2  # a mostly hidden object gives little evidence
_FAINT_EDGE, _CLEAR_STEP = 8, 25  # levels
_MOST_ASTRAY = {"gray": 0.19, "other": 0.15}  # of the rays; gray has faint edges against the floor
_MOST_GAP, _LOOSE_GAP = 1.1, 1.35  # samples; the second is for gray, and for a cube's corners
_SEARCH = 6  # samples on either side of an outline
_DOWNWARD = DIRECTIONS[:, 1] > 0.6
_DARK = 10  # levels; the tint of a darker pixel is mostly noise
_SPILL = 0.6  # of an object's tint, just outside it; the colour that it throws is fainter
_EDGE_REACH = 5  # pixels on either side of an outline


class Appearance:
    """One detected object's pixels, compared with its attributes."""

    def __init__(self, item: SceneObject, outline: Outline, exposure: Float[np.ndarray, " 3"]):
        """`exposure` is the colour of the picture's floor, over that of CLEVR's."""
        self._color, self._material, self._shape = (str(value) for value in item.kind[1:])
        self._outline = outline
        colors = outline.colors / exposure[:, None, None]
        typical = np.array(_TYPICAL[self._color], np.float32)
        length = np.sqrt((colors**2).sum(0)) + 1e-3
        self._tints = (colors - colors.mean(0)) / (colors.mean(0) + _DARK)
        self._brightness = length / np.linalg.norm(typical)
        likeness = np.einsum("c,crs->rs", typical / np.linalg.norm(typical), colors) / length
        self._angles = np.degrees(np.arccos(likeness.clip(-1, 1)))
        # The outline is only as exact as this, and colours blend across it.
        self._slack = max(3, round(1.5 / outline.step))
        self._beyond = np.arange(length.shape[1]) - outline.ends[:, None].astype(int)
        self._inside = outline.shown & (self._beyond <= -self._slack)
        self._inside[:, :4] = False  # the rays crowd together at the centre
        self._open = self._at(outline.shown, -self._slack) & self._at(outline.alone, self._slack)
        close = np.abs(self._beyond) <= max(2, round(1 / outline.step))
        self._edge = (outline.edges * close).max(1)
        # Under a sphere lies a sharp shadow of its own colour.
        self._judged = self._open & ~_DOWNWARD if self._shape == "sphere" else self._open

    def has_foreign_color(self) -> bool:
        if self._inside.sum() < _LEAST_SAMPLES:
            return False
        darkest, brightest = _BRIGHTNESS[self._material]
        if (self._material, self._shape) == ("metal", "sphere"):
            brightest = _BRIGHTEST_METAL_SPHERE
        (angle,) = _quantiles(self._angles[self._inside], 0.3)
        (brightness,) = _quantiles(self._brightness[self._inside], 0.5)
        return bool(angle > _ANGLE[self._material] or not darkest < brightness < brightest)

    def has_foreign_shape(self) -> bool:
        """Its edge is not on its outline, or it is unshaded, or something else shows within it."""
        if self._inside.sum() < _LEAST_SAMPLES:
            return False
        dark, bright = _quantiles(self._brightness[self._inside], 0.05, 0.95)
        patch = (self._angles[self._inside] > _PATCH_ANGLE[self._material]).mean()
        tint, paint = (None, "gray") if self._color == "gray" else (self._own_tint(), "other")
        loose = paint == "gray" or self._shape == "cube"
        return bool(
            self._astray(tint).sum() > _MOST_ASTRAY[paint] * max(self._open.sum(), _LEAST_RAYS)
            or self._gap(tint) > (_LOOSE_GAP if loose else _MOST_GAP)
            or bright - dark < _LEAST_SHADING[self._shape] * bright
            or (patch > _PATCH and not self.has_foreign_color())
        )

    def edge_widths(self) -> Float[np.ndarray, " _edges"]:
        """In pixels: the whole step in colour across the outline, over its steepest slope."""
        colors, reach = self._outline.colors, round(_EDGE_REACH / self._outline.step)
        steps = np.abs(self._at(colors, reach) - self._at(colors, -reach)).max(0)
        widths = steps * self._outline.edge_span / (self._edge + 1e-3)
        return widths[self._open & (steps > _CLEAR_STEP)]

    def _own_tint(self) -> Tint:
        """How much of the object's tint each sample has: about 1 inside it, and 0 on the floor."""
        own = self._tints[:, self._inside].mean(1)
        return np.einsum("c,crs->rs", own, self._tints) / (own @ own + 1e-6)

    def _gap(self, tint: Tint | None) -> float:
        """The mean gap from the edge to the outline, once that is moved and grown to fit best."""
        outline = self._outline
        rays = self._judged & self._at(outline.alone, _SEARCH) & self._at(outline.shown, -_SEARCH)
        if rays.sum() < _LEAST_RAYS:
            return 0.0
        edges = outline.edges if tint is None else (-np.gradient(tint, axis=1)).clip(0)
        weights = (edges * (np.abs(self._beyond) <= _SEARCH))[rays] ** 3
        gaps = (weights * self._beyond[rays]).sum(1) / (weights.sum(1) + 1e-9)
        moves = np.column_stack([DIRECTIONS[rays], np.ones(len(gaps))])
        return float(np.abs(gaps - moves @ np.linalg.lstsq(moves, gaps, rcond=None)[0]).mean())

    def _astray(self, tint: Tint | None) -> Bool[np.ndarray, " rays"]:
        """The rays on which the object does not end where its outline does."""
        outline, distance = self._outline, np.abs(self._beyond)
        nearby = outline.shown & (distance >= self._slack) & (distance < self._slack + 8)
        nearby &= (self._beyond < 0) | outline.alone
        elsewhere = (outline.edges * nearby).max(1) > 2 * self._edge + 3
        astray = elsewhere | (self._edge < _FAINT_EDGE)
        if tint is not None:
            astray |= self._at(tint, self._slack) > _SPILL
        return astray & self._judged

    def _at(self, values: np.ndarray, beyond: int) -> np.ndarray:
        """On each ray, the sample that lies so far outside the outline."""
        samples = (self._outline.ends.astype(int) + beyond).clip(0, values.shape[-1] - 1)
        return values[..., np.arange(RAYS), samples]


def _quantiles(values: Float[np.ndarray, " values"], *shares: float) -> list[float]:
    """On so few values, `np.quantile` takes several times as long."""
    ordered = np.sort(values)
    return [ordered[int(share * len(ordered))] for share in shares]
