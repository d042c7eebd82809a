"""Whether the baselines find what a question names, from the workdir of `sweep_two_cores`.

python -m benchmarks.baseline_errors WORKDIR > results/baseline_errors.json
"""

import argparse
import dataclasses
import itertools
import json
import statistics
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines import load_splits
from jaxvqa import Classifier, Example, Question, cli, load_config
from jaxvqa.config import folder_name
from jaxvqa.symbolic.clevr import CLEVR

_IMAGES = 200
_MODELS = ("clip_small_", "vilt_small_", "siglip:", "siglip_fusion:")
_DESCRIPTIONS: dict[str, list[tuple]] = {
    "color": [(color,) for color in CLEVR.attributes["color"]],
    "shape": [(shape,) for shape in CLEVR.attributes["shape"]],
    "color and shape": list(
        itertools.product(CLEVR.attributes["color"], CLEVR.attributes["shape"])
    ),
}


def _asked_to_remove(example: Example, values: tuple[str, ...]) -> tuple[Example, int]:
    """The example with another question, and how many objects that removes."""
    assert example.scene is not None
    named = " ".join(values) + ("s" if values[-1] in CLEVR.attributes["shape"] else " things")
    question = Question(f"Remove all {named}. How many objects are left?", image_index=0)
    matches = sum(set(values) <= {item.color, item.shape} for item in example.scene.objects)
    return dataclasses.replace(example, question=question), matches


def noticed(
    model: Classifier, examples: list[Example], descriptions: list[tuple], only: tuple = ()
) -> float:
    """By how much the answer falls for each object that a description matches. It should be 1.

    Every image meets every description, and what either explains alone is taken out first.
    With `only`, the others serve just for that.
    """
    pairs = itertools.product(examples, descriptions)
    asked, matches = zip(*itertools.starmap(_asked_to_remove, pairs), strict=True)
    answers = [prediction.answer for prediction in model.predict(asked)]
    table = np.reshape([matches, answers], (2, len(examples), -1)).astype(float)
    for axis in (1, 2):
        table -= table.mean(axis, keepdims=True)
    if only:
        table = table[..., descriptions.index(only)]
    return round(-float((table[0] * table[1]).sum() / (table[0] ** 2).sum()), 3)


def removals(model: Classifier, examples: list[Example]) -> dict[str, float]:
    """How many objects the questions remove, and how many the model's answers imply."""
    sizes = np.array([len(example.scene.objects) for example in examples if example.scene])
    true = sizes - [example.question.answer for example in examples]
    said = sizes - [prediction.answer for prediction in model.predict(examples)]
    return {
        "true_mean": round(float(true.mean()), 3),
        "model_mean": round(float(said.mean()), 3),
        "true_is_one": statistics.mean((true == 1).tolist()),
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("workdir", type=Path)
    flags.add_argument(
        "--models", nargs="+", default=_MODELS, help="how their configs' names begin"
    )
    cli.add_data_dir_flag(flags)
    args = flags.parse_args()
    results: dict[str, Any] = {}
    for model_name, split in itertools.product(args.models, ("1hop", "no_red_cubes")):
        name = model_name + split
        splits = load_splits(load_config(name), args.data_dir, "test")
        tests = {key: list(examples) for key, examples in splits.items()}
        images = next(iter(tests.values()))[:_IMAGES]
        for folder in sorted((args.workdir / "runs" / folder_name(name)).glob("seed*")):
            model = Classifier.load(folder)
            falls = {key: noticed(model, images, d) for key, d in _DESCRIPTIONS.items()}
            if split == "no_red_cubes":
                pairs = _DESCRIPTIONS["color and shape"]
                falls["red cubes"] = noticed(model, images, pairs, only=("red", "cube"))
            results[f"{name}/{folder.name}"] = {
                "noticed": falls,
                "removals": {key: removals(model, examples) for key, examples in tests.items()},
            }
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
