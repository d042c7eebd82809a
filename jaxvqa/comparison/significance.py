"""Whether two models differ on the same questions by more than chance."""

import math
from collections.abc import Sequence

import numpy as np
import scipy.optimize
import scipy.signal
import scipy.special
import scipy.stats
from jaxtyping import Float, Int

from jaxvqa.comparison.estimates import Estimate, Outcomes, seed_margin

_SMALLEST_P = 1e-30  # that a test of seeds reports; quantiles of Student's t overflow far beyond


def paired_p(first: Outcomes, second: Outcomes) -> float:
    """The two-sided p-value of the difference between two models' mean accuracies.

    Questions about one scene succeed and fail together, so the unit is the scene. With one seed
    each, the test is exact. More seeds add their own uncertainty, and so never give a smaller p
    than the exact test of their means does.
    """
    _, scene = np.unique(first.scenes, return_inverse=True)
    scale = math.lcm(len(first.right), len(second.right))  # keeps the leads whole numbers
    leads = np.bincount(scene, scale * (first.right.mean(axis=0) - second.right.mean(axis=0)))
    exact = _sign_flip_p(leads.round().astype(int))
    if scale == 1:
        return exact
    return max(exact, _seeds_p(first.estimate(), second.estimate()))


def _seeds_p(first: Estimate, second: Estimate) -> float:
    """The level at which the interval of the difference, for scenes and seeds, just reaches 0."""
    scene_error = float(np.linalg.norm(first.mean_influence - second.mean_influence))

    def excess(log_p: float) -> float:
        tail = math.exp(log_p) / 2
        margins = scipy.special.ndtri(tail) * scene_error, seed_margin(tail, first, second)
        return math.hypot(*margins) - abs(first.value - second.value)

    if excess(0) >= 0:
        return 1
    if excess(lowest := math.log(_SMALLEST_P)) <= 0:
        return _SMALLEST_P
    return math.exp(scipy.optimize.brentq(excess, lowest, 0, xtol=1e-6))


def _sign_flip_p(leads: Int[np.ndarray, " scenes"]) -> float:
    """If the models were alike, the first's lead on each scene could as well have the other sign.

    This is the exact share of such sign flips that give a difference at least as large. With one
    question a scene, it is McNemar's exact test.
    """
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
