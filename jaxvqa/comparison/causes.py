"""Which shortcuts explain a model's mistakes once the other shortcuts are allowed for.

Shortcuts overlap: dropping a hop often gives an answer that is off by one. So the mistakes are
fitted with a mixture, in which each comes from one shortcut or from noise. A shortcut is a cause
if the fit is clearly worse without it.
"""

import functools
from collections import Counter
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxvqa.evaluation.shortcuts import SHORTCUTS, Mistake, shuffled_answers

MIN_MISTAKES = 10
_MIN_GAIN = 6.0  # in log-likelihood; chance gives a shortcut that less than once in 1,000 times
_MIN_SHARE = 0.05
_NOISE = "noise"
_FIT_STEPS = 100
_SLIPS = {-1: "off_by_one", 1: "off_by_one"} | dict.fromkeys((-3, -2, 2, 3), _NOISE)


def causes(mistakes: Sequence[Mistake]) -> dict[str, float]:
    """The share of the mistakes that each cause accounts for, the largest first."""
    if len(mistakes) < MIN_MISTAKES:
        return {}
    fit, kept = functools.cache(_Mixture(mistakes).fit), list[str]()
    while others := [name for name in SHORTCUTS if name not in kept]:
        # Of shortcuts that always agree, rounding lets the first stand for all.
        best = max(others, key=lambda name: round(fit(*kept, name)[0], 3))
        if fit(*kept, best)[0] - fit(*kept)[0] < _MIN_GAIN:
            break
        kept.append(best)
    for name in list(kept):
        rest = [other for other in kept if other != name]
        if fit(*kept)[0] - fit(*rest)[0] < _MIN_GAIN:
            kept = rest
    shares = fit(*kept)[1].most_common()
    return {name: share for name, share in shares if name != _NOISE and share >= _MIN_SHARE}


class _Mixture:
    """Noise is the model's own answers shuffled, or a miscount by two or three."""

    def __init__(self, mistakes: Sequence[Mistake]) -> None:
        shortcuts = [name for name in SHORTCUTS if name not in _SLIPS.values()]
        self._names = [_NOISE, *shortcuts, *_SLIPS.values()]
        sources = [
            [shuffled, *(Counter(m.shortcuts.get(name, ())) for name in shortcuts), *_slips(m)]
            for m, shuffled in zip(mistakes, shuffled_answers(mistakes), strict=True)
        ]
        # [mistakes, sources]: whether a source can give a wrong answer, and this one how likely.
        self._applies = np.array([[bool(each) for each in row] for row in sources])
        self._chances: Float[np.ndarray, "mistakes sources"] = np.array(
            [
                [each[m.answer] / max(each.total(), 1) for each in row]
                for m, row in zip(mistakes, sources, strict=True)
            ]
        )

    def fit(self, *shortcuts: str) -> tuple[float, Counter[str]]:
        """The log-likelihood with only these shortcuts, by EM, and the share of each."""
        weights = np.isin(self._names, [_NOISE, *shortcuts]).astype(float)
        for _ in range(_FIT_STEPS):
            given, possible = self._chances @ weights, self._applies @ weights
            counts = weights * (self._chances.T @ (1 / given))
            weights = counts / np.maximum(self._applies.T @ (1 / possible), 1e-12)
        shares: Counter[str] = Counter()
        for name, count in zip(self._names, counts.tolist(), strict=True):
            shares[name] += count / len(given)
        return float(np.log(given / possible).sum()), shares


def _slips(mistake: Mistake) -> list[Counter]:
    truth = mistake.truth
    return [
        Counter([truth + by] if isinstance(truth, int) and truth >= -by else []) for by in _SLIPS
    ]
