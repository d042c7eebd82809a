"""Reads each step's metrics off the device, and checks, logs and shows them."""

import itertools
import math
from typing import Any

import jax
import tqdm

from jaxvqa.errors import InputError
from jaxvqa.training.metrics_log import MetricsLog
from jaxvqa.training.tasks import Phase

Metrics = dict[str, Any]  # numbers, which may still be on the device
# A phase that stops when it has learned is mostly far shorter than its most steps.
_OPEN_ENDED = "{desc}: step {n_fmt} of at most {total_fmt} [{elapsed}, {rate_fmt}{postfix}]"


class Reporter:
    def __init__(self, phase: Phase, done: int, log: MetricsLog) -> None:
        self._phase, self._log, self._shown = phase.name, log, dict[str, float]()
        self.pending: tuple[int, Metrics] | None = None  # a step that has yet to be reported
        stops_early = (phase.target, phase.patience, phase.final_loss) != (None, None, None)
        self._bar = tqdm.tqdm(
            desc=phase.name,
            total=phase.steps,
            initial=done,
            mininterval=1,
            disable=jax.process_index() > 0,
            bar_format=_OPEN_ENDED if stops_early else None,
            postfix="compiling",
        )

    def read(self) -> dict[str, float]:
        """The pending step's metrics, once the device has them."""
        step, metrics = self.pending or (0, {})
        values = {name: float(value) for name, value in jax.device_get(metrics).items()}
        for name in ("loss", "gradient_norm"):
            if not math.isfinite(values.get(name, 0.0)):
                raise diverged(f"the {name.replace('_', ' ')}", step - 1)
        return values

    def flush(self, scores: Metrics | None = None) -> None:
        if self.pending is None:
            return
        metrics = self.read()
        self._log.write(self.pending[0], self._phase, metrics | (scores or {}))
        self.pending = None
        self._shown |= {name: metrics[name] for name in ("loss", "reward") if name in metrics}
        self._shown.update(itertools.islice((scores or {}).items(), 1))
        self._bar.set_postfix(self._shown, refresh=False)
        self._bar.update()

    def close(self) -> None:
        self._bar.close()


def diverged(what: str, step: int) -> InputError:
    return InputError(
        f"{what} is not finite after step {step}; try a lower learning rate. "
        "Earlier checkpoints are intact."
    )
