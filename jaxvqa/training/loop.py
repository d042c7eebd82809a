"""The training loop that every model shares."""

import contextlib
import dataclasses
import math
import signal
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax

from jaxvqa.errors import InputError
from jaxvqa.nn.parameters import Params, split_state
from jaxvqa.storage import checkpoints
from jaxvqa.training.devices import Devices, local, process_mean
from jaxvqa.training.metrics_log import MetricsLog
from jaxvqa.training.reporter import Reporter
from jaxvqa.training.saver import Saver, by_name
from jaxvqa.training.steps import make_step
from jaxvqa.training.tasks import Carry, Phase, Task

_STEPS_BETWEEN_POLLS = 10
_STEPS_BETWEEN_LOOKS = 5  # at the loss, which waits for the device


@dataclasses.dataclass(frozen=True)
class Progress:
    """The host's half of the training state. Keys and data order follow from the steps."""

    step: int = 0
    phase: int = 0
    phase_step: int = 0
    carry: Carry = dataclasses.field(default_factory=dict)
    best_score: float | None = None
    stale_validations: int = 0
    steps_run: dict[str, int] = dataclasses.field(default_factory=dict)
    scores: list[list[float]] = dataclasses.field(default_factory=list)  # [step, validation score]
    seconds: float = 0.0
    is_fit: bool = False  # the phase's loss has reached its `final_loss`

    def validated(self, score: float, fitted: bool = True) -> "Progress":
        noted = dataclasses.replace(self, scores=[*self.scores, [self.step, float(score)]])
        if self.best_score is None or score > self.best_score:
            return dataclasses.replace(noted, best_score=float(score), stale_validations=0)
        return dataclasses.replace(noted, stale_validations=self.stale_validations + fitted)

    def ends(self, phase: Phase) -> bool:
        best = -math.inf if self.best_score is None else self.best_score
        return (
            self.phase_step >= phase.steps
            or (phase.target is not None and best >= phase.target)
            or self.is_fit
            or (phase.patience is not None and self.stale_validations >= phase.patience)
        )

    def next_phase(self) -> "Progress":
        return Progress(self.step, self.phase + 1, steps_run=self.steps_run, scores=self.scores)


def train(task: Task, config: dict[str, Any], workdir: Path) -> tuple[Params, Progress]:
    """Runs the task's phases, going on from the workdir's latest checkpoint if it has one."""
    devices = Devices()
    saved = checkpoints.latest(workdir)
    if saved and saved.metadata != task.metadata:
        raise InputError(f"{workdir} was trained on other data; choose another --workdir")
    progress = Progress(**saved.progress) if saved else Progress()
    params = devices.replicate(saved.load("params") if saved else task.init())
    started = time.monotonic() - progress.seconds

    def timed() -> Progress:
        return dataclasses.replace(progress, seconds=time.monotonic() - started)

    with (
        _stop_requests() as stop,
        contextlib.closing(MetricsLog(workdir, progress.step)) as log,
        contextlib.closing(Saver(workdir, task, config, saved)) as saver,
    ):
        for phase in task.phases[progress.phase :]:
            state = _optimizer_state(phase, params, devices, saved if progress.phase_step else None)
            step = make_step(phase, devices, config["seed"])
            batches = prefetched(phase.batches(progress.phase_step))
            report = Reporter(phase, progress.phase_step, log)
            with contextlib.closing(report), contextlib.closing(batches):
                while not progress.ends(phase):
                    params, state, carry, metrics = step(
                        params, state, next(batches), progress.step, progress.carry
                    )
                    progress = _advanced(progress, phase, carry)
                    # The step before is read only now, so the device always has one to work on.
                    report.flush()
                    report.pending = progress.step, metrics
                    progress = _judged(progress, phase, params, report)
                    stops = _all_stop(stop, progress.step)
                    if stops or progress.step % config["checkpoint_every"] == 0:
                        report.flush()
                        finished = progress.ends(phase) and phase is task.phases[-1]
                        saver.save(params, state, vars(timed()), finished)
                    saver.check()
                    if stops:
                        raise KeyboardInterrupt(f"saved step {progress.step}; run again to resume")
                report.flush()
            progress = progress.next_phase()
        saver.save(params, (), vars(timed()), finished=True)
    return local(params), timed()


def _optimizer_state(
    phase: Phase, params: Params, devices: Devices, saved: checkpoints.Checkpoint | None
) -> Any:
    fresh = jax.jit(phase.optimizer.init, out_shardings=devices.replicated)(split_state(params)[0])
    if saved is None:
        return fresh
    leaves = saved.optimizer_state(list(by_name(fresh)))
    return devices.replicate(jax.tree.unflatten(jax.tree.structure(fresh), leaves))


def _judged(progress: Progress, phase: Phase, params: Params, report: Reporter) -> Progress:
    """Validates when that is due. The first score decides when a phase ends, or else its loss."""
    last = progress.phase_step == phase.steps
    due = last or not progress.phase_step % phase.validate_every
    if not due and (phase.final_loss is None or progress.phase_step % _STEPS_BETWEEN_LOOKS):
        return progress
    loss = report.read().get("loss")
    fitted = loss is None or loss <= phase.fitted_loss
    if phase.final_loss is not None and loss is not None and not last:
        if loss <= phase.final_loss:
            return dataclasses.replace(progress, is_fit=True)
        due &= fitted
    if not due or not phase.validate:
        return progress
    scores = {f"val_{name}": score for name, score in phase.validate(local(params)).items()}
    report.flush(scores)
    return progress.validated(next(iter(scores.values())), fitted)


def _advanced(progress: Progress, phase: Phase, carry: Carry) -> Progress:
    return dataclasses.replace(
        progress,
        step=progress.step + 1,
        phase_step=progress.phase_step + 1,
        carry=carry,
        steps_run=progress.steps_run | {phase.name: progress.phase_step + 1},
    )


def _all_stop(requested: threading.Event, step: int) -> bool:
    """Asking the other processes waits for the devices, so it is not done at every step."""
    if jax.process_count() > 1 and step % _STEPS_BETWEEN_POLLS:
        return False
    return process_mean(float(requested.is_set())) > 0


def prefetched(batches: Iterator[Any]) -> Generator[Any, None, None]:
    """Reads one batch ahead, on another thread."""
    with ThreadPoolExecutor(max_workers=1) as reader:
        ahead = reader.submit(next, batches)
        while True:
            batch, ahead = ahead.result(), reader.submit(next, batches)
            yield batch


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turns Ctrl-C and SIGTERM into an event, so that the loop can save before it stops."""
    requested = threading.Event()
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    previous = {number: signal.signal(number, lambda *_: requested.set()) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if requested.is_set():
        raise KeyboardInterrupt("training is complete and saved; run again to evaluate")
