"""How guessable CLEVR-like questions are, and how fast they are made; and each structural split.

python -m benchmarks.hard_questions --templates=CLEVR_1.0_templates > results/hard_questions.json
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.commands import JAXVQA, measure, print_record
from jaxvqa.configs.base import STRUCTURAL_SPLITS
from jaxvqa.symbolic.operators.definition import BOOLEAN
from jaxvqa.symbolic.programs import operator_of

_HARD = ["--config.data.balanced=True", "--config.data.strict=True"]


def _generate(folder: Path, *flags: str) -> float:
    command = [*JAXVQA, "generate", "--no_images", f"--output={folder}", *flags]
    return round(measure(command, folder.parent)["seconds"], 1)


def _audit(folder: Path, split: str, *flags: str) -> dict[str, Any]:
    files = [f"--{k}={folder}/{k}/CLEVR_{split}_{k}.json" for k in ("questions", "scenes")]
    return json.loads(measure([*JAXVQA, "audit", "--json", *files, *flags], folder)["output"])


def _questions(folder: Path, size: int, *flags: str) -> dict[str, Any]:
    seconds = _generate(
        folder, "--config=nsvqa_clevr", "--splits=train", f"--config.data.train_size={size}", *flags
    )
    found = _audit(folder, "train")
    binary = [v for k, v in found["majority_of_type"].items() if operator_of(k).output == BOOLEAN]
    return {
        "seconds": seconds,
        "commonest_yes_or_no": max(binary),
        "guessed_from_type": found["shortcuts"]["majority_by_type"],
        **{k: found[k] for k in ("count", "agree", "questions_with_needless_relation")},
    }


def _structural(folder: Path, name: str) -> dict[str, Any]:
    _generate(folder, f"--config=chart:{name}", "--splits=train,test")
    training = f"--train_questions={folder}/questions/CLEVR_train_questions.json"
    found = {split: _audit(folder, split, training) for split in ("test_iid", "test_held_out")}
    return {
        split: {k: each[k] for k in ("divergence", "sentences_seen_in_training")}
        | {k: each["leaks"][k] for k in ("held_out_in_training", "held_out_in_other")}
        for split, each in found.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--templates", required=True, help="the folder of CLEVR's")
    parser.add_argument("--structural", action="store_true", help="audit those splits too")
    args = parser.parse_args()
    templates = f"--templates={args.templates}"
    jobs: dict[str, tuple] = {
        "templates": (10_000, templates),
        "templates, balanced and strict": (10_000, templates, *_HARD),
        "built in, balanced and strict": (10_000, *_HARD),
        "built in, a quarter as many": (2_500, *_HARD),
    }
    with tempfile.TemporaryDirectory() as scratch:
        results = {name: _questions(Path(scratch, name), *job) for name, job in jobs.items()}
        for name in STRUCTURAL_SPLITS if args.structural else ():
            results[name] = _structural(Path(scratch, name), name)
    print_record(results | {"seed": 0})


if __name__ == "__main__":
    main()
