"""What a user's network gives on a fixed input, which a checkpoint keeps beside its weights.

The code may be reworded freely. If it comes to compute something else, the weights are not its own.
"""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxvqa.errors import InputError

Probe = dict[str, Any]  # as JSON: the "outputs", the "device", and whatever gives the input again
PROBE_ROWS = 4
# A share of the largest output. Another kind of device rounds otherwise, above all in bfloat16.
_TOLERANCE, _TOLERANCE_ELSEWHERE = 0.005, 0.05
_IMPOSSIBLE = -1e3  # stands for a log-probability of minus infinity, which JSON lacks


def probe_tokens(vocabulary: int, length: int, first: int) -> np.ndarray:
    """Word numbers from `first` up. NumPy never changes what `RandomState` draws."""
    draws = np.random.RandomState(0).randint(
        min(first, vocabulary - 1), vocabulary, PROBE_ROWS * length
    )
    return draws.reshape(PROBE_ROWS, length).astype(np.int32)


def observed(outputs: Any, **inputs: Any) -> Probe:
    values = np.nan_to_num(np.asarray(outputs, float), neginf=_IMPOSSIBLE).clip(_IMPOSSIBLE)
    return {"outputs": values.tolist(), "device": jax.devices()[0].device_kind, **inputs}


def check_probe(stored: Mapping[str, Any], now: Probe, network: str) -> None:
    before, after = np.array(stored["outputs"]), np.array(now["outputs"])
    tolerance = _TOLERANCE if stored["device"] == now["device"] else _TOLERANCE_ELSEWHERE
    scale = np.abs(before[before > _IMPOSSIBLE]).max(initial=0)
    exact = [key for key in stored if key not in ("outputs", "device")]
    if (
        before.shape != after.shape
        or np.abs(before - after).max() > tolerance * scale + 1e-5
        or any(stored[key] != now[key] for key in exact)
    ):
        raise InputError(
            f"the code of the network {network} has changed since these weights were trained: on a "
            "fixed input it now gives other outputs. Restore the code, or train in another workdir"
        )
