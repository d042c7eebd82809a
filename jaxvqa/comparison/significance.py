"""Whether two models differ on the same questions by more than chance."""

from collections.abc import Sequence

import numpy as np
import scipy.signal
import scipy.stats
from jaxtyping import Bool, Float, Int


def paired_p(
    first: Bool[np.ndarray, " questions"],
    second: Bool[np.ndarray, " questions"],
    scenes: Int[np.ndarray, " questions"],
) -> float:
    """The two-sided p-value of the difference between two models' accuracies.

    Questions about one scene succeed and fail together, so the unit is the scene, with the number
    of questions by which the first model leads on it. If the models were alike, each lead could as
    well have the other sign. This is the exact share of such sign flips that give a difference at
    least as large. With one question a scene, it is McNemar's exact test.
    """
    _, scene = np.unique(scenes, return_inverse=True)
    leads = np.bincount(scene, first.astype(int) - second).astype(int)
    sizes = np.abs(leads[leads != 0])
    chances = np.ones(1)  # of each total of the leads that come out positive
    for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        group = np.zeros(size * count + 1)
        group[::size] = scipy.stats.binom.pmf(np.arange(count + 1), count, 0.5)
        chances = scipy.signal.convolve(chances, group).clip(0)
    smaller_side = (sizes.sum() - abs(leads.sum())) // 2
    return min(1.0, 2 * float(chances[: smaller_side + 1].sum()))


def holm(p_values: Sequence[float]) -> Float[np.ndarray, " tests"]:
    """Holm's correction, which bounds the chance of any false finding among all the tests."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]
