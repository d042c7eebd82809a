"""Measures whole commands, each in a new process.

python -m benchmarks.commands JOB > results/JOB.json
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from jaxvqa.storage.files import cache_folder, read_json

JAXVQA = [sys.executable, "-m", "jaxvqa"]


def measure(command: list[str], cache: Path) -> dict[str, Any]:
    """Wall time, peak memory and output of a command whose data and compiled code go in `cache`."""
    environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    start = time.perf_counter()
    with subprocess.Popen(
        command, env=environment | {"JAXVQA_CACHE": str(cache)}, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    seconds = time.perf_counter() - start
    used = {"cpu_seconds": usage.ru_utime + usage.ru_stime, "peak_gb": usage.ru_maxrss / 2**20}
    return {"seconds": seconds, **used, "output": output}


def print_record(results: dict[str, Any]) -> None:
    from jaxvqa.runs.train import hardware, versions

    print(json.dumps(results | {"versions": versions(), "hardware": hardware()}, indent=2))


def measure_training(folder: Path, name: str, *flags: str) -> dict[str, Any]:
    run = measure([*JAXVQA, "train", f"--workdir={folder / name}", "--json", *flags], folder)
    results = json.loads(run.pop("output"))
    return run | {key: results[key] for key in ("steps", "validation", "splits")}


def trained(workdir: Path, *flags: str) -> dict[str, Any]:
    """The results of a run, which is made in a new process unless it is there already."""
    if not (results := workdir / "results.json").exists():
        measure([*JAXVQA, "train", f"--workdir={workdir}", *flags], cache_folder())
    kept = ("seed", "parameters", "steps", "wall_seconds", "splits", "hardware")
    return {key: value for key, value in read_json(results).items() if key in kept}


def ask(folder: Path) -> dict[str, Any]:
    from data_pipelines.image_store import visible_scene
    from data_pipelines.renderer import render
    from data_pipelines.scene_sampler import SceneSampler
    from jaxvqa.data.images import encode_png

    image = folder / "scene.png"
    image.write_bytes(encode_png(render(visible_scene(SceneSampler(), 0)).image))
    commands = {
        "ask": [
            *JAXVQA,
            "ask",
            f"--image={image}",
            "Remove all cubes. How many objects are left?",
        ],
        "import_flax_and_orbax": [sys.executable, "-c", "import flax.nnx, orbax.checkpoint"],
    }
    turns = [{k: measure(c, folder)["seconds"] for k, c in commands.items()} for _ in range(6)]
    warm = {name: statistics.median(turn[name] for turn in turns[1:]) for name in commands}
    return {
        "cold_ask": turns[0]["ask"],
        **warm,
        "ratio": warm["ask"] / warm["import_flax_and_orbax"],
    }


def scaling(folder: Path) -> dict[str, Any]:
    """Making 3-hop questions with their scenes; then a whole run on so many, shards included."""
    from data_pipelines.splits.definition import define_splits
    from data_pipelines.splits.generation import generate
    from jaxvqa.config import load_config

    results = {}
    for size in (10_000, 100_000):
        split = define_splits(load_config("nsvqa_3hop", {"data.train_size": size}).data)["train"]
        start = time.perf_counter()
        made = sum(1 for _ in generate(split, folder))
        seconds = time.perf_counter() - start
        flags = ["--config=nsvqa_small_3hop", f"--config.data.train_size={size}"]
        flags += ["--config.supervised.steps=20", "--config.reinforce.steps=200"]
        run = measure_training(folder / str(size), "run", *flags, "--config.stop_early=False")
        results[str(made)] = {"generate_seconds": seconds, "train_seconds": run["seconds"]}
        results[str(made)]["train_peak_gb"] = run["peak_gb"]
    return results


def main() -> None:
    jobs = {job.__name__: job for job in (ask, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    with tempfile.TemporaryDirectory() as folder:
        print_record(jobs[parser.parse_args().job](Path(folder)))


if __name__ == "__main__":
    main()
