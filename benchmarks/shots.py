"""A small language model's accuracy by its number of shots, with the scenes as text.

python -m benchmarks.shots DIR > results/shots.json

Each seed draws its own questions and shots. Run it again with the same DIR to resume.
"""

import argparse
import dataclasses
import importlib.metadata
from pathlib import Path
from typing import Any

import jaxvqa
from benchmarks.commands import JAXVQA, measure, print_record
from jaxvqa.evaluation.breakdown import Tally
from jaxvqa.storage.files import cache_folder

MODEL = jaxvqa.HubModel("HuggingFaceTB/SmolLM2-135M-Instruct", max_new_tokens=16)
SHOTS = (0, 1, 2, 4, 8)
SEEDS = (0, 1, 2)
QUESTIONS = 40  # for each seed


def _benchmark(folder: Path, seed: int) -> Path:
    if not (path := folder / f"bench{seed}").exists():
        flags = ["--config=nsvqa_1hop", "--splits=train,test_1hop", "--no_images"]
        flags += ["--config.data.train_size=200", f"--config.data.test_size={QUESTIONS}"]
        command = [*JAXVQA, "generate", *flags, f"--config.seed={seed}", f"--output={path}"]
        measure(command, cache_folder())
    return path


def _point(folder: Path, shots: int) -> dict[str, Any]:
    pooled, by_seed, unparsed = Tally(), [], 0
    for seed in SEEDS:
        bench, replies = _benchmark(folder, seed), folder / f"shots{shots}_seed{seed}.jsonl"
        jaxvqa.evaluate_hub_model(MODEL, bench, replies, shots=shots, seed=seed, scene_as_text=True)
        score = jaxvqa.score_files(bench, replies)
        for verdict in score.verdicts:
            # The seeds' scenes are different ones under the same numbers.
            scene = verdict.question.image_index * len(SEEDS) + seed
            question = dataclasses.replace(verdict.question, image_index=scene)
            pooled.add(question, verdict.status == "correct")
        by_seed.append(score.accuracy.value)
        unparsed += len(score.problems["unparsed"])
    return pooled.to_json() | {"by_seed": by_seed, "unparsed": unparsed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    curve = {str(shots): _point(folder, shots) for shots in SHOTS}
    packages = {name: importlib.metadata.version(name) for name in ("torch", "transformers")}
    print_record({"shots": curve, "seeds": SEEDS, "run": MODEL.settings | packages})


if __name__ == "__main__":
    main()
