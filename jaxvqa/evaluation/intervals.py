"""Accuracies with their uncertainty."""

import dataclasses
import math
import statistics
from collections import Counter
from collections.abc import Hashable, Iterable

_Z = statistics.NormalDist().inv_cdf(0.975)
# The variance of one more scene, whose questions all succeed or all fail. Without it, a few
# scattered errors would pass for evidence that no scene ever fails as a whole.
_PRIOR = 0.5


@dataclasses.dataclass(frozen=True)
class Accuracy:
    correct: int
    count: int
    design_effect: float = 1.0  # how many of these questions tell as much as one independent one

    @classmethod
    def of(cls, outcomes: Iterable[tuple[Hashable, bool]]) -> "Accuracy":
        """From each question's scene, and whether it was answered correctly."""
        asked, right = Counter[Hashable](), Counter[Hashable]()
        for scene, is_right in outcomes:
            asked[scene] += 1
            right[scene] += is_right
        count, share = asked.total(), right.total() / asked.total()
        by_scene = sum((right[s] - share * size) ** 2 for s, size in asked.items())
        by_scene += _PRIOR * sum(size**2 for size in asked.values()) / len(asked)
        by_question = count * share * (1 - share) + _PRIOR * count / len(asked)
        return cls(right.total(), count, max(1.0, by_scene / by_question))

    @property
    def value(self) -> float:
        return self.correct / self.count

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, for as many independent questions as these are worth (Kish)."""
        count = self.count / self.design_effect
        centre = count * self.value + _Z**2 / 2
        spread = _Z * math.sqrt(count * self.value * (1 - self.value) + _Z**2 / 4)
        low, high = ((centre + side * spread) / (count + _Z**2) for side in (-1, 1))
        return (low if self.correct else 0.0, high if self.correct < self.count else 1.0)

    def to_json(self) -> dict[str, object]:
        return {
            "accuracy": self.value,
            "interval": list(self.interval),
            "correct": self.correct,
            "count": self.count,
        }
