"""Orbax checkpoints of the whole training state.

Arrays are saved from the host, so a checkpoint restores on any number of devices.
"""

import contextlib
import dataclasses
import logging
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from orbax.checkpoint import v1 as ocp

from jaxvqa.errors import InputError, first_few
from jaxvqa.storage.formats import CHECKPOINT_VERSION, check_format
from jaxvqa.storage.migrations import current_checkpoint, named_optimizer_state

Arrays = dict[str, np.ndarray]
_KEPT = ocp.training.preservation_policies.LatestN(2)


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    path: Path
    config: dict[str, Any]
    metadata: dict[str, Any]
    progress: dict[str, Any]
    checksums: dict[str, int]
    finished: bool
    probe: dict[str, Any] | None = None

    def load(self, part: str) -> Arrays:
        """The arrays saved as "params" or "optimizer"."""
        if part not in self.checksums:
            return {}
        try:
            arrays = ocp.load_checkpointables(self.path, {part: None})[part]
        except Exception as error:  # Orbax and TensorStore raise many types for a bad file
            raise _damaged(self.path, error) from error
        if _checksum(arrays) != self.checksums[part]:
            raise _damaged(self.path, "its checksum does not match")
        return arrays

    def optimizer_state(self, names: Sequence[str]) -> list[np.ndarray]:
        arrays = named_optimizer_state(self.load("optimizer"), names)
        if wrong := sorted(arrays.keys() ^ names):
            raise InputError(f"{self.path} has another optimiser's state: {first_few(wrong)}")
        return [arrays[name] for name in names]


def latest(workdir: Path) -> Checkpoint | None:
    # Orbax gives a checkpoint its bare number only when all of it is written.
    paths = (path for path in workdir.resolve().glob("checkpoints/*") if path.name.isdigit())
    if (path := max(paths, key=lambda path: int(path.name), default=None)) is None:
        return None
    try:
        about = dict(ocp.checkpointables_metadata(path).custom_metadata)
        version = about.pop("format")
    except Exception as error:
        raise _damaged(path, error) from error
    check_format(version, path, CHECKPOINT_VERSION)
    return Checkpoint(path, **current_checkpoint(about, workdir))


def save(workdir: Path, step: int, parts: Mapping[str, Arrays], about: dict[str, Any]) -> None:
    """Saves `parts` with the other fields of a `Checkpoint` in `about`. Every process calls it."""
    folder = workdir.resolve() / "checkpoints"
    parts = {name: arrays for name, arrays in parts.items() if arrays}
    checksums = {name: _checksum(arrays) for name, arrays in parts.items()}
    about = about | {"format": CHECKPOINT_VERSION, "checksums": checksums}
    try:
        with (
            _quietly(),
            ocp.training.Checkpointer(
                folder, preservation_policy=_KEPT, cleanup_tmp_directories=True
            ) as checkpointer,
        ):
            checkpointer.save_checkpointables(step, parts, force=True, custom_metadata=about)
    except Exception as error:  # as when loading
        cause = "the disk is full" if "No space left" in str(error) else _first_line(error)
        raise InputError(
            f"cannot save {folder / str(step)}: {cause}. Earlier checkpoints are intact."
        ) from error


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Orbax's threads log a traceback each for a failure, some only after it has been raised.

    So after a failure, which ends the run, they stay quiet.
    """
    levels = {logger: logger.level for logger in map(logging.getLogger, ("absl", "asyncio"))}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None  # TensorStore's go there
    yield
    sys.unraisablehook = hook
    for logger, level in levels.items():
        logger.setLevel(level)


def _checksum(arrays: Arrays) -> int:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.asarray(arrays[name]).tobytes(), total)
    return total


def _first_line(cause: object) -> str:
    return (str(cause).strip() or type(cause).__name__).splitlines()[0][:200]


def _damaged(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path}: the checkpoint is damaged ({_first_line(cause)}). "
        "Delete that folder to fall back to the checkpoint before it, if there is one."
    )
