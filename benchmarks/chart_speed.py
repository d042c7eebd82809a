"""The chart parser's time and memory, each from nothing and in a new process.

python -m benchmarks.chart_speed --clevr=DIR --questions=F > results/chart_speed.json
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import jaxvqa
from benchmarks.commands import JAXVQA, measure, print_record
from jaxvqa import cli

_HOPS = ("Remove all blue cubes.", "Remove all spheres.", "Remove all red things.")


def parse_twice(workdir: str, questions: str) -> dict[str, float]:
    """The first time includes compiling."""
    parser = jaxvqa.Parser.load(workdir)
    texts = list(dict.fromkeys(question.text for question in jaxvqa.read_questions(questions)))
    results = {"questions": len(texts), "longest_program": 0.0}
    for turn in ("first_seconds", "second_seconds"):
        started = time.perf_counter()
        results["longest_program"] = max(map(len, parser.parse(texts)))
        results[turn] = time.perf_counter() - started
    return results


def timings(args: argparse.Namespace, folder: Path) -> dict[str, Any]:
    def run(name: str, *command: str) -> dict[str, Any]:
        measured = measure(list(command), folder / f"cache_{name}")
        return {"output": json.loads(measured.pop("output"))} | measured

    def parse(name: str, workdir: str, questions: Path) -> dict[str, Any]:
        flags = [f"--parse_with={folder / workdir}", f"--questions={questions}"]
        measured = run(name, sys.executable, "-m", __spec__.name, *flags)
        return measured.pop("output") | measured

    results: dict[str, Any] = {"seed": 0}
    for split, flags in (("1hop", []), ("clevr", [f"--config.data.templates={args.clevr}"])):
        flags += [f"--config=chart:{split}", f"--workdir={folder / split}", "--json"]
        results[f"train_{split}"] = trained = run(split, *JAXVQA, "train", *flags)
        trained["steps"] = trained.pop("output")["steps"]
    results["parse_clevr"] = parse("many", "clevr", args.questions)
    for hops in (200, 530):  # the second is near the limit of 2,500 words
        text = " ".join(_HOPS[hop % 3] for hop in range(hops)) + " How many objects are left?"
        (folder / "long.json").write_text(json.dumps({"question": text, "image_index": 0}))
        results[f"parse_{hops}_hops"] = parse(str(hops), "1hop", folder / "long.json")
    return results


if __name__ == "__main__":
    cli.set_process_defaults()
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--clevr", type=Path, help="the folder of CLEVR's templates")
    flags.add_argument("--questions", type=Path, required=True, help="CLEVR questions to parse")
    flags.add_argument("--parse_with", help="only time this workdir's parser on them")
    args = flags.parse_args()
    if args.parse_with:
        print(json.dumps(parse_twice(args.parse_with, args.questions)))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            print_record(timings(args, Path(temporary)))
