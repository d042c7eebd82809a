"""How many training questions about red cubes does a parser need?"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import runs, sweep


def get_config() -> ConfigDict:
    return sweep(
        [
            runs(f"{parser}_no_red_cubes", 2, {"data.shots": shots, "data.train_size": 2000})
            for parser in ("nsvqa_small", "recursive")
            for shots in (0, 1, 2, 5, 10, 50)
        ],
        ["shots"],
    )
