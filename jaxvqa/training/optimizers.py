"""The optimiser of the convolutional networks."""

from typing import Any

import optax

from jaxvqa.nn.parameters import Params

_WARMUP, _DECAY = 0.02, 0.7  # as shares of the steps


def muon(rate: float, steps: int, weight_decay: float) -> optax.GradientTransformation:
    """Muon for the hidden kernels and Adam for the rest, at a rate that ends at zero."""
    warmup, decay = (max(1, round(share * steps)) for share in (_WARMUP, _DECAY))
    rising = optax.linear_schedule(rate / warmup, rate, warmup)
    schedule = optax.join_schedules(
        [rising, optax.linear_schedule(rate, 0, decay)], [steps - decay]
    )

    def layouts(params: Params) -> dict[str, Any]:
        return {
            name: optax.contrib.MuonDimensionNumbers(tuple(range(array.ndim - 1)), array.ndim - 1)
            if name.endswith("kernel") and ".head." not in name
            else None
            for name, array in params.items()
        }

    options: dict[str, Any] = {"muon_weight_dimension_numbers": layouts, "consistent_rms": 0.2}
    descent = optax.contrib.muon(schedule, weight_decay=weight_decay, **options)
    return optax.chain(optax.clip_by_global_norm(2.0), descent)
