"""The shipped models on people's questions, on CLEVR's and CLOSURE's, and on long chains.

python -m benchmarks.everyday --data=DIR > results/everyday.json

DIR holds humans/{tuning,reporting,scenes}.json, clevr/{scenes,images}, templates/closure and
questions/. Only totals are printed, so the reporting half stays unread.
"""

import argparse
import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import data_pipelines
import jaxvqa
from benchmarks.closure import closure_tests
from benchmarks.commands import print_record
from jaxvqa import cli
from jaxvqa.storage.files import file_digest
from jaxvqa.storage.weights import SHIPPED_PARSER, load_weights

CHAINS = {"large_scenes": "test_50hop_strict", "question_first": "test_50hop_strict"}
CHAINS |= {"mixed": "test_10hop"}


def humans(data: Path, weights: Path) -> dict[str, Any]:
    results: dict[str, Any] = {}
    images = data / "clevr/images/train"
    for half in ("tuning", "reporting"):
        examples = list(
            jaxvqa.read_examples(data / f"humans/{half}.json", data / "humans/scenes.json")
        )
        pictured = [
            dataclasses.replace(example, image=path.read_bytes())
            for example in examples
            if (path := images / str(example.question.image_filename)).is_file()
        ]
        results |= jaxvqa.evaluate(weights, {half: examples, f"{half}_pictured": pictured})[
            "splits"
        ]
        results |= jaxvqa.evaluate(weights, {f"{half}_pixels": pictured}, pixels=True)["splits"]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--weights", type=Path, default=SHIPPED_PARSER)
    args = parser.parse_args()

    def read(name: str) -> Iterable[jaxvqa.Example]:
        scenes = args.data / "clevr/scenes/CLEVR_val_scenes.json"
        return jaxvqa.read_examples(args.data / f"questions/{name}.json", scenes)

    splits = {name: read(name) for name in ("clevr_generated", "clevr_official")}
    splits |= closure_tests(args.data / "templates/closure")
    names = ("clevr_math_generated", "authors_remove", "authors_subtraction_set")
    chains = {name: read(name) for name in names}
    for name, split in CHAINS.items():
        config = jaxvqa.load_config(f"chart:{name}", {"data.test_size": 100})
        defined = data_pipelines.define_splits(config.data)[split]
        chains[f"{name}_{split}"] = data_pipelines.generate(defined, Path())
    print_record(
        {
            "weights": file_digest(args.weights),
            "seed": load_weights(args.weights).config["seed"],
            "humans": humans(args.data, args.weights),
            "templates": jaxvqa.evaluate(args.weights, splits)["splits"],
            "changes": jaxvqa.evaluate(args.weights, chains)["splits"],
        }
    )


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
