"""The sweep behind results/runs.jsonl: the parsers, the baselines that fit, and the control."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import PAPER_SPLITS, runs, sweep


def get_config() -> ConfigDict:
    parsers = ("chart:", "recursive_", "nsvqa_")
    baselines = ("clip_small", "vilt_small", "question_only")
    frozen = ("siglip:", "siglip_fusion:")
    return sweep(
        [
            *(runs(m + split, seeds=5, pixels=True) for m in parsers for split in PAPER_SPLITS),
            *(runs(f"{m}_{split}", seeds=2) for m in baselines for split in PAPER_SPLITS),
            *(runs(m + split, seeds=5) for m in frozen for split in PAPER_SPLITS),
            runs("nsvqa_original_3hop", seeds=1),
        ],
        [
            "table3",
            "table4",
            "headline",
            "other_hops",
            "by_hops",
            "every_split",
            "hops",
            "heat_map",
        ],
    )
