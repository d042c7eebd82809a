"""What the paper's splits are like: `python -m benchmarks.splits > results/splits.json`."""

from pathlib import Path
from typing import Any

from benchmarks.commands import print_record
from data_pipelines import define_splits, generate
from jaxvqa import load_config, trace
from jaxvqa.audit.profile import Profile
from jaxvqa.configs.base import PAPER_SPLITS


def describe(name: str) -> dict[str, Any]:
    splits = define_splits(load_config(f"nsvqa_{name}").data)
    examples = {key: list(generate(split, Path())) for key, split in splits.items()}
    known = {example.question.text for example in examples["train"]}
    results = {}
    for key, some in examples.items():
        profile, texts = Profile(), {example.question.text for example in some}
        for question, scene, _ in (vars(example).values() for example in some):
            profile.add(question, scene, trace(question.program, scene))
        shares = profile.to_json()
        results[key] = {
            "scenes": len({example.question.image_index for example in some}),
            "sentences": len(texts),
            "sentences_in_training": len(texts & known),
            "majority": shares["shortcuts"]["majority"],
            **{share: shares[share] for share in ("count", "idle_hops", "questions_with_idle_hop")},
        }
    return results


if __name__ == "__main__":
    print_record({name: describe(name) for name in PAPER_SPLITS} | {"seed": 0})
