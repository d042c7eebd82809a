import dataclasses
import sys

import pytest

from jaxvqa import InputError, load_config, load_world
from jaxvqa.config import as_json
from jaxvqa.training import workdir

CONFIG = """
from ml_collections import ConfigDict
from beside import VALUE

def get_config(argument="none"):
    return ConfigDict({"argument": argument, "value": VALUE})
"""


def write(folder, value):
    folder.mkdir()
    (folder / "beside.py").write_text(f"VALUE = {value}")
    (folder / "mine.py").write_text(CONFIG)
    return folder / "mine.py"


@pytest.mark.parametrize("folder", ["plain", "at 12:30"])
@pytest.mark.parametrize("argument", ["3hop", "a:b", "x/y=1,2"])
def test_the_argument_reaches_get_config_and_the_name(tmp_path, folder, argument):
    path = write(tmp_path / folder, 1)
    config = load_config(f"{path}:{argument}")
    assert (config.argument, config.name) == (argument, f"mine:{argument}")
    assert (load_config(path).argument, load_config(path).name) == ("none", "mine")


def test_each_config_imports_from_its_own_folder_and_leaves_no_trace(tmp_path):
    before = list(sys.path)
    assert [load_config(write(tmp_path / str(n), n)).value for n in (1, 2)] == [1, 2]
    assert sys.path == before
    assert "beside" not in sys.modules


def test_an_argument_that_a_config_does_not_take_is_refused():
    with pytest.raises(InputError, match=r"nsvqa_3hop\.py.*argument"):
        load_config("nsvqa_3hop:1hop")
    with pytest.raises(InputError, match="did you mean '3hop'"):
        load_config("nsvqa_3hops")
    with pytest.raises(InputError, match="did you mean 'clip_1hop'"):
        load_config("configs/clip_1hop.py")


@pytest.mark.parametrize("name", ["nsvqa:1hop", "nsvqa_small:large_scenes", "chart:no_red_cubes"])
def test_an_underscore_stands_for_the_colon_even_in_a_workdir(name, tmp_path):
    first, second = (load_config(each).to_dict() for each in (name, name.replace(":", "_")))
    assert first | {"name": ""} == second | {"name": ""}
    with workdir.claim(tmp_path, first):
        (tmp_path / "metrics.jsonl").touch()
    workdir.check_config(tmp_path, second)
    with pytest.raises(InputError, match="seed: 0 in the workdir"):
        workdir.check_config(tmp_path, second | {"seed": 1})


def test_a_world_is_the_only_record_that_a_config_may_hold():
    assert as_json({"world": load_world("super_clevr")}) == {"world": "super_clevr"}
    # Known by its name alone, it would pass for one with another rate.
    schedule = dataclasses.make_dataclass("Schedule", ["name", "rate"])("cosine", 0.1)
    with pytest.raises(InputError, match="a config holds"):
        as_json({"schedule": schedule})
