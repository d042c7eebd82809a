"""Parsers trained on CLEVR's templates, on CLEVR's own questions, CLOSURE's and deep nesting.

    python -m benchmarks.clevr_generalization --clevr=DIR --closure=DIR --questions=F --scenes=F \\
        chart:clevr --seeds 0 1 2 3 4 >> results/clevr_generalization.jsonl

It trains what is not yet in --workdir, and prints a record for each seed. CLOSURE's questions and
the nested ones are generated here, about sampled test scenes.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterable
from pathlib import Path

import data_pipelines
import jaxvqa
from benchmarks.closure import closure_tests
from benchmarks.nesting import nested_template
from jaxvqa import cli
from jaxvqa.config import folder_name

NESTED_QUESTIONS = 100
DEPTHS = (4, 7, 10)


def generated(templates: Path, count: int) -> list[jaxvqa.Example]:
    changes = {"data.templates": str(templates), "data.test_size": count}
    split = data_pipelines.define_splits(jaxvqa.load_config("nsvqa_clevr", changes).data)["test"]
    return list(data_pipelines.generate(split, Path()))


def test_splits(args: argparse.Namespace) -> dict[str, Iterable[jaxvqa.Example]]:
    splits: dict[str, Iterable[jaxvqa.Example]] = {
        "clevr": list(jaxvqa.read_examples(args.questions, args.scenes))
    }
    splits |= closure_tests(args.closure)
    with tempfile.TemporaryDirectory() as folder:
        for depth in DEPTHS:
            rng, path = random.Random(depth), Path(folder, "nested.json")
            path.write_text(
                json.dumps([nested_template(depth, rng) for _ in range(NESTED_QUESTIONS)])
            )
            splits[f"nested_{depth}"] = generated(path, NESTED_QUESTIONS)
    return splits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--workdir", type=Path, default=Path("workdirs/clevr_generalization"))
    for name in ("clevr", "closure"):
        parser.add_argument(
            f"--{name}", type=Path, required=True, help="the folder of its templates"
        )
    for name in ("questions", "scenes"):
        parser.add_argument(f"--{name}", type=Path, required=True, help="from CLEVR's generator")
    args = parser.parse_args()
    splits = test_splits(args)
    for seed in args.seeds:
        data = {"data.templates": str(args.clevr), "data.balanced": False}  # alike for all parsers
        config = jaxvqa.load_config(args.config, {"seed": seed} | data)
        workdir = args.workdir / folder_name(config.name) / f"seed{seed}"
        record = jaxvqa.train_and_evaluate(config, data_pipelines.load_splits(config), workdir)
        record["splits"] |= jaxvqa.evaluate(workdir, splits)["splits"]
        print(json.dumps({"config": config.name} | record), flush=True)


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
