import pytest

from jaxvqa.config import as_json, load_config, shipped_configs
from jaxvqa.configs.base import PAPER_SPLITS
from jaxvqa.models.registry import describe_run


def described(name, **overrides):
    config = load_config(name, {f"data.{key}": value for key, value in overrides.items()})
    return describe_run(as_json(config.to_dict()) | {"name": "anything"})


@pytest.mark.parametrize(
    "name", [name for name in shipped_configs() if name.endswith(PAPER_SPLITS)]
)
def test_a_configs_content_says_what_its_name_does(name):
    record = described(name)
    assert f"{record['model']}_{record['trained_on']}" == name


@pytest.mark.parametrize("split", PAPER_SPLITS)
def test_the_chart_parser_takes_its_split_as_an_argument(split):
    record = described(f"chart:{split}")
    assert (record["model"], record["trained_on"]) == ("chart", split)


@pytest.mark.parametrize(
    ("changes", "split"),
    [
        ({"hops": (3,)}, "3hop"),
        ({"hops": (1, 2)}, "1+2hop"),
        ({"family": "mixed"}, "mixed_1hop"),
        ({"held_out": (("red", "cube"),), "shots": 2}, "no_red_cubes_2shot"),
        ({"held_out": (("red", "cube"),), "held_out_of": "scenes"}, "no_red_cubes_in_scenes"),
        ({"attributes": ("size",)}, "1hop_size"),
        ({"templates": "folder"}, "templates"),
    ],
)
def test_overrides_change_the_split_that_is_recorded(changes, split):
    assert described("nsvqa_1hop", **changes)["trained_on"] == split
