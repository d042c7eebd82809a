"""From the doubts about an answer to the probability that it is right.

The log-odds are a base, less a weight for each kind of doubt. `benchmarks.calibration` fits them,
on CLEVR-Humans' tuning questions and on generated ones.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

from jaxvqa.models.parsers.chart.doubts import Doubt
from jaxvqa.storage.files import read_json
from jaxvqa.storage.weights import PRETRAINED

FILE = PRETRAINED / "calibration.json"
DOUBTFUL_BELOW = 0.95
# These have weights. The amount of any other kind is a probability already.
KINDS = (
    *("misfit", "unknown", "foreign", "skipped", "typo", "rival", "passed_over"),
    *("unmatched", "several", "picked", "misnamed", "close"),
)
_WORTH_SAYING = 0.4  # in log-odds


@functools.cache
def _fitted() -> dict[str, Any]:
    return read_json(FILE)


def evidence(doubts: Sequence[Doubt]) -> dict[str, float]:
    """The greatest amount of each kind."""
    return {doubt.kind: doubt.amount for doubt in sorted(doubts, key=lambda doubt: doubt.amount)}


def confidence(doubts: Sequence[Doubt], from_people: bool) -> float:
    """People's questions have a lower base than generated ones, since their answers may err."""
    weights, amounts = _fitted()["weights"], evidence(doubts)
    odds = _fitted()["base"]["people" if from_people else "generated"]
    odds -= sum(weights[kind] * amounts[kind] for kind in amounts if kind in weights)
    chances = (1 - amount for kind, amount in amounts.items() if kind not in weights)
    return math.prod(chances, start=1 / (1 + math.exp(-odds)))


def reasons(doubts: Sequence[Doubt]) -> tuple[str, ...]:
    """Those that weigh enough to be worth saying, or else the one that weighs most."""
    weights = _fitted()["weights"]
    weighed = {
        each.reason: each.amount * weights.get(each.kind, 1 / (1 - DOUBTFUL_BELOW))
        for each in doubts
    }
    least = min(_WORTH_SAYING, max(weighed.values(), default=0))
    return tuple(reason for reason, weight in weighed.items() if weight >= least)
