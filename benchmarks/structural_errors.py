"""The held-out questions that the chart parser misreads, from the workdir of `sweep_structural`.

python -m benchmarks.structural_errors WORKDIR > results/structural_errors.json
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from data_pipelines import load_splits
from jaxvqa import Parser, cli, load_config
from jaxvqa.configs.base import STRUCTURAL_SPLITS
from jaxvqa.evaluation.metrics import flat_program
from jaxvqa.symbolic.meanings import equivalent

_SHOWN = 3


def _errors(folder: Path, name: str) -> dict[str, Any]:
    split = load_splits(load_config(f"chart:{name}"), prefix="test_held_out")["test_held_out"]
    questions = [example.question for example in split]
    parsed = Parser.load(folder).parse([question.text for question in questions], warn=False)
    pairs = zip(questions, parsed, strict=True)
    wrong = [(q, found) for q, found in pairs if not equivalent(found, flat_program(q) or ())]
    shortest = sorted(wrong, key=lambda pair: len(pair[0].text))[:_SHOWN]
    return {
        "by_template": Counter((q.template or "").partition(",")[0] for q, _ in wrong),
        "shortest": {question.text: " ".join(found) for question, found in shortest},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir", type=Path)
    runs, results = parser.parse_args().workdir / "runs", {}
    for name in STRUCTURAL_SPLITS:
        for path in sorted(runs.glob(f"chart_{name}/*/results.json")):
            if json.loads(path.read_text())["splits"]["test_held_out"]["answer_accuracy"] < 1:
                results[f"{name}/{path.parent.name}"] = _errors(path.parent, name)
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
