"""The manual's three commands, for SmolVLM: `python -m benchmarks.vision_language_model DIR`.

Its output is results/vision_language_model.json. Run it again with the same DIR to resume.
"""

import argparse
import importlib.metadata
import json
from pathlib import Path
from typing import Any

from benchmarks.commands import JAXVQA, measure, print_record
from jaxvqa.storage.files import cache_folder

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


def _run(*words: str) -> Any:
    return json.loads(measure([*JAXVQA, *words, "--json"], cache_folder())["output"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    bench, replies = folder / "bench", folder / f"{Path(MODEL).name}.jsonl"
    if not bench.exists():
        splits = ["--splits=test_1hop,test_2hop,test_3hop", "--config.data.test_size=150"]
        _run("generate", "--config=nsvqa_3hop", f"--output={bench}", *splits)
    model = [f"--hub_model={MODEL}", '--processor_options={"do_image_splitting": false}']
    run = _run("evaluate", f"--benchmark={bench}", f"--predictions={replies}", *model)
    compared = _run("compare", f"--benchmark={bench}", str(replies), "--shipped", "--pixels")
    keys = ("model", "revision", "prompt_template", "max_new_tokens", "processor_options")
    packages = {name: importlib.metadata.version(name) for name in ("torch", "transformers")}
    print_record(compared | {"run": {key: run[key] for key in keys} | packages, "seed": 0})


if __name__ == "__main__":
    main()
