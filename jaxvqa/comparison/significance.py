"""Whether two models differ on the same questions by more than chance."""

from collections.abc import Sequence

import numpy as np
import scipy.stats
from jaxtyping import Bool, Float, Int

_ENOUGH_SCENES = 20  # for a mean over them to be about normal


def paired_p(
    first: Bool[np.ndarray, " questions"],
    second: Bool[np.ndarray, " questions"],
    scenes: Int[np.ndarray, " questions"],
) -> float:
    """The two-sided p-value for two models' being right equally often.

    Questions about one scene succeed and fail together, so the unit is the scene, with the number
    of questions by which the first model leads on it. With one question a scene, the sign test
    here is McNemar's exact test.
    """
    _, scene = np.unique(scenes, return_inverse=True)
    leads = np.bincount(scene, first.astype(int) - second)
    differing = leads[leads != 0]
    if not differing.size:
        return 1.0
    if differing.size < _ENOUGH_SCENES or np.ptp(np.abs(differing)) == 0:
        return float(scipy.stats.binomtest(int((differing > 0).sum()), differing.size).pvalue)
    return float(scipy.stats.ttest_1samp(leads, 0).pvalue)


def holm(p_values: Sequence[float]) -> Float[np.ndarray, " tests"]:
    """Holm's correction, which bounds the chance of any false finding among all the tests."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]
