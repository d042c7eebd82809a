"""A sweep: runs that each have their own workdir, and the records that they leave."""

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jaxvqa.config import load_config
from jaxvqa.errors import InputError
from jaxvqa.storage.files import PathLike, read_json, read_text, write_text

Record = dict[str, Any]  # "config", "seed", and the run's results.json
FROM_PIXELS = "splits_from_pixels"


@dataclasses.dataclass(frozen=True)
class Run:
    config: ConfigDict
    overrides: Mapping[str, Any]
    pixels: bool
    folder: Path

    def record(self) -> Record | None:
        """None until the run has finished."""
        if not (path := self.folder / "results.json").exists():
            return None
        results = read_json(path)
        if self.pixels and FROM_PIXELS not in results:
            return None
        overrides = {"overrides": dict(self.overrides)} if self.overrides else {}
        return {"config": self.config.name, "seed": self.config.seed, **overrides, **results}


def plan(sweep: ConfigDict, workdir: Path) -> list[Run]:
    """Every run, the first seeds first. All configs are loaded now, so a mistake shows at once."""
    if "runs" not in sweep:
        raise InputError(f"{sweep.name} is not a sweep; run one experiment with `jaxvqa train`")
    runs = {}
    for entry in sweep.runs:
        overrides = dict(entry["overrides"])
        for seed in range(min(entry["seeds"], sweep.max_seeds)):
            config = load_config(entry["config"], overrides | {"seed": seed})
            name = ",".join([config.name, *(f"{k}={v}" for k, v in sorted(overrides.items()))])
            folder = workdir / "runs" / re.sub(r"[^\w.,=-]", "", name) / f"seed{seed}"
            runs[folder] = Run(
                config, overrides, entry["pixels"] and config.task == "parser", folder
            )
    return sorted(runs.values(), key=lambda run: run.config.seed)


def write_runs(path: PathLike, records: Iterable[Record]) -> None:
    write_text(path, "".join(json.dumps(record) + "\n" for record in records))


def read_runs(path: PathLike) -> list[Record]:
    return [json.loads(line) for line in read_text(path).splitlines() if line.strip()]
