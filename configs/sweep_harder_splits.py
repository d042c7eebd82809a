"""Trained on one hop, tested on large scenes: strict, mixed, question first, answers only."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import runs, sweep


def get_config() -> ConfigDict:
    splits = ("large_scenes", "question_first", "mixed", "answers_only")
    return sweep(
        [
            *(runs(f"chart:{split}", seeds=5) for split in splits[:3]),
            *(runs(f"recursive_{split}", seeds=5) for split in splits),
            runs("nsvqa_small_large_scenes", seeds=3),
        ],
        ["by_hops", "every_split", "large_scenes"],
    )
