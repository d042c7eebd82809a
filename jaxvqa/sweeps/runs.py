"""A sweep: runs that each have their own workdir, and the records that they leave."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jaxvqa.config import as_json, check_at_least, find_config, folder_name, load_config
from jaxvqa.errors import InputError
from jaxvqa.models.registry import describe_run, family_of
from jaxvqa.storage.files import PathLike, read_json, read_text, write_text

Record = dict[str, Any]  # "config", "seed", and the run's results.json
FROM_PIXELS = "splits_from_pixels"
_LONGEST_NAME = 255  # in bytes, on most file systems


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
        about = describe_run(as_json(self.config.to_dict()))
        return {
            "config": self.config.name,
            "seed": self.config.seed,
            **overrides,
            **about,
        } | results


def plan(sweep: ConfigDict, workdir: Path, *folders: Path) -> list[Run]:
    """Every run, the first seeds first. All configs are loaded now, so a mistake shows at once.

    A config's file may also be in one of `folders`.
    """
    if "runs" not in sweep:
        raise InputError(f"{sweep.name} is not a sweep; run one experiment with `jaxvqa train`")
    check_at_least(sweep, 1, "max_seeds")
    runs: dict[Path, Run] = {}
    sources: dict[str, Any] = {}
    only = folder_name(sweep.get("only", ""))
    for entry in (each for each in sweep.runs if only in folder_name(str(each["config"]))):
        path, arguments, config_name = find_config(entry["config"], *folders)
        source, overrides = ":".join([str(path.resolve()), *arguments]), dict(entry["overrides"])
        for seed in range(min(entry["seeds"], sweep.max_seeds)):
            config = load_config(source, overrides | {"seed": seed, "name": config_name})
            changes = (f"{key}={value}" for key, value in sorted(overrides.items()))
            name = re.sub(r"[^\w.,=-]", "", ",".join([folder_name(config.name), *changes]))
            if len(name.encode()) > _LONGEST_NAME:
                name = f"{name[:50]},{hashlib.sha256(name.encode()).hexdigest()[:12]}"
            if sources.setdefault(name, (source, overrides)) != (source, overrides):
                raise InputError(f"two different runs would share the folder {name}; rename one")
            pixels = entry["pixels"] and family_of(config).reads != "pixels"
            folder = workdir / "runs" / name / f"seed{seed}"
            runs[folder] = Run(config, overrides, pixels, folder)
    if sweep.get("only") and not runs:
        raise InputError(f"no config of the sweep has {sweep.only!r} in its name")
    return sorted(runs.values(), key=lambda run: run.config.seed)


def write_runs(path: PathLike, records: Iterable[Record]) -> None:
    write_text(path, "".join(json.dumps(record) + "\n" for record in records))


def read_runs(path: PathLike) -> list[Record]:
    return [json.loads(line) for line in read_text(path).splitlines() if line.strip()]
