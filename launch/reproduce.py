"""Runs a sweep, then writes its tables and plots: `jaxvqa reproduce --config=sweep_two_cores`."""

import argparse
import dataclasses
import functools
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxvqa import cli
from jaxvqa.config import load_config
from jaxvqa.errors import InputError, did_you_mean
from jaxvqa.evaluation.metrics import measure_model
from jaxvqa.storage.files import atomic_path, read_json, write_json, write_text
from jaxvqa.sweeps import runs as sweeps
from jaxvqa.sweeps.groups import gather
from jaxvqa.sweeps.result_tables import CUBE_SPLITS, HOP_SPLITS, TABLES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cli.add_config_flag(parser)
    parser.add_argument("--workdir", type=Path, help="where the runs go (default: workdirs/NAME)")
    cli.add_data_dir_flag(parser)
    slurm = {
        name: int(os.environ.get(f"SLURM_ARRAY_TASK_{name}", 0)) for name in ("ID", "MIN", "COUNT")
    }
    array = parser.add_argument_group("a job array; under Slurm these default to the array's own")
    array.add_argument("--task_count", type=int, default=slurm["COUNT"] or 1, help="how many tasks")
    array.add_argument(
        "--task_index", type=int, default=slurm["ID"] - slurm["MIN"], help="this one, from 0"
    )


def run(args: argparse.Namespace) -> dict[str, Any]:
    from jaxvqa.models import experiment
    from jaxvqa.sweeps.plots import PLOTS
    from jaxvqa.training import workdir

    if not 0 <= args.task_index < args.task_count:
        raise InputError("--task_index must be at least 0 and below --task_count")
    sweep = load_config(args.config, args.overrides)
    folder = args.workdir or Path("workdirs") / sweep.name
    runs = sweeps.plan(sweep, folder)
    for name in set(sweep.outputs) - TABLES.keys() - PLOTS.keys():
        raise InputError(f"no table or plot is named {name!r}{did_you_mean(name, TABLES | PLOTS)}")
    for each in runs:
        workdir.check_config(each.folder, experiment.as_json(each.config.to_dict()))
    for number, each in list(enumerate(runs, start=1))[args.task_index :: args.task_count]:
        if each.record() is None:
            print(f"run {number} of {len(runs)}: {each.folder}", file=sys.stderr)
            try:
                _finish(each, args.data_dir)
            except workdir.WorkdirInUse as taken:
                print(f"{taken}; going on to the next", file=sys.stderr)
    records = [record for each in runs if (record := each.record())]
    files = _write_outputs(records, sweep.outputs, folder)
    return {"runs": len(runs), "finished": len(records), "files": files}


def _finish(run: sweeps.Run, data_dir: Path) -> None:
    from data_pipelines import experiments
    from jaxvqa.models.experiment import check, train_and_evaluate
    from jaxvqa.models.parsers.parser import Parser

    results = run.folder / "results.json"
    if not results.exists():
        check(run.config)
        train_and_evaluate(run.config, experiments.load_splits(run.config, data_dir), run.folder)
    if run.pixels:
        predict = functools.partial(Parser.load(run.folder).predict, warn=False)
        splits = {
            name: measure_model(predict, _perceived(split, data_dir))
            for name, split in experiments.pictured_tests(run.config).items()
            if name in HOP_SPLITS | CUBE_SPLITS
        }
        write_json(results, read_json(results) | {sweeps.FROM_PIXELS: splits})


@functools.lru_cache(maxsize=8)
def _perceived(split: Any, data_dir: Path) -> list[Any]:
    """A test split as the scene encoder sees it; it is the same for every run."""
    from data_pipelines import generate

    return [dataclasses.replace(e, image=None) for e in _eyes().look(generate(split, data_dir))]


@functools.cache
def _eyes() -> Any:
    from jaxvqa.models.answering import Eyes

    return Eyes()


def _write_outputs(records: list[sweeps.Record], names: Sequence[str], folder: Path) -> list[str]:
    from jaxvqa.sweeps.plots import PLOTS

    files = [folder / "runs.jsonl"]
    sweeps.write_runs(files[0], records)
    groups = gather(records)
    for name in names:
        if name in TABLES:
            table = TABLES[name](groups)
            for suffix, text in (
                ("md", table.markdown()),
                ("csv", table.csv()),
                ("tex", table.latex()),
            ):
                files.append(folder / f"{name}.{suffix}")
                write_text(files[-1], text)
        if name in PLOTS:
            files.append(folder / f"{name}.png")
            with atomic_path(files[-1]) as temporary:
                PLOTS[name](groups).savefig(temporary, format="png")
    return list(map(str, files))


def describe(result: dict[str, Any]) -> str:
    waiting = result["runs"] - result["finished"]
    state = f"; run this again once the other {waiting} have" if waiting else ""
    return "\n".join(
        [f"{result['finished']} of {result['runs']} runs have finished{state}.", *result["files"]]
    )


if __name__ == "__main__":
    cli.run_script("reproduce")
