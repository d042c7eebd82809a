"""Times the training steps of any configs, on whatever device JAX has. Needs no TensorFlow.

    python -m benchmarks.training_steps CONFIG [CONFIG ...] [--checkpoints=DIR] > steps.jsonl

Each phase takes `--steps` steps on a few hundred examples, so resized images soon come from the
cache, as they do only in part in a real run. The loss shows that the steps learn, and no more.
"""

import argparse
import json
import statistics
import time
from pathlib import Path
from typing import Any

import jax

from data_pipelines import load_splits
from jaxvqa import cli, load_config
from jaxvqa.runs.train import build_task, hardware, versions
from jaxvqa.training import loop
from jaxvqa.training.devices import Devices
from jaxvqa.training.steps import make_step
from jaxvqa.training.tasks import Carry, Phase

_DATA = {"in_memory": True, "train_size": 256, "val_size": 8, "test_size": 8, "occluded_size": 0}


def time_phase(phase: Phase, params: Any, steps: int) -> tuple[Any, dict[str, Any]]:
    """Steps wait for their input, as in the loop. The median leaves out those that compile."""
    devices = Devices()
    step, batches = make_step(phase, devices, 0), loop.prefetched(phase.batches(0))
    state = jax.jit(phase.optimizer.init, out_shardings=devices.replicated)(params)
    carry: Carry = {}
    seconds, losses = [], []
    for number in range(steps):
        started = time.perf_counter()
        params, state, carry, metrics = step(params, state, next(batches), number, carry)
        losses += [float(metrics["loss"])] if "loss" in metrics else []  # waits for the device
        seconds.append(time.perf_counter() - started)
    return params, {
        "first_step_seconds": seconds[0],
        "second_step_seconds": seconds[1],
        "step_seconds": statistics.median(seconds),
        "first_loss": losses[0] if losses else None,
        "last_loss": losses[-1] if losses else None,
    }


def measure(name: str, args: argparse.Namespace) -> dict[str, Any]:
    config = load_config(name)
    if config.model.get("pretrained") and args.checkpoints:
        config.model.pretrained = str(args.checkpoints / config.model.kind)
    if config.task == "classifier":  # the schedule must last as long as the steps
        config.train.epochs = args.steps * config.train.batch_size / _DATA["train_size"]
    config.data.update({key: value for key, value in _DATA.items() if key in config.data})
    task = build_task(config, load_splits(config, args.data_dir))
    params = Devices().replicate(task.init())
    phases = {}
    for phase in task.phases:
        params, phases[phase.name] = time_phase(phase, params, args.steps)
    memory = jax.local_devices()[0].memory_stats() or {}
    return {
        "config": name,
        "parameters": sum(array.size for array in params.values()),
        "steps": args.steps,
        "phases": phases,
        "peak_device_bytes_so_far": memory.get("peak_bytes_in_use"),
        "versions": versions(),
        "hardware": hardware(),
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("configs", nargs="+")
    flags.add_argument("--steps", type=int, default=100)
    flags.add_argument("--checkpoints", type=Path, help="holds clip/ and vilt/, in the hub's place")
    cli.add_data_dir_flag(flags)
    args = flags.parse_args()
    for name in args.configs:
        print(json.dumps(measure(name, args)), flush=True)


if __name__ == "__main__":
    cli.set_process_defaults()
    jax.config.update("jax_enable_compilation_cache", False)
    main()
