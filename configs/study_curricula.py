"""Easy questions first, by hops or by attributes, against uniform mixing, at equal steps."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import runs, sweep


def get_config() -> ConfigDict:
    return sweep(
        [
            runs(f"{parser}_1to3hops", 2, {"curriculum": curriculum})
            for parser in ("nsvqa_small", "recursive")
            for curriculum in ("uniform", "hops", "attributes")
        ],
        ["curricula"],
    )
