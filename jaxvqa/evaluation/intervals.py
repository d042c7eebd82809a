"""Accuracies with their uncertainty."""

import dataclasses
import math
import statistics
from collections.abc import Iterable

_Z = statistics.NormalDist().inv_cdf(0.975)


@dataclasses.dataclass(frozen=True)
class Accuracy:
    correct: int
    count: int

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> "Accuracy":
        outcomes = list(outcomes)
        return cls(sum(outcomes), len(outcomes))

    @property
    def value(self) -> float:
        return self.correct / self.count

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which unlike the normal one keeps its width at 0% and 100%."""
        centre = self.correct + _Z**2 / 2
        spread = _Z * math.sqrt(self.correct * (1 - self.value) + _Z**2 / 4)
        low, high = ((centre + side * spread) / (self.count + _Z**2) for side in (-1, 1))
        return (low if self.correct else 0.0, high if self.correct < self.count else 1.0)

    def to_json(self) -> dict[str, object]:
        return {
            "accuracy": self.value,
            "interval": list(self.interval),
            "correct": self.correct,
            "count": self.count,
        }
