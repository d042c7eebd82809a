"""A whole run: claim a workdir, train, evaluate and record the results."""

import dataclasses
import importlib.metadata
import os
import platform
import sys
import time
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

import jaxvqa
from jaxvqa.config import as_json, load_config, shipped_configs
from jaxvqa.data.datasets import Splits
from jaxvqa.errors import InputError, located
from jaxvqa.models.registry import describe_run, family_of
from jaxvqa.nn.own_networks import default_options, network_in
from jaxvqa.nn.parameters import split_state
from jaxvqa.runs.limits import check_limits
from jaxvqa.runs.provenance import digests_of_tests, input_digests
from jaxvqa.storage import checkpoints
from jaxvqa.storage.files import PathLike, write_json
from jaxvqa.storage.formats import FORMAT_VERSION
from jaxvqa.storage.weights import weights_of
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.training import loop, workdir
from jaxvqa.training.tasks import Task
from jaxvqa.worlds.loading import as_stored, world_of


def train_and_evaluate(config: ConfigDict, splits: Any, path: PathLike) -> dict[str, Any]:
    """Trains in the workdir `path`, resuming if it can, and returns its `results.json`.

    `splits` maps "train", "val" and names that begin with "test" to datasets.
    """
    check_limits(config)
    config = _in_world_of(splits, config) if family_of(config).data == "questions" else config
    folder, plain = Path(path), _identity(config)
    with workdir.claim(folder, plain, _defaults(config, plain)):
        _check_network(config, folder)
        task = build_task(config, splits)
        if family_of(config).data == "questions":
            plain["tested_on"] = digests_of_tests(splits)
        params, progress = loop.train(task, plain, folder)
        started = time.monotonic()
        results = {
            **describe_run(plain),
            **task.evaluate(params),
            "format": FORMAT_VERSION,
            "seed": config.seed,
            "parameters": sum(array.size for array in split_state(params)[0].values()),
            "steps": progress.steps_run,
            "validation": progress.scores,
            "wall_seconds": round(progress.seconds + time.monotonic() - started, 1),
            "versions": versions(),
            "hardware": hardware(),
        }
        if jax.process_index() == 0:
            write_json(folder / "results.json", results)
    return results


def _in_world_of(splits: Splits, config: ConfigDict) -> ConfigDict:
    """A caller's own examples may be of a world that the config does not name."""
    first, named = next(iter(splits.get("train", ())), None), world_of(config)
    is_blind = family_of(config).learns_concepts and not config.from_scenes  # may read no scene
    if is_blind or not (first and first.scene) or first.world.text == named.text:
        return config
    if named is not CLEVR:
        raise InputError(
            f"the config's world is {named.name}, and the examples' {first.world.name}"
        )
    fields = config.to_dict()
    return ConfigDict(fields | {"data": fields.get("data", {}) | {"world": first.world}})


def check_workdir(config: ConfigDict, path: Path) -> None:
    """Refuses a workdir that was made with another config, other inputs or another network."""
    if workdir.has_outputs(path):
        identity = _identity(config)
        workdir.check_config(path, identity, _defaults(config, identity))
        _check_network(config, path)


def _check_network(config: ConfigDict, path: Path) -> None:
    network = network_in(config.get("model", {}))
    if network and (saved := checkpoints.latest(path)) and saved.probe:
        with located(path):
            family_of(config).answering_class().from_weights(weights_of(saved), network)


def check(config: ConfigDict) -> None:
    """Refuses what can be known to fail before any data is built."""
    check_limits(config)
    if own_check := getattr(family_of(config).module(), "check", None):
        own_check(config)


def build_task(config: ConfigDict, splits: Any) -> Task:
    task: Task = family_of(config).module().build(config, splits)
    return dataclasses.replace(task, metadata=as_json(task.metadata))


def _identity(config: ConfigDict) -> dict[str, Any]:
    digests = input_digests(config)
    identity = as_json(config.to_dict()) | ({"sha256_of": digests} if digests else {})
    if (world := as_stored(world_of(config))) is CLEVR:
        return identity
    return identity | {"data": identity["data"] | {"world": world.name}, "world": world.text}


def _defaults(config: ConfigDict, identity: dict[str, Any]) -> dict[str, Any]:
    name = family_of(config).defaults
    defaults = load_config(shipped_configs()[name]).to_dict() if name else {}
    if network := network_in(config.get("model", {})):
        defaults["model"] = default_options(network)
    return defaults | {"sha256_of": identity.get("sha256_of", {})}  # which older workdirs lack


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
