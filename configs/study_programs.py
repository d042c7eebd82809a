"""How many annotated programs does a parser need?"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import runs, sweep


def get_config() -> ConfigDict:
    tests = {"data.test_hops": (1, 2, 3), "data.strict_test_hops": ()}
    parsers: list[tuple[str, dict]] = [
        ("nsvqa_small_1hop", {}),
        ("recursive_1hop", tests),
        ("recursive_1hop", tests | {"search.steps": 1000}),
    ]
    return sweep(
        [
            runs(config, 2, overrides | {"supervised.programs": programs})
            for config, overrides in parsers
            for programs in (0, 10, 100)
        ],
        ["programs"],
    )
