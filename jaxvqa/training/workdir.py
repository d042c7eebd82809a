"""The folder that a run writes to: its lock and its config."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import jax

from jaxvqa.config import flattened
from jaxvqa.errors import InputError
from jaxvqa.storage.files import read_json, write_json
from jaxvqa.storage.formats import FORMAT_VERSION, check_format
from jaxvqa.storage.migrations import comparable_config
from jaxvqa.storage.outputs import RUN_OUTPUTS
from jaxvqa.training.devices import barrier


class WorkdirInUse(InputError):
    """Another run holds the workdir."""


@contextlib.contextmanager
def claim(
    workdir: Path, config: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
) -> Iterator[None]:
    """Holds the workdir for one run, unless it is in use or belongs to another config."""
    with contextlib.ExitStack() as stack:
        if jax.process_index() == 0:
            try:
                workdir.mkdir(parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(workdir / ".lock", timeout=0))
            except filelock.Timeout:
                raise WorkdirInUse(f"{workdir} is in use by another run") from None
            except OSError as error:
                raise InputError(f"cannot use {workdir} as a workdir: {error.strerror}") from error
            check_config(workdir, config, defaults)
            write_json(workdir / "config.json", {"format": FORMAT_VERSION, **config})
        barrier("workdir claimed")
        yield


def has_outputs(workdir: Path) -> bool:
    return any((workdir / name).exists() for name in RUN_OUTPUTS)


def check_config(
    workdir: Path, config: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
) -> None:
    """Raises unless the workdir is new or was made with this config.

    A key that only one of the two has may have its value in `defaults`, and no other.
    """
    path = workdir / "config.json"
    if not path.exists():
        if has_outputs(workdir):
            raise InputError(f"{workdir} holds a run's outputs but no config.json")
        return
    stored = read_json(path)
    check_format(stored.pop("format", None) if isinstance(stored, dict) else None, path)
    if not has_outputs(workdir):  # a run that was refused before its first step has no claim
        return
    implied = flattened(defaults or {})
    before, now = (
        {key: json.dumps(value, default=repr) for key, value in (implied | _portable(each)).items()}
        for each in (stored, config)
    )
    if differences := [
        f"  {key}: {before.get(key, 'absent')} in the workdir, {now.get(key, 'absent')} now"
        for key in sorted(before.keys() | now.keys())
        if before.get(key) != now.get(key)
    ]:
        heading = f"{workdir} was made with another config or other inputs; use a new --workdir:"
        raise InputError("\n".join([heading, *differences]))


def _portable(config: Mapping[str, Any]) -> dict[str, Any]:
    """A user's files are known by their digests and by where they lie from each other."""
    flat = comparable_config(config)
    if world := flat.get("world"):
        flat["world"] = hashlib.sha256(world.encode()).hexdigest()[:16]
    if questions := flat.get("files.questions") or flat.get("files.scenes"):
        for key in ("files.questions", "files.scenes", "files.images"):
            flat[key] = flat.get(key) and os.path.relpath(flat[key], Path(questions).parent)
    return flat
