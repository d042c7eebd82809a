"""Each step's metrics, as JSON Lines and as TensorBoard events."""

import contextlib
import json
import time
from collections.abc import Mapping
from pathlib import Path

import jax
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.proto.summary_pb2 import Summary

from jaxvqa.errors import InputError, os_errors
from jaxvqa.storage.files import read_bytes, write_text


class MetricsLog:
    """Only the first process writes. `SummaryWriter` would, on a thread whose errors are lost."""

    def __init__(self, workdir: Path, step: int) -> None:
        """Continues after `step`; anything later was logged by a run that did not get to save."""
        self._path = workdir / "metrics.jsonl"
        self._events = None
        if jax.process_index() == 0:
            lines = read_bytes(self._path).split(b"\n") if self._path.exists() else []
            kept = (line.decode(errors="replace") for line in lines if _is_before(line, step))
            write_text(self._path, "".join(f"{line}\n" for line in kept))
            with os_errors(f"cannot write in {workdir}"):
                self._events = EventsWriter(str(workdir / "events"))
            restart = SessionLog(status=SessionLog.START)  # TensorBoard drops later steps too
            self._events.write_event(Event(step=step + 1, session_log=restart))

    def write(self, step: int, phase: str, metrics: Mapping[str, float]) -> None:
        if self._events is None:
            return
        values = [Summary.Value(tag=f"{phase}/{k}", simple_value=v) for k, v in metrics.items()]
        event = Event(wall_time=time.time(), step=step, summary=Summary(value=values))
        try:
            with self._path.open("a", encoding="utf-8") as stream:
                stream.write(json.dumps({"step": step, "phase": phase, **metrics}) + "\n")
            self._events.write_event(event)
        except OSError as error:
            raise InputError(
                f"cannot write {self._path}: {error.strerror}. Earlier checkpoints are intact."
            ) from error

    def close(self) -> None:
        if self._events is not None:
            with contextlib.suppress(OSError):  # on a full disk, the next write reports it
                self._events.close()


def _is_before(line: bytes, step: int) -> bool:
    """A crash may leave half of a line, or a run of zeros, after the last that was saved."""
    try:
        return json.loads(line)["step"] <= step
    except (ValueError, KeyError, TypeError):
        return False
