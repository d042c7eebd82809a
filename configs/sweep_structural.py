"""The narrow NS-VQA and the chart parser on each structural split: results/structural.jsonl."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import STRUCTURAL_SPLITS, runs, sweep


def get_config() -> ConfigDict:
    parsers = ("nsvqa_small", "chart")
    return sweep(
        [runs(f"{parser}:{split}", seeds=3) for split in STRUCTURAL_SPLITS for parser in parsers],
        ["held_out", "every_split"],
    )
