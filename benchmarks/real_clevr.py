"""Parsers on real CLEVR scenes, and on questions that other people's generators wrote about them.

python -m benchmarks.real_clevr --scenes=F --templates=DIR QUESTIONS... > results/real_clevr.json
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.commands import JAXVQA, measure, print_record


def parsers_on(args: argparse.Namespace, folder: Path) -> dict[str, Any]:
    def run(*words: str) -> Any:
        return json.loads(measure([*JAXVQA, *words, "--json"], folder)["output"])

    def made(config: str, split: str, source: str) -> list[Path]:
        flags = [f"--config={config}", f"--splits={split}", f"--output={folder / split}"]
        run("generate", *flags, source, "--no_images")
        return [folder / split / k / f"CLEVR_{split}_{k}.json" for k in ("questions", "scenes")]

    def scores(paths: list[Path], *flags: str) -> dict[str, Any]:
        words = ["evaluate", f"--scenes={args.scenes}", *flags]
        return {p.stem: run(*words, f"--questions={p}")["splits"]["questions"] for p in paths}

    hops, _ = made("nsvqa_3hop", "test_3hop", f"--scenes={args.scenes}")
    questions, scenes = made("nsvqa_clevr", "train", f"--templates={args.templates}")
    results: dict[str, Any] = {"seed": 0}
    for config, flags, paths in (
        ("nsvqa_3hop", [], [hops]),
        ("nsvqa_clevr", [f"--questions={questions}", f"--scenes={scenes}"], args.questions),
    ):
        workdir = f"--workdir={folder / config}"
        steps = run("train", f"--config={config}", workdir, *flags)["steps"]
        results[config] = {"steps": steps} | scores(paths, workdir)
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path, nargs="+")
    parser.add_argument("--scenes", type=Path, required=True)
    parser.add_argument("--templates", type=Path, required=True, help="CLEVR's")
    with tempfile.TemporaryDirectory() as temporary:
        print_record(parsers_on(parser.parse_args(), Path(temporary)))
