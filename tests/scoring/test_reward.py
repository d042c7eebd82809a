import subprocess
import sys

import pytest

from jaxvqa import InputError, Scene, SceneObject, score_reply

LEFT, WHAT = "Remove 2 cubes. How many objects are left?", "What is left of the jet?"


@pytest.mark.parametrize(
    ("reply", "truth", "question", "reward"),
    [
        ("There were 5, so 3 are left.", 3, LEFT, 1),
        ("There were 5, so 3 are left.", 5, LEFT, 0),
        ([{"role": "assistant", "content": r"\boxed{3}"}], "<answer> three </answer>", LEFT, 1),
        ("<think>The answer is 3.", 3, LEFT, 0),
        ("3 or 4", 3, LEFT, 0),
        ("0 1 2 3 4 5", 3, LEFT, 0),
        (None, 0, LEFT, 0),
        ("No.", False, "", 1),
        ("a ball", "sphere", "", 1),
        ("The object to the left is a school bus.", "school bus", WHAT, 1),
        ("It is a school bus.", "bus", WHAT, 0),
        ("car bus truck bike", "bus", WHAT, 0),
        ("A bus or a truck.", "bus", WHAT, 0),
        ("Answer: truck or bus", "bus", WHAT, 0),
    ],
)
def test_rewards(reply, truth, question, reward):
    assert score_reply(reply, truth, question) == reward


def test_options_and_a_missing_truth():
    assert score_reply("There were 5, so 3 are left.", 3, LEFT, strict=True) == 0
    assert score_reply("sphere", "ball", world="gqa") == 0
    scene = Scene((SceneObject("small", "red", "metal", "cube"),))
    assert [score_reply("scene count", 1, scene=each) for each in (scene, None)] == [1, 0]
    with pytest.raises(InputError, match="no answer"):
        score_reply("3", float("nan"))


def test_it_imports_no_framework():
    code = "import jaxvqa, sys; jaxvqa.score_reply('3', 3); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "jaxvqa.scoring.reward" in modules
    assert not {"jax", "tensorflow", "torch", "openai"} & set(modules)
