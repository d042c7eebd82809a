"""`chart:super_clevr` and the shipped parser, on Super-CLEVR's released questions and templates.

    python -m benchmarks.super_clevr DIR > results/super_clevr.json

DIR has Super-CLEVR's `scenes`, `questions.json` and `part_questions.json`, and its `templates` and
`part_templates.json`. Each seed trains in a new process with an empty cache.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import data_pipelines
import jaxvqa
from benchmarks.commands import measure_training, print_record
from jaxvqa import cli

SEEDS = (0, 1, 2)
FROM_TEMPLATES = 1000


def test_splits(folder: Path) -> dict[str, list[jaxvqa.Example]]:
    splits = {}
    for name in ("questions", "part_questions"):
        read = jaxvqa.read_examples(folder / f"{name}.json", folder / "scenes", world="super_clevr")
        splits[name] = list(read)
    for path in (folder / "templates", folder / "part_templates.json"):
        changes = {"data.templates": str(path), "data.test_size": FROM_TEMPLATES}
        data = jaxvqa.load_config("chart:super_clevr", changes).data
        split = data_pipelines.define_splits(data)["test"]
        splits[path.stem] = list(data_pipelines.generate(split, Path()))
    return splits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    splits = test_splits(parser.parse_args().folder)
    record: dict[str, Any] = {}
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as name:
            flags = ["--config=chart:super_clevr", f"--config.seed={seed}"]
            run = measure_training(Path(name), "run", *flags)
            run["splits"] |= jaxvqa.evaluate(Path(name, "run"), splits)["splits"]
        record[f"seed{seed}"] = run
    print_record(record | {"shipped": jaxvqa.evaluate(None, {"questions": splits["questions"]})})


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
