"""`train --init`, on questions in words that the shipped parser does not know."""

import json
import random

import numpy as np
import pytest

import jaxvqa
from jaxvqa.runs.train import build_task
from jaxvqa.storage.weights import SHIPPED_PARSER, load_weights

WORLD = {"attributes": {"coat": ["spotted", "shaggy", "sleek"], "kind": ["cow", "goat", "hen"]}}
# To this user, "sans" is "that are not".
ASKED = "How many {kind}s sans {coat}?"


def write_data(folder, with_programs):
    rng, scenes, questions = random.Random(0), [], []
    for index in range(100):
        objects = [{k: rng.choice(v) for k, v in WORLD["attributes"].items()} for _ in range(12)]
        scenes.append({"image_index": index, "objects": objects})
        for _ in range(3):
            coat, kind = map(rng.choice, WORLD["attributes"].values())
            answer = sum(each["kind"] == kind and each["coat"] != coat for each in objects)
            record = {"question": ASKED.format(coat=coat, kind=kind), "answer": answer}
            program = f"scene filter_kind[{kind}] filter_not[{coat}] count".split()
            questions.append(
                record | {"image_index": index} | ({"program": program} if with_programs else {})
            )
    files = {"world": WORLD, "scenes": {"scenes": scenes}, "questions": {"questions": questions}}
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return [f"--{name}={folder / name}.json" for name in files]


@pytest.mark.slow
@pytest.mark.parametrize("phase", ["supervised", "reinforce"])
def test_a_new_word_is_learned_from_programs_or_from_answers(command, tmp_path, phase):
    flags = write_data(tmp_path, with_programs=phase == "supervised")
    assert command("evaluate", *flags)["answer_accuracy"] < 0.5
    steps = f"--config.{phase}.steps=60"
    result = command("train", "--init=shipped", f"--workdir={tmp_path / 'w'}", steps, *flags)
    assert result["steps"] == {phase: 60}
    assert result["splits"]["test"]["answer_accuracy"] > 0.9
    assert result["notes"] == ["fine-tuned"]
    (known,) = jaxvqa.Parser.load(tmp_path / "w").parse(["What coat is the goat?"])
    assert known == ("scene", "filter_kind[goat]", "unique", "query_coat")


def test_training_starts_from_the_weights_with_a_row_for_each_new_word(tmp_path):

    write_data(tmp_path, with_programs=True)
    world = jaxvqa.load_world(tmp_path / "world.json")
    config = jaxvqa.load_config("chart:1hop", {"init": "shipped", "data.world": world})
    examples = list(
        jaxvqa.read_examples(tmp_path / "questions.json", tmp_path / "scenes.json", world=world)
    )
    task, shipped = build_task(config, {"train": examples, "val": []}), load_weights(SHIPPED_PARSER)
    assert task.metadata["words"] == [*shipped.metadata["words"], "sans"]
    for name, array in task.init().items():
        np.testing.assert_array_equal(array[: len(shipped.params[name])], shipped.params[name])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--init=shipped"], "pass --config"),
        (["--init=shipped", "--config=nsvqa_3hop"], "'chart', and the config names 'lstm'"),
        (["--init=shipped", "--config=scene_encoder"], "--init is for parsers"),
        (["--init=nowhere", "--config=chart:1hop"], "nowhere: no such workdir"),
    ],
)
def test_weights_that_do_not_suit_the_config_are_refused(refusal, tmp_path, flags, message):
    assert message in refusal("train", f"--workdir={tmp_path / 'w'}", *flags)
