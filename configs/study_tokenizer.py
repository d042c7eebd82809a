"""How much of NS-VQA's behaviour at other lengths comes from how it splits a question?

jaxvqa reproduce --config=study_tokenizer

The runs with the plain tokenizer, to compare with, are those of `sweep_two_cores`.
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import PAPER_SPLITS, runs, sweep


def get_config() -> ConfigDict:
    original = {"model.tokenizer": "original"}
    return sweep(
        [runs(f"nsvqa_{split}", 5, original) for split in PAPER_SPLITS],
        ["table3", "table4", "other_hops"],
    )
