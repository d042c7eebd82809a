"""The generalization gap: accuracy on questions like training's, less that on another split."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from jaxvqa.comparison.estimates import Outcomes

IN_DISTRIBUTION = "test_iid"


def reference_splits(splits: Collection[str], trained_hops: Sequence[int]) -> list[str]:
    """The splits whose questions are like those of training."""
    if IN_DISTRIBUTION in splits:
        return [IN_DISTRIBUTION]
    return [name for hops in sorted(set(trained_hops)) if (name := f"test_{hops}hop") in splits]


def gap(reference: Outcomes, other: Outcomes) -> dict[str, Any]:
    """One model's accuracy on `reference` less that on `other`, with its 95% interval.

    The interval joins the two accuracies' own, as Newcombe's does, with the correlation that
    comes from any scenes that both ask about.
    """
    scenes = np.union1d(reference.scenes, other.scenes)
    first, second = reference.estimate(scenes), other.estimate(scenes)
    # Each variance gets one more scene that disagrees, or a few that agree would prove no gap.
    variances = (
        estimate.mean_influence @ estimate.mean_influence + len(np.unique(each.scenes)) ** -2.0
        for estimate, each in ((first, reference), (second, other))
    )
    correlation = first.mean_influence @ second.mean_influence / math.sqrt(math.prod(variances))

    def margin(first_end: float, second_end: float) -> float:
        a, b = abs(first_end - first.value), abs(second_end - second.value)
        return math.sqrt(a**2 + b**2 - 2 * correlation * a * b)

    first_low, first_high = reference.accuracy().interval
    second_low, second_high = other.accuracy().interval
    value = (difference := first - second).value
    for_scenes = value - margin(first_low, second_high), value + margin(first_high, second_low)
    return {
        "value": value,
        "interval": list(difference.widened(for_scenes, limits=(-1, 1))),
        **difference.seeds_json(),
        "accuracies": [{"value": each.value, "spread": each.spread} for each in (first, second)],
    }
