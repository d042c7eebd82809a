"""What the LSTM parser emits out of distribution.

    python -m benchmarks.lstm_errors SWEEP STUDY > results/lstm_errors.json

The two are the workdirs of `sweep_two_cores` and `study_other_hops`.
"""

import argparse
import dataclasses
import itertools
import json
import statistics
from collections import Counter
from pathlib import Path
from typing import Any

from data_pipelines import define_splits, generate
from jaxvqa import Example, Parser, cli, load_config, measure
from jaxvqa.evaluation.metrics import flat_program
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.steps import steps_of

_QUESTIONS = 300


def hops_of(program: Tokens | None) -> list[set[str]]:
    return [set(step.arguments) for step in (steps_of(program or ()) or [])[:-1]]


def fitting(parser: Parser, examples: list[Example], trained_hops: int) -> dict[str, float]:
    """How programs are filled up, or cut down, to the length seen in training."""
    programs = parser.parse([example.question.text for example in examples], warn=False)
    pairs = [
        (hops_of(program), hops_of(flat_program(example.question)))
        for program, example in zip(programs, examples, strict=True)
    ]
    return {
        "has_training_length": statistics.mean(len(said) == trained_hops for said, _ in pairs),
        "has_every_true_hop": statistics.mean(all(h in said for h in true) for said, true in pairs),
        "has_a_broader_hop": statistics.mean(
            any(hop < wanted for hop in said if hop not in true for wanted in true)
            for said, true in pairs
        ),
        "removes_nothing_else": statistics.mean(
            all(any(hop >= wanted for wanted in true) for hop in said) for said, true in pairs
        ),
    }


def red_cubes(parser: Parser, anywhere: list[Example]) -> dict[str, Any]:
    """What stands in for red cubes, and how often that is right if a scene need not hold one."""
    predictions = list(parser.predict(anywhere, warn=False))
    said = Counter(" ".join(sorted(h)) for p in predictions for h in hops_of(p.program))
    return {
        "removes_instead": dict(said.most_common()),
        "answer_accuracy_on_any_scene": measure(anywhere, predictions)["answer_accuracy"],
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("sweep", type=Path)
    flags.add_argument("study", type=Path)
    args = flags.parse_args()
    runs = args.sweep / "runs"

    def parsers(config: str, runs: Path = runs) -> list[Parser]:
        return [Parser.load(folder) for folder in sorted(runs.glob(f"{config}/seed*"))]

    results: dict[str, Any] = {}
    sizes: dict[str, Any] = {"data.test_size": _QUESTIONS}
    splits = define_splits(load_config("nsvqa_3hop", sizes | {"data.strict_test_hops": (3,)}).data)
    for trained, tested in itertools.permutations((1, 2, 3), 2):
        examples = list(generate(splits[f"test_{tested}hop"], runs))
        found = [fitting(parser, examples, trained) for parser in parsers(f"nsvqa_{trained}hop")]
        results[f"{trained}hop_on_{tested}hop"] = {k: [f[k] for f in found] for k in found[0]}
    (folder,) = args.study.glob("runs/nsvqa_3hop,model.tokenizer=original*")
    for tested in (1, 2):
        examples = list(generate(splits[f"test_{tested}hop"], runs))
        found = [fitting(parser, examples, 3) for parser in parsers(folder.name, folder.parent)]
        results[f"3hop_original_tokenizer_on_{tested}hop"] = {
            k: [f[k] for f in found] for k in found[0]
        }
    strict = list(generate(splits["test_3hop_strict"], runs))
    for trained in (1, 2):
        results[f"{trained}hop_on_3hop"]["strict_answer_accuracy"] = [
            measure(strict, parser.predict(strict, warn=False))["answer_accuracy"]
            for parser in parsers(f"nsvqa_{trained}hop")
        ]
    splits = define_splits(load_config("nsvqa_no_red_cubes", sizes).data)
    split = dataclasses.replace(splits["test_held_out"], scenes=splits["test_iid"].scenes)
    anywhere = list(generate(split, runs))
    results["red_cube_scenes_without_one"] = statistics.mean(
        not (e.scene and e.scene.objects_with["red"] & e.scene.objects_with["cube"])
        for e in anywhere
    )
    results["red_cubes"] = [red_cubes(parser, anywhere) for parser in parsers("nsvqa_no_red_cubes")]
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
