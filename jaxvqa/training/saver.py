"""Writes checkpoints while training goes on."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxvqa.nn.parameters import Params
from jaxvqa.storage import checkpoints
from jaxvqa.training.devices import local
from jaxvqa.training.reporter import diverged
from jaxvqa.training.tasks import Task


class Saver:
    """Saves each step at most once, on another thread. Training waits for a copy to the host."""

    def __init__(
        self, workdir: Path, task: Task, config: dict[str, Any], last: checkpoints.Checkpoint | None
    ) -> None:
        self._workdir, self._probe = workdir, task.probe
        self._about = {"config": config, "metadata": task.metadata}
        self._saved_step = last.progress["step"] if last else None
        self._writer = ThreadPoolExecutor(max_workers=1)
        self._writing: Future[None] = self._writer.submit(lambda: None)

    def save(self, params: Params, state: Any, progress: dict[str, Any], finished: bool) -> None:
        if progress["step"] == self._saved_step:
            return
        self._writing.result()
        probe = self._probe(local(params)) if self._probe else None
        about = self._about | {"progress": progress, "finished": finished, "probe": probe}
        parts = jax.device_get(local({"params": params, "optimizer": by_name(state)}))
        self._saved_step = progress["step"]
        if jax.process_count() == 1:
            self._writing = self._writer.submit(self._write, parts, about)
        else:  # Orbax's barriers must keep their place among the steps' collectives
            self._write(parts, about)

    def check(self) -> None:
        """Raises the error of a save that has failed."""
        if self._writing.done():
            self._writing.result()

    def close(self) -> None:
        self._writer.shutdown()
        self.check()

    def _write(self, parts: dict[str, Any], about: dict[str, Any]) -> None:
        step = about["progress"]["step"]
        if not all(np.isfinite(array).all() for array in parts["params"].values()):
            raise diverged("a parameter", step)
        checkpoints.save(self._workdir, step, parts, about)


def by_name(state: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(state)
    return {jax.tree_util.keystr(path, simple=True, separator=":"): leaf for path, leaf in leaves}
