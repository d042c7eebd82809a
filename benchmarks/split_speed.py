"""Times `split` on as many questions and scenes as CLEVR's training set has.

python -m benchmarks.split_speed > results/split_speed.json

The questions are generated ones of CLEVR's types, repeated with their values drawn afresh. So their
texts and answers no longer fit their programs, which `split` neither needs nor checks.
"""

import argparse
import json
import random
import shutil
import statistics
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.commands import JAXVQA, measure, print_record
from data_pipelines import define_splits, generate
from jaxvqa import load_config
from jaxvqa.data.files.questions import question_to_json
from jaxvqa.data.files.scenes import scene_to_json
from jaxvqa.storage.json_records import write_records
from jaxvqa.symbolic.clevr import CLEVR

_GENERATED, _PER_SCENE = 2000, 10
_RULES = {"pattern": "--held_out=union|intersect > same_*", "divergent": "--divergent"}
_ALIKE = {v: values for values in (*CLEVR.attributes.values(), CLEVR.relations) for v in values}


def _write_input(size: int, folder: Path) -> dict[str, Any]:
    fields = {"data.train_size": _GENERATED, "data.strict": False, "data.balanced": False}
    split = define_splits(load_config("chart:clevr", fields).data)["train"]
    examples, rng = list(generate(split, folder)), random.Random(0)
    questions = [question_to_json(example.question) for example in examples]
    scenes = [scene_to_json(example.scene) for example in examples if example.scene]

    def label(image: int) -> dict[str, Any]:
        return {"image_index": image, "image_filename": f"CLEVR_train_{image:06d}.png"}

    def varied(index: int) -> dict[str, Any]:
        question = rng.choice(questions)
        program = [
            node | {"value_inputs": [rng.choice(_ALIKE[value]) for value in node["value_inputs"]]}
            for node in question["program"]
        ]
        return question | label(index // _PER_SCENE) | {"question_index": index, "program": program}

    images = range(-(-size // _PER_SCENE))
    write_records(folder / "q.json", "questions", map(varied, range(size)), {})
    write_records(folder / "s.json", "scenes", (rng.choice(scenes) | label(i) for i in images), {})
    return {
        "questions": size,
        "scenes": len(images),
        "mean_nodes": statistics.mean(len(question["program"]) for question in questions),
        "questions_mb": round((folder / "q.json").stat().st_size / 1e6),
    }


def _measure(rule: str, folder: Path) -> dict[str, Any]:
    files = [f"--questions={folder}/q.json", f"--scenes={folder}/s.json", f"--output={folder}/out"]
    run = measure([*JAXVQA, "split", *files, rule, "--json"], folder)
    shutil.rmtree(folder / "out")
    result = json.loads(run.pop("output"))
    sizes = {name: split["questions"] for name, split in result["splits"].items()}
    figures = {key: round(value, 2) for key, value in run.items()}
    return figures | {"splits": sizes, "divergence": result["divergence"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=700_000, help="(default: %(default)s)")
    with tempfile.TemporaryDirectory() as scratch:
        made = _write_input(parser.parse_args().size, folder := Path(scratch))
        timings = {name: _measure(rule, folder) for name, rule in _RULES.items()}
    print_record({"input": made, **timings, "seed": 0})


if __name__ == "__main__":
    main()
