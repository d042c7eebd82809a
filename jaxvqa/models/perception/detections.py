"""From the inspected proposals to a scene's objects, with their probabilities."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxvqa.models.perception.scene_encoder import CLASSIFIED, RADII
from jaxvqa.symbolic.clevr import CLEVR, RADIUS
from jaxvqa.symbolic.scenes import Probabilities, SceneObject

_PRESENT, _POSSIBLE = 0.5, 0.01
_OVERLAP = 0.8  # two detections closer than this share of their summed radii are one object
_DIGITS = 4


@dataclasses.dataclass(frozen=True)
class Detections:
    """What the encoder says of each proposal. Several may be of one object."""

    present: Float[np.ndarray, " proposals"]
    size: Int[np.ndarray, " proposals"]
    classes: Sequence[Float[np.ndarray, "proposals _values"]]  # for each attribute in CLASSIFIED
    position: Float[np.ndarray, "proposals 3"]
    pixel_coords: Float[np.ndarray, "proposals 3"]

    def distinct(self) -> tuple[list[int], list[int]]:
        """The likely proposals that can stand on the floor at once; then others that would fit."""
        order = np.lexsort((-self._confidence, self.present <= _PRESENT))
        kept: list[int] = []
        for index in order.tolist():
            if self.present[index] > _POSSIBLE and not self._clash[index, kept].any():
                kept.append(index)
        likely = int((self.present[kept] > _PRESENT).sum())
        return kept[:likely], kept[likely:]

    def object(self, index: int) -> SceneObject:
        chances = {"size": self._sizes(index)}
        chances |= {name: part[index] for name, part in zip(CLASSIFIED, self.classes, strict=True)}
        names = {name: CLEVR.attributes[name][int(each.argmax())] for name, each in chances.items()}
        names["size"] = CLEVR.attributes["size"][self.size[index]]
        x, y, _ = self.position[index].round(3).tolist()
        return SceneObject.of(
            names,
            position=(x, y, RADIUS[names["size"]]),
            pixel_coords=tuple(self.pixel_coords[index].round(2).tolist()),
            confidence=round(float(self._confidence[index]), _DIGITS),
            probabilities=Probabilities(
                round(float(self.present[index]), _DIGITS),
                {name: _by_value(name, each) for name, each in chances.items()},
            ),
        )

    def _sizes(self, index: int) -> Float[np.ndarray, " sizes"]:
        """Size is proposed, not classified, so its rival is a proposal of the other size."""
        rivals = self._clash[index] & (self.size != self.size[index])
        own, other = np.clip([self.present[index], self.present[rivals].max(initial=0)], 0, 0.9999)
        # Given that exactly one of the two is there; the one that was kept remains the likelier.
        share = min(other * (1 - own) / (other * (1 - own) + own * (1 - other)), 0.5)
        return np.where(np.arange(len(RADII)) == self.size[index], 1 - share, share)

    @functools.cached_property
    def _confidence(self) -> Float[np.ndarray, " proposals"]:
        return self.present * np.prod([part.max(-1) for part in self.classes], axis=0)

    @functools.cached_property
    def _clash(self) -> Bool[np.ndarray, "proposals proposals"]:
        apart = np.linalg.norm(self.position[:, None, :2] - self.position[:, :2], axis=-1)
        return apart < _OVERLAP * (RADII[self.size, None] + RADII[self.size])


def _by_value(attribute: str, chances: Float[np.ndarray, " values"]) -> dict[str, float]:
    """Without the values whose probability rounds to 0."""
    rounded = (round(chance, _DIGITS) for chance in chances.tolist())
    return {value: p for value, p in zip(CLEVR.attributes[attribute], rounded, strict=True) if p}
