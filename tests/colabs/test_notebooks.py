import json
import re
from pathlib import Path

import matplotlib
import pytest

import data_pipelines
import jaxvqa

pytestmark = pytest.mark.slow

COLABS = Path(__file__).parents[2] / "colabs"


def run(name, **parameters):
    matplotlib.use("Agg")
    names = {}
    for cell in json.loads((COLABS / f"{name}.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            source = "".join(cell["source"])
            for package in (jaxvqa, data_pipelines):
                used = re.findall(rf"\b{package.__name__}\.(\w+)", source)
                assert set(used) <= set(package.__all__)
            exec(source, names)
            if "parameters" in cell["metadata"].get("tags", ()):
                names |= parameters
    return names


def test_ask_an_image():
    names = run("ask_an_image")
    truth = data_pipelines.SceneSampler(seed=3).sample(0)
    first, _, last = names["predictions"]
    assert first.answer == jaxvqa.execute(first.program, truth)
    assert last.doubtful


def test_ask_a_photograph(photograph_networks, monkeypatch):
    monkeypatch.chdir(COLABS)
    right, dog, label = run("ask_a_photograph")["predictions"]
    assert (right.answer, dog.answer, label.answer, label.doubtful) == ("spoon", "no", None, True)


def test_length_generalization():
    names = run("length_generalization", TRAIN_SIZE=200, TEST_SIZE=10, STEPS=100)
    assert names["lstm"][-1] < 0.5 < names["chart"][-1]


def test_score_your_model(smolvlm):
    names = run("score_your_model", TEST_SIZE=2, HUB_MODEL=smolvlm)
    examples = list(names["bench"].examples("test_2hop"))
    guessed = sum(e.question.answer == len(e.scene.objects) - 2 for e in examples)
    hub, mine = (model["splits"]["test_2hop"] for model in names["result"]["models"].values())
    assert (mine["correct"], mine["count"], hub["unparsed"]) == (guessed, 2, 0)
    mine = names["result"]["models"]["mine"]
    one_hop = mine["splits"]["test_1hop"]["accuracy"]
    assert mine["gaps"]["test_2hop"]["value"] == one_hop - guessed / 2


def test_every_public_name_resolves():
    assert all(getattr(jaxvqa, name).__name__ == name for name in jaxvqa.__all__)
