"""Runs a sweep, then writes its tables and plots: `jaxvqa reproduce --config=sweep_two_cores`."""

import argparse
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jaxvqa
from jaxvqa import cli


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cli.add_config_flag(parser)
    parser.add_argument("--workdir", type=Path, help="where the runs go (default: workdirs/NAME)")
    cli.add_data_dir_flag(parser)
    index, count = _array_task(os.environ)
    array = parser.add_argument_group("a job array; under Slurm these default to the array's own")
    array.add_argument("--task_count", type=int, default=count, help="the number of tasks")
    array.add_argument("--task_index", type=int, default=index, help="this task, from 0")


def _array_task(environment: Mapping[str, str]) -> tuple[int, int]:
    """In an array with gaps, such as 3,7, no task knows its place. Each then takes whatever runs
    are unfinished, and the workdirs' locks keep the tasks apart.
    """
    names = ("ID", "MIN", "MAX", "COUNT")
    own, first, last, count = (int(environment.get(f"SLURM_ARRAY_TASK_{n}", 0)) for n in names)
    return (own - first, count) if count == last - first + 1 else (0, 1)


def run(args: argparse.Namespace) -> dict[str, Any]:
    import data_pipelines

    load_splits = functools.partial(data_pipelines.load_splits, data_dir=args.data_dir)
    options = {key: vars(args)[key] for key in ("overrides", "task_index", "task_count")}
    return jaxvqa.reproduce(args.config, load_splits, args.workdir, **options)


def describe(result: dict[str, Any]) -> str:
    waiting = result["runs"] - result["finished"]
    state = f"; run this again once the other {waiting} have" if waiting else ""
    return "\n".join(
        [f"{result['finished']} of {result['runs']} runs have finished{state}.", *result["files"]]
    )


if __name__ == "__main__":
    cli.run_script("reproduce")
