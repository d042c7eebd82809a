"""The paper's own sweep: its three models at full size, five seeds each. It needs a GPU."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import PAPER_SPLITS, runs, sweep


def get_config() -> ConfigDict:
    models = {"nsvqa_original": {"model.tokenizer": "original"}, "clip": {}, "vilt": {}}
    return sweep(
        [
            runs(f"{m}_{split}", 5, changes)
            for m, changes in models.items()
            for split in PAPER_SPLITS
        ],
        ["table3", "table4", "other_hops", "every_split", "hops", "heat_map"],
    )
