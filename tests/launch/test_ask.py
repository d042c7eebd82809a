"""The shipped models, on questions written for this file."""

import dataclasses
import io
import json
from pathlib import Path

import pytest
from PIL import Image

import jaxvqa
from data_pipelines.renderer import render
from jaxvqa import cli
from jaxvqa.data.files.scenes import write_scenes
from jaxvqa.symbolic.scenes import Probabilities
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
    "Add 250 cubes. How many cubes are there?": 253,
    "How many things are not small cubes?": 3,
    "Is the number of balls not the same as the number of cylinders?": "no",
    "Is the number of red things less than or equal to the number of large things?": "yes",
    "Is the number of balls >= 2?": "no",
    "Are there both balls and purple things?": "no",
    "Don't take away the red things. How many objects are there?": 5,
    "Remove the red things, but keep the balls. How many objects are left?": 4,
    "Add 4 balls after removing all the balls. How many balls are there?": 4,
    "Before adding 4 balls, remove all the balls. How many balls are there?": 4,
    "If the rubber cubes became red balls, how many red balls would there be?": 3,
    "Which is bigger, the ball or the red cube?": "cube",
    "What is twice the number of cubes?": 6,
    "Remove all gray things. " * 60 + "How many objects are left?": 4,
}
DOUBTS = {
    "How many orange cones are there?": ["'orange'", "'cones'"],
    "What color is the small cone?": ["'cone'"],
    "How many giraffes are there?": ["'giraffes'"],
    "Add 2500 cubes. How many cubes are there?": ["'2500'"],
    "Is the number of cubes % 2 = 1?": ["'%'"],
    "How many cubes are behind it?": ["may not explain"],
    "Add 2 cubes twice. How many cubes are there?": ["twice"],
    "Remove all cubes, unless there is a ball. How many things are left?": [],
    "What color is the background?": [],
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
    assert sum(predictions[text].doubtful for text in ANSWERS) <= 4


@pytest.mark.parametrize("text", DOUBTS)
def test_a_doubt_says_why(predictions, text):
    prediction = predictions[text]
    assert prediction.doubtful
    assert prediction.confidence < min(p.confidence for p in predictions.values() if not p.doubtful)
    assert all(words in " ".join(prediction.doubts) for words in DOUBTS[text])


def test_a_choice_among_objects_lowers_the_confidence_as_far_as_they_disagree():
    color, material = (
        ask(f"What {name} is the small block?", SCENE) for name in ("color", "material")
    )
    assert (color.evidence["several"], color.doubtful) == (0.5, True)
    assert (material.evidence["several"], material.doubtful) == (0, False)


def test_a_question_is_read_the_same_alone_as_among_others(predictions):
    parser = jaxvqa.Parser.load()
    for text in [*ANSWERS][::4]:
        (alone,) = parser.predict([jaxvqa.Example(jaxvqa.Question(text, 0), SCENE)], warn=False)
        assert alone == predictions[text]
        assert alone.confidence == pytest.approx(predictions[text].confidence, abs=1e-3)


def test_awkward_wordings_are_answered_or_doubted(real_data):
    folder = real_data.parent / "cases" / "asking"
    examples = list(jaxvqa.read_examples(folder / "questions.jsonl", folder / "scenes.jsonl"))
    pairs = list(zip(examples, jaxvqa.Parser.load().predict(examples, warn=False), strict=True))
    wrong = [(e.question.text, p) for e, p in pairs if p.answer != e.question.answer]
    assert len(wrong) <= 2
    assert all(prediction.doubtful for _, prediction in wrong)


def ask(text, scene):
    (prediction,) = jaxvqa.Parser.load().predict([jaxvqa.Example(jaxvqa.Question(text, 0), scene)])
    return prediction


def test_what_a_scene_does_not_record_has_no_answer():
    unplaced = jaxvqa.Scene(tuple(dataclasses.replace(o, position=None) for o in SCENE.objects))
    prediction = ask("How many objects are on the left?", unplaced)
    assert (prediction.answer, prediction.confidence) == (None, 0)
    assert "3d_coords" in prediction.error


def test_a_clause_past_the_limit_is_refused():
    prediction = ask("How many " + "red small " * 400 + "cubes are there?", SCENE)
    assert prediction.answer is None
    assert "at most 200 words" in prediction.error


def test_an_answer_is_no_surer_than_the_scene_that_it_rests_on():
    seen = Probabilities(1.0, {"color": {"gray": 0.625, "blue": 0.375}})
    objects = (*SCENE.objects[:4], dataclasses.replace(SCENE.objects[4], probabilities=seen))
    for text, share in (("What color is the cylinder?", 0.625), ("How many cubes are there?", 1)):
        sure, unsure = ask(text, SCENE), ask(text, jaxvqa.Scene(objects))
        assert unsure.confidence == pytest.approx(share * sure.confidence, abs=1e-3)
        assert ("it might be blue" in " ".join(unsure.doubts)) == (share < 1)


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
    sizes = {"train_size": 450, "val_size": 4, "test_size": 4}
    flags = [f"--config.data.{key}={value}" for key, value in sizes.items()]
    flags += ["--config.supervised.steps=1", "--config.checking.steps=1"]
    result = command("train", "--config=chart:everyday_varied", f"--workdir={tmp_path}", *flags)
    assert result["steps"] == {"supervised": 1, "checking": 1}
    parser = jaxvqa.Parser.load(tmp_path)
    with pytest.warns(UserWarning, match="never seen 'periwinkle'$"):
        parser.parse(["What colr is the periwinkle cube?"])
