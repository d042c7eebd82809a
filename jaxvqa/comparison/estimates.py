"""Accuracies and their differences, which vary with the scenes drawn and the seeds trained."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.special
from jaxtyping import Bool, Float, Int

from jaxvqa.evaluation.intervals import Accuracy

Interval = tuple[float, float]
_TAIL = 0.025


@dataclasses.dataclass(frozen=True)
class Estimate:
    """A figure for each of a model's seeds, with how much each scene moves that figure."""

    by_seed: Float[np.ndarray, " seeds"]
    influence: Float[np.ndarray, "seeds scenes"]

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference between two figures of the same seeds."""
        return Estimate(self.by_seed - other.by_seed, self.influence - other.influence)

    @property
    def seeds(self) -> int:
        return len(self.by_seed)

    @property
    def value(self) -> float:
        return float(self.by_seed.mean())

    @property
    def spread(self) -> float | None:
        """The standard deviation between seeds."""
        return float(self.by_seed.std(ddof=1)) if self.seeds > 1 else None

    @property
    def mean_influence(self) -> Float[np.ndarray, " scenes"]:
        return self.influence.mean(axis=0)

    @property
    def seed_variance(self) -> float:
        """Of the mean, over new seeds on the same scenes."""
        return (self.spread or 0) ** 2 / self.seeds

    @property
    def shared_variance(self) -> float:
        """The part of that which is also in the variance over scenes: seeds fail on their own."""
        if self.seeds == 1:
            return 0
        return float(self.influence.var(axis=0, ddof=1).sum()) / self.seeds

    def widened(self, interval: Interval, limits: Interval = (0, 1)) -> Interval:
        """A 95% interval that allows for scenes, made to allow for seeds too."""
        if self.seeds == 1:
            return interval
        added = seed_margin(_TAIL, self)
        low, high = (math.hypot(end - self.value, added) for end in interval)
        return max(self.value - low, limits[0]), min(self.value + high, limits[1])

    def seeds_json(self) -> dict[str, Any]:
        return {"seeds": self.seeds, "by_seed": self.by_seed.tolist(), "spread": self.spread}


class Outcomes(NamedTuple):
    right: Bool[np.ndarray, "seeds questions"]
    scenes: Int[np.ndarray, " questions"]

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        return cls(*map(np.hstack, zip(*parts, strict=True)))

    def at(self, positions: Sequence[int]) -> "Outcomes":
        return Outcomes(self.right[:, positions], self.scenes[positions])

    def accuracy(self) -> Accuracy:
        """Of all the seeds' answers. Its interval allows for scenes alone."""
        scenes = self.scenes.tolist() * len(self.right)
        return Accuracy.of(zip(scenes, self.right.ravel().tolist(), strict=True))

    def estimate(self, among: Int[np.ndarray, " scenes"] | None = None) -> Estimate:
        """The accuracy. Estimates that are to be combined are `among` the same sorted scenes."""
        among = np.unique(self.scenes) if among is None else among
        by_seed, places = self.right.mean(axis=1), np.searchsorted(among, self.scenes)
        residuals = (self.right - by_seed[:, None]) / len(places)
        return Estimate(by_seed, np.array([np.bincount(places, r, len(among)) for r in residuals]))


def seed_margin(tail: float, *models: Estimate) -> float:
    """What seeds add, in quadrature, to the margin of error of one model or of two's difference.

    It is the margin of Welch's t interval, less the part that the scenes' margin already has.
    """
    varied = [model for model in models if model.seed_variance]
    if not varied:
        return 0
    variance = sum(model.seed_variance for model in varied)
    freedom = variance**2 / sum(model.seed_variance**2 / (model.seeds - 1) for model in varied)
    # Two seeds that happen to agree would hide their model's variance from Welch's formula.
    if any(model.seeds == 2 for model in models):
        freedom = 1
    counted = scipy.special.ndtri(tail) ** 2 * sum(model.shared_variance for model in models)
    return math.sqrt(max(0, scipy.special.stdtrit(freedom, tail) ** 2 * variance - counted))
