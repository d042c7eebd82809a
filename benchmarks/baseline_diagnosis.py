"""Why the fusion head fails outside its training data: `compare` on `sweep_two_cores`' seed 0.

python -m benchmarks.baseline_diagnosis WORKDIR > results/baseline_diagnosis.json
"""

import argparse
from pathlib import Path
from typing import Any

from benchmarks.commands import JAXVQA, measure, print_record
from jaxvqa import cli, compare
from jaxvqa.config import folder_name
from jaxvqa.storage.files import cache_folder

# Training splits that share their tests, and those tests.
_BENCHMARKS = {
    ("1hop", "2hop", "3hop"): "test_1hop,test_2hop,test_3hop",
    ("no_red_cubes",): "test_iid,test_held_out",
}


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("workdir", type=Path)
    workdir = flags.parse_args().workdir
    record: dict[str, Any] = {"splits": [], "models": {}, "seed": 0}
    for trained_on, tests in _BENCHMARKS.items():
        configs = [f"siglip_fusion:{split}" for split in trained_on]
        if not (bench := workdir / "benchmarks" / trained_on[0]).exists():
            options = [f"--config={configs[0]}", f"--splits={tests}", f"--output={bench}"]
            measure([*JAXVQA, "generate", *options], cache_folder())
        runs = {name: workdir / "runs" / folder_name(name) / "seed0" for name in configs}
        compared = compare(bench, runs)
        record["splits"] += compared["splits"]
        record["models"] |= compared["models"]
    print_record(record)


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
