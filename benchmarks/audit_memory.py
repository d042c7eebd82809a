"""The peak memory of `jaxvqa audit` on files the size of CLEVR's training set.

    python -m benchmarks.audit_memory [--questions=700000] [--templates=PATH]

It generates 2,000 questions, and repeats them and their scenes under new indices until there is a
scene for every ten questions, as in CLEVR. The file is a single line, as CLEVR's are. Without
`--templates` the questions are the paper's 3-hop ones.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.commands import JAXVQA, measure, print_record

DISTINCT = 2000
QUESTIONS_PER_SCENE = 10


def write_one_line(path: Path, key: str, records: Iterable[dict[str, Any]]) -> None:
    with path.open("w") as stream:
        stream.write(f'{{"{key}": [')
        stream.writelines(
            (", " if n else "") + json.dumps(record) for n, record in enumerate(records)
        )
        stream.write("]}")


def write_files(folder: Path, count: int, templates: str | None) -> None:
    scene_count = max(count // QUESTIONS_PER_SCENE, 1)
    distinct = min(DISTINCT, scene_count)
    flags = ["--config=nsvqa_3hop", f"--config.data.train_size={distinct}", "--splits=train"]
    flags += ["--no_images", f"--output={folder / 'seed'}"]
    flags += [f"--templates={templates}"] if templates else []
    subprocess.run([*JAXVQA, "generate", *flags], check=True, stdout=subprocess.DEVNULL)
    questions, scenes = (
        json.loads((folder / "seed" / key / f"CLEVR_train_{key}.json").read_text())[key]
        for key in ("questions", "scenes")
    )
    copies = (
        scenes[questions[n % distinct]["image_index"]] | {"image_index": n}
        for n in range(scene_count)
    )
    write_one_line(folder / "scenes.json", "scenes", copies)
    about = (n % scene_count for n in range(count))
    copies = (
        questions[scene % distinct] | {"question_index": n, "image_index": scene}
        for n, scene in enumerate(about)
    )
    write_one_line(folder / "questions.json", "questions", copies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=700_000)
    parser.add_argument("--templates")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_files(folder, args.questions, args.templates)
        flags = [f"--{key}={folder / key}.json" for key in ("questions", "scenes")]
        run = measure([*JAXVQA, "audit", *flags, "--json"], folder)
        size = round((folder / "questions.json").stat().st_size / 1e6)
    agree = json.loads(run["output"])["agree"]
    print_record(
        {"questions": args.questions, "file_mb": size, "agree": agree, "peak_gb": run["peak_gb"]}
    )


if __name__ == "__main__":
    main()
