"""The CPU time of `evaluate` with the shipped parser, beside that of another version of jaxvqa.

python -m benchmarks.asking_speed --data=DIR --beside=OTHER/bin/jaxvqa > results/asking_speed.json

DIR holds humans/wording.tsv and humans/scenes.json. Those questions come with no scenes, so each
is given one on which its likeliest program has the person's answer, if any of forty does.
"""

import argparse
import contextlib
import csv
import itertools
import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jaxvqa
from benchmarks.commands import JAXVQA, measure, print_record
from jaxvqa import cli
from jaxvqa.models.parsers.chart.relaxation import relax
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.programs import Tokens, to_nodes

QUESTIONS, TRIES, SEED = 4449, 40, 0


def questions(humans: Path) -> Iterator[dict[str, Any]]:
    with (humans / "wording.tsv").open(encoding="utf-8") as lines:
        table = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        rows = list(itertools.islice(table, QUESTIONS))
    scenes, rng = list(jaxvqa.read_scenes(humans / "scenes.json").values()), random.Random(SEED)
    programs = jaxvqa.Parser.load().parse([row["question"] for row in rows], warn=False)
    for row, program in zip(rows, programs, strict=True):
        tried = rng.sample(scenes, TRIES)
        scene = next((each for each in tried if _fits(program, each, row["answer"])), tried[0])
        yield row | {"image_index": scene.image_index}


def _fits(program: Tokens, scene: jaxvqa.Scene, answer: str) -> bool:
    with contextlib.suppress(ProgramError):
        return str(relax(to_nodes(program), scene, most_dropped=0).answer) == answer
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--beside", type=Path, required=True)
    args = parser.parse_args()
    humans, results = args.data.resolve() / "humans", dict[str, Any](seed=SEED)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "questions.json")
        file.write_text(json.dumps({"questions": list(questions(humans))}))
        flags = ["evaluate", f"--questions={file}", f"--scenes={humans / 'scenes.json'}"]
        for cache in ("cold", "warm"):
            ours, theirs = (
                measure([*command, *flags], Path(folder, name))["cpu_seconds"]
                for name, command in (("ours", JAXVQA), ("theirs", [str(args.beside)]))
            )
            results[cache] = {"cpu_seconds": ours, "beside": theirs, "ratio": theirs / ours}
    print_record(results | {"questions": QUESTIONS})


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
