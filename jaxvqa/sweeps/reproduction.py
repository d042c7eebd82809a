"""Runs what is left of a sweep, then writes its tables and plots."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jaxvqa.config import find_config, folder_name, load_config
from jaxvqa.errors import InputError, check_choice
from jaxvqa.evaluation.figures import save_figure
from jaxvqa.evaluation.metrics import measure_model
from jaxvqa.models.perception.cached_perceiver import CachedPerceiver
from jaxvqa.runs.evaluate import LoadSplits, predictor
from jaxvqa.runs.train import check, check_workdir, train_and_evaluate
from jaxvqa.storage.files import PathLike, read_json, staged, write_json
from jaxvqa.storage.weights import load_weights
from jaxvqa.sweeps.groups import gather
from jaxvqa.sweeps.plots import PLOTS
from jaxvqa.sweeps.result_tables import HELD_OUT_SPLITS, HOP_SPLITS, TABLES
from jaxvqa.sweeps.runs import FROM_PIXELS, Record, Run, plan, write_runs
from jaxvqa.training.workdir import WorkdirInUse


def reproduce(
    sweep: ConfigDict | PathLike,
    load_splits: LoadSplits,
    workdir: PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    task_index: int = 0,
    task_count: int = 1,
) -> dict[str, Any]:
    """Returns how many "runs" there are, how many have "finished", and the "files" written.

    Args:
        sweep: a sweep's config; or its path or shipped name, and then `overrides` apply to it.
        load_splits: `data_pipelines.load_splits`, or a function like it.
        workdir: where the runs, tables and plots go; by default workdirs/NAME.
        task_index: which of `task_count` equal shares of the runs to train here.
    """
    if not 0 <= task_index < task_count:
        raise InputError("--task_index must be at least 0 and below --task_count")
    beside = []
    if not isinstance(sweep, ConfigDict):
        beside, sweep = [find_config(sweep)[0].parent], load_config(sweep, overrides)
    folder = Path(workdir or Path("workdirs") / folder_name(sweep.get("name", "sweep")))
    runs = plan(sweep, folder, *beside)
    for name in sweep.outputs:
        check_choice("table or plot", name, TABLES | PLOTS)
    # The tables keep what earlier calls finished, whichever runs this one is asked for.
    whole = plan(ConfigDict({"runs": sweep.runs, "max_seeds": sys.maxsize}), folder, *beside)
    for run in whole:
        check_workdir(run.config, run.folder)
    perceiver = CachedPerceiver() if any(run.pixels for run in runs) else None
    for number, run in list(enumerate(runs, start=1))[task_index::task_count]:
        if run.record() is None:
            print(f"run {number} of {len(runs)}: {run.folder}", file=sys.stderr)
            try:
                _finish(run, load_splits, perceiver)
            except WorkdirInUse as taken:
                print(f"{taken}; going on to the next", file=sys.stderr)
    records = [record for run in whole if (record := run.record())]
    files = _write_outputs(records, sweep.outputs, folder)
    finished = sum(run.record() is not None for run in runs)
    return {"runs": len(runs), "finished": finished, "files": list(map(str, files))}


def _finish(run: Run, load_splits: LoadSplits, perceiver: CachedPerceiver | None) -> None:
    if not (results := run.folder / "results.json").exists():
        check(run.config)
        train_and_evaluate(run.config, load_splits(run.config), run.folder)
    if run.pixels and perceiver:
        predict = predictor(load_weights(run.folder), run.config.model.get("network"))
        splits = {
            name: measure_model(predict, perceiver.look(examples))
            for name, examples in load_splits(run.config, pictured=True).items()
            if name in HOP_SPLITS | HELD_OUT_SPLITS
        }
        write_json(results, read_json(results) | {FROM_PIXELS: splits})


def _write_outputs(records: list[Record], names: Sequence[str], folder: Path) -> list[Path]:
    with staged(folder) as temporary:
        files, groups = [temporary / "runs.jsonl"], gather(records)
        write_runs(files[0], records)
        for name in names:
            if name in TABLES:
                files += TABLES[name](groups).save(temporary / name)
            if name in PLOTS:
                files += save_figure(PLOTS[name](groups), temporary / name)
    return [folder / file.name for file in files]
