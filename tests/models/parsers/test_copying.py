"""Parsers that learn from GQA's own file, and copy values that it never had."""

import random

import pytest

import jaxvqa
from tests.gqa_files import question, street, write

pytestmark = pytest.mark.slow

NAMES = "dog cat bench lamp kite boat horse vase towel clock fence pillow".split()  # noqa: SIM905
NAMES += [
    "coffee table",
    "traffic light",
    "teddy bear",
    "tennis racket",
    "fire hydrant",
    "stop sign",
]


def asked(rng, image):
    first, second = rng.sample(NAMES, 2)
    if rng.random() < 0.5:
        steps = f"select: {first}", "query: material"
        return question(f"What is the {first} made of?", "wood", *steps, image=image)
    relation = rng.choice(["near", "next to", "in front of", "behind", "to the left of"])
    steps = f"select: {second}", f"relate: {first},{relation},s", "exist: ?"
    return question(f"Is there a {first} {relation} the {second}?", "no", *steps, image=image)


@pytest.mark.parametrize("config", ["chart:gqa", "nsvqa:gqa"])
def test_new_values_of_several_words_are_copied(config, command, tmp_path):
    rng = random.Random(0)
    questions, graphs = write(
        tmp_path, [asked(rng, str(n % 20)) for n in range(400)], {"7": street()}
    )
    flags = [
        f"--questions={questions}",
        f"--workdir={tmp_path}/run",
        "--config.supervised.steps=400",
    ]
    trained = command("train", f"--config={config}", "--config.model.width=32", *flags)
    assert trained["input"] == "the questions alone"
    assert trained["splits"]["test"]["program_accuracy"] == 1
    assert trained["splits"]["test"]["answer_accuracy"] is None
    flags = [f"--scenes={graphs}", f"--workdir={tmp_path}/run"]
    answered = command("ask", *flags, "What is the fire truck made of?")
    assert (answered["program"][1], answered["answer"]) == ("filter_name[fire_truck]", "metal")
    (program,) = jaxvqa.Parser.load(tmp_path / "run").parse(["Is there a yak near the windmill?"])
    assert [token for token in program if "name" in token] == [
        "filter_name[windmill]",
        "filter_name[yak]",
    ]
