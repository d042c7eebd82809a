"""Orbax checkpoints of the whole training state.

Arrays are saved from the host, so a checkpoint restores on any number of devices.
"""

import dataclasses
import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from orbax.checkpoint import v1 as ocp

from jaxvqa.errors import InputError
from jaxvqa.storage.formats import FORMAT_VERSION, check_format

Arrays = dict[str, np.ndarray]
_KEPT = 2


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    path: Path
    config: dict[str, Any]
    metadata: dict[str, Any]
    progress: dict[str, Any]
    checksums: dict[str, int]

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


def latest(workdir: Path) -> Checkpoint | None:
    if not (paths := _complete(workdir)):
        return None
    try:
        about = dict(ocp.checkpointables_metadata(paths[-1]).custom_metadata)
        version = about.pop("format")
    except Exception as error:
        raise _damaged(paths[-1], error) from error
    check_format(version, paths[-1])
    return Checkpoint(paths[-1], **about)


def save(workdir: Path, step: int, parts: Mapping[str, Arrays], about: dict[str, Any]) -> None:
    """Saves `parts` with the config, metadata and progress in `about`. Every process calls it."""
    path = workdir.resolve() / "checkpoints" / str(step)
    parts = {name: arrays for name, arrays in parts.items() if arrays}
    checksums = {name: _checksum(arrays) for name, arrays in parts.items()}
    about = about | {"format": FORMAT_VERSION, "checksums": checksums}
    try:
        ocp.save_checkpointables(path, dict(parts), custom_metadata=about)
    except (OSError, ValueError) as error:
        _tidy(workdir)
        cause = "the disk is full" if "No space left" in str(error) else _first_line(error)
        raise InputError(f"cannot save {path}: {cause}. Earlier checkpoints are intact.") from error
    _tidy(workdir)


def _complete(workdir: Path) -> list[Path]:
    """Orbax gives a checkpoint its bare number only when all of it is written."""
    paths = (workdir.resolve() / "checkpoints").glob("*")
    return sorted((path for path in paths if path.name.isdigit()), key=lambda p: int(p.name))


def _tidy(workdir: Path) -> None:
    if jax.process_index() == 0:
        unfinished = (workdir / "checkpoints").glob("*.orbax-checkpoint-tmp*")
        for path in [*_complete(workdir)[:-_KEPT], *unfinished]:
            shutil.rmtree(path, ignore_errors=True)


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
