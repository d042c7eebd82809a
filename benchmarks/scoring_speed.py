"""Times `score` and `compare` on a benchmark with a scene for each question, at two sizes.

python -m benchmarks.scoring_speed > results/scoring_speed.json
"""

import json
import random
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.commands import JAXVQA, measure, print_record
from jaxvqa import BenchmarkFolder
from jaxvqa.data.files.questions import stream_questions

REPLIES = {
    "numbers": "{answer}",
    "prose": (
        "There are {total} objects in the image. After removing the {gone} that the question "
        "names, {answer} objects are left."
    ),
}


def write_replies(folder: Path, wording: str, path: Path) -> None:
    """Half of them are wrong."""
    benchmark, rng = BenchmarkFolder(folder), random.Random(0)
    with path.open("w") as file:
        for split in benchmark.splits:
            for question in stream_questions(benchmark.questions_file(split)):
                answer, gone = int(question.answer or 0) + rng.randrange(2), rng.randrange(1, 5)
                reply = wording.format(answer=answer, gone=gone, total=answer + gone)
                line = {"split": split, "question_index": question.question_index}
                print(json.dumps(line | {"prediction": reply}), file=file)


def generate(size: int, folder: Path) -> Path:
    flags = ["--splits=test_1hop,test_2hop,test_3hop", f"--config.data.test_size={size // 3}"]
    flags += ["--config=nsvqa_3hop", "--no_images", f"--output={folder}/bench{size}"]
    measure([*JAXVQA, "generate", *flags], folder)
    return folder / f"bench{size}"


def _measure(size: int, folder: Path) -> dict[str, Any]:
    bench, results = generate(size, folder), {}
    for name, wording in REPLIES.items():
        write_replies(bench, wording, path := folder / f"{name}.jsonl")
        verbs = {
            "score": [f"--predictions={path}"],
            "compare": [f"--output={folder}/out", str(path)],
        }
        for verb, rest in verbs.items():
            run = measure([*JAXVQA, verb, f"--benchmark={bench}", *rest], folder)
            results[f"{verb}, {name}"] = {key: round(run[key], 2) for key in ("seconds", "peak_gb")}
    return results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        timings = {str(size): _measure(size, Path(scratch)) for size in (15_000, 150_000)}
    print_record(timings | {"seed": 0})
