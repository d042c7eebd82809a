"""The shipped models, on questions written for this file."""

import io
import json
from pathlib import Path

import pytest
from PIL import Image

import jaxvqa
from data_pipelines.renderer import render
from jaxvqa import cli
from jaxvqa.data.files.scenes import write_scenes
from tests.symbolic.test_everyday import SCENE

ANSWERS = {
    "What color is the cylinder?": "gray",
    "whats the colour of the rightmost block": "green",
    "How many things aren't red?": 3,
    "Which shape is the most common?": "cube",
    "Is the big cube shiny or matte?": "metal",
    "Are there more cubes or balls?": "cube",
    "Are all the cubes the same size?": "no",
    "What color is the object between the red cube and the cylinder?": "green",
    "How many more cubes are there than spheres?": 2,
    "Remove all objects": 0,
    "Take away everything left of the green cube. How many things remain?": 2,
    "Keep only the cubes. Are any of the objects gray?": "no",
    "Paint all cubes red. How many red things are there?": 4,
    "Remove all red and blue things. How many objects are left?": 2,
    "Remove all non-metal objects. How many objects are left?": 1,
    "Remove all cubes that are small. How many objects are left?": 3,
    "Remove 1 cube, 1 sphere. How many objects are left?": 3,
    "Remove all cylnders. How many objects are left?": 4,
    "Add 12 blue balls. How many spheres are there?": 13,
    "Add 2 red cubes. How many red cubes must be subtracted to get 1 red cubes?": 2,
    "Subtract all cubes. How many were subtracted if there are2cubes left?": 1,
    "Remove all gray things. " * 60 + "How many objects are left?": 4,
}
DOUBTS = {
    "How many orange cones are there?": ["'orange'", "'cones'"],
    "What color is the small cone?": ["'cone'"],
    "How many giraffes are there?": ["'giraffes'"],
    "Add 250 cubes. How many cubes are there?": ["'250'"],
    "What is the capital of France?": ["'france'"],
    "How are you?": ["not a question about the scene"],
    "What shape is the purple thing?": ["nothing matches 'purple objects'"],
    "What color is the cube?": ["there are 3 cubes"],
}


@pytest.fixture(scope="module")
def predictions():
    texts = [*ANSWERS, *DOUBTS]
    examples = [jaxvqa.Example(jaxvqa.Question(text, 0), SCENE) for text in texts]
    return dict(zip(texts, jaxvqa.Parser.load().predict(examples, warn=False), strict=True))


@pytest.fixture
def scenes(tmp_path):
    write_scenes(tmp_path / "scenes.json", [SCENE], {})
    return f"--scenes={tmp_path / 'scenes.json'}"


def test_answers(predictions):
    assert {text: predictions[text].answer for text in ANSWERS} == ANSWERS
    assert sum(predictions[text].doubtful for text in ANSWERS) <= 3


@pytest.mark.parametrize("text", DOUBTS)
def test_a_doubt_says_why(predictions, text):
    prediction = predictions[text]
    assert prediction.doubtful
    assert prediction.confidence < 0.7
    assert all(words in " ".join(prediction.doubts) for words in DOUBTS[text])


def test_the_program_given_is_the_one_that_ran(predictions):
    for prediction in predictions.values():
        if prediction.answer is not None:
            assert jaxvqa.execute(prediction.program, SCENE) == prediction.answer


def test_without_a_question_each_line_is_answered(scenes, monkeypatch, capsys):
    lines = ["How many cubes are there?", "", "cube " * 3000, "Is there a ball?"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    assert cli.main(["ask", scenes, "--json"]) == 0
    results = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [result["answer"] for result in results] == [3, None, "yes"]
    assert "2500 words" in results[1]["error"]


def test_a_doubt_about_the_picture_is_one_about_the_answer(command, tmp_path):
    image = Image.fromarray(render(SCENE).image)
    for mode, doubtful in (("RGB", False), ("L", True)):
        image.convert(mode).save(tmp_path / "a.png")
        flags = [f"--image={tmp_path / 'a.png'}", f"--picture={tmp_path / 'steps.png'}"]
        result = command("ask", *flags, "What color is the cylinder?")
        assert (result["answer"], result["doubtful"]) == ("gray", doubtful)
    assert Image.open(tmp_path / "steps.png").width > 960


def test_evaluate_gives_each_line_its_confidence(command, scenes, tmp_path):
    questions = [{"question": text, "answer": 3} for text in ("How many cubes?", "How many zorbs?")]
    lines = [json.dumps(question | {"image_index": 0}) for question in questions]
    (tmp_path / "q.jsonl").write_text("\n".join(lines))
    flags = [f"--questions={tmp_path / 'q.jsonl'}", f"--predictions={tmp_path / 'p.jsonl'}"]
    result = command("evaluate", scenes, *flags)
    assert (result["undoubted"], result["undoubted_accuracy"]) == (0.5, 1)
    sure, unsure = map(json.loads, (tmp_path / "p.jsonl").read_text().splitlines())
    assert (sure["doubtful"], unsure["doubtful"]) == (False, True)
    assert sure["confidence"] > unsure["confidence"]


def test_the_released_parsers_weights_still_answer(command, scenes):
    weights = Path(__file__).parents[1] / "released_parser.safetensors"
    result = command("ask", scenes, f"--workdir={weights}", "Remove all cubes. How many are left?")
    assert (result["answer"], result["confidence"]) == (2, None)


@pytest.mark.slow
def test_an_everyday_parser_trains_and_knows_only_its_common_words(command, tmp_path):
    sizes = {"train_size": 300, "val_size": 4, "test_size": 4}
    flags = [f"--config.data.{key}={value}" for key, value in sizes.items()]
    flags += ["--config.supervised.steps=1"]
    command("train", "--config=chart:everyday", f"--workdir={tmp_path}", *flags)
    parser = jaxvqa.Parser.load(tmp_path)
    with pytest.warns(UserWarning, match="never seen 'periwinkle'$"):
        parser.parse(["What colr is the periwinkle cube?"])
