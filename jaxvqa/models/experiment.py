"""A whole run: claim a workdir, train, evaluate and record the results."""

import dataclasses
import importlib
import importlib.metadata
import json
import os
import platform
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any

import jax
from ml_collections import ConfigDict

import jaxvqa
from jaxvqa.errors import InputError, did_you_mean
from jaxvqa.storage.files import PathLike, write_json
from jaxvqa.storage.formats import FORMAT_VERSION
from jaxvqa.training import loop, workdir
from jaxvqa.training.tasks import Task

# `config.task` names a module with `build(config, splits) -> Task` and perhaps `check(config)`.
# They are imported on demand because the baselines bring in transformers.
TASKS = {
    "parser": "jaxvqa.models.parsers.task",
    "classifier": "jaxvqa.models.baselines.task",
    "scene_encoder": "jaxvqa.models.perception.task",
}


def train_and_evaluate(config: ConfigDict, splits: Any, path: PathLike) -> dict[str, Any]:
    """Trains in the workdir `path`, resuming if it can, and returns its `results.json`."""
    if config.checkpoint_every < 1:
        raise InputError("config.checkpoint_every must be at least 1")
    folder, plain = Path(path), as_json(config.to_dict())
    with workdir.claim(folder, plain):
        task = build_task(config, splits)
        params, progress = loop.train(task, plain, folder)
        started = time.monotonic()
        results = task.evaluate(params) | {
            "format": FORMAT_VERSION,
            "seed": config.seed,
            "parameters": sum(array.size for array in params.values()),
            "steps": progress.steps_run,
            "validation": progress.scores,
            "wall_seconds": round(progress.seconds + time.monotonic() - started, 1),
            "versions": versions(),
            "hardware": hardware(),
        }
        if jax.process_index() == 0:
            write_json(folder / "results.json", results)
    return results


def check(config: ConfigDict) -> None:
    """Refuses what can be known to fail before any data is built."""
    if own_check := getattr(_module(config), "check", None):
        own_check(config)


def build_task(config: ConfigDict, splits: Any) -> Task:
    task: Task = _module(config).build(config, splits)
    return dataclasses.replace(task, metadata=as_json(task.metadata))


def _module(config: ConfigDict) -> ModuleType:
    if config.task not in TASKS:
        raise InputError(f"unknown task {config.task!r}{did_you_mean(config.task, TASKS)}")
    return importlib.import_module(TASKS[config.task])


def as_json(value: Any) -> Any:
    """The value as it reads back from a file, with lists for tuples."""
    return json.loads(json.dumps(value))


def versions() -> dict[str, str]:
    packages = {name: importlib.metadata.version(name) for name in ("jax", "flax", "optax")}
    return {"jaxvqa": jaxvqa.__version__, "python": platform.python_version(), **packages}


def hardware() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "cpu": models[0] if models else platform.machine(),
        "cores": len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count(),
        "device": jax.devices()[0].device_kind,
        "devices": jax.device_count(),
        "processes": jax.process_count(),
    }
