"""The paper's own sweep: its three models at full size, five seeds each. It needs a GPU.

jaxvqa reproduce --config=sweep_paper
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import PAPER_SPLITS, runs, sweep


def get_config() -> ConfigDict:
    models = ("nsvqa_original", "clip", "vilt")
    return sweep(
        [runs(f"{model}_{split}", seeds=5) for model in models for split in PAPER_SPLITS],
        ["table3", "table4", "other_hops", "every_split", "hops", "heat_map"],
    )
