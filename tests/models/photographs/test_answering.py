"""Answers about photographs: with networks that are stood in for, and with the published ones."""

import io
import json
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import pytest
from PIL import Image

import jaxvqa
from jaxvqa.models.photographs.answering import Answerer
from jaxvqa.models.photographs.fitting import fit
from jaxvqa.models.photographs.perceiver import OpenPerceiver
from jaxvqa.models.photographs.reranking import prior
from jaxvqa.nn.hub_weights import HubCheckpoint
from jaxvqa.symbolic.programs import to_nodes
from jaxvqa.worlds.gqa import WORLD

PHOTOGRAPH = Path(__file__).parents[3] / "docs/images/photograph.jpg"
STREET = {
    "blue car": [10, 200, 160, 280],
    "man": [250, 100, 310, 300],
    "red car": [400, 200, 590, 280],
    "hat": [262, 100, 298, 122],
}


class Seen:
    """Stands in for the networks. A picture is JSON, with the box of each description."""

    size = (600, 400)

    def __init__(self, image=b"{}"):
        described = json.loads(image)
        self._words = [{"", *each.split()} for each in described]
        self.boxes = np.array([*described.values()], float)

    def prepare(self, captions):
        pass

    def look(self, image, name):
        return Seen(image)

    def name_logits(self, phrases):
        said = [set(phrase.split()) - {"a", "photo", "of", "something"} for phrase in phrases]
        return np.array([[2.0 if each <= own else -8.0 for each in said] for own in self._words])

    def crop_logits(self, boxes, phrases):
        return np.zeros((len(boxes), len(phrases)))


def example(program, answer=None, picture=STREET):
    question = jaxvqa.Question("", 0, 0, to_nodes(program.split(), WORLD), answer)
    return jaxvqa.Example(question, image=json.dumps(picture).encode())


def predicted(program, fitted=None):
    parsed = jaxvqa.Prediction(None, tuple(program.split()))
    return Answerer(fitted, Seen()).predict(example(program), parsed)


MAN = "scene filter_name[man] unique"


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        (f"{MAN} relate[to_the_left_of] filter_name[car] unique query[color]", "blue"),
        (f"{MAN} converse[to_the_left_of] filter_name[car] unique query[color]", "red"),
        (f"{MAN} converse[wearing] unique query[name]", "hat"),
        (
            "scene filter_name[hat] unique relate[wears] filter_name[person] unique query[name]",
            "man",
        ),
        ("scene filter_name[car] filter_attr[red] unique query[hposition]", "right"),
        ("scene filter_name[this] unique option[dog] option[hat] which", "hat"),
        ("scene filter_name[car] count", 2),
        ("scene filter_name[dog] exist", "no"),
    ],
)
def test_boxes_and_names_give_the_answer(program, answer):
    assert predicted(program).answer == answer


def test_each_step_has_its_boxes():
    scene, steps = predicted(
        f"{MAN} relate[to_the_right_of] filter_name[car] unique query[color]"
    ).workings
    assert [[scene.objects[at].box for at in step.objects] for step in steps] == [
        [STREET["man"]],
        [STREET["red car"]],
    ]


@pytest.mark.parametrize(
    ("program", "doubt"),
    [
        ("scene filter_name[dog] unique query[color]", "the dog was not clearly seen"),
        (f"{MAN} converse[admiring] unique query[name]", "boxes cannot show 'admiring'"),
        (f"{MAN} query[profession]", "cannot tell an object's profession"),
        ("scene filter_name[car] filter_attr[biggest] unique query[color]", "no operator ranks"),
        ("no_question", "cannot express"),
    ],
)
def test_doubts(program, doubt):
    assert doubt in " ".join(predicted(program).doubts)


def test_fitting_learns_the_usual_answer_and_when_to_look():
    """Asked what a man wears, these people say "cap" of a hat. Colours they give as they are."""
    wears = f"{MAN} converse[wearing] unique query[name]"
    color = "scene filter_name[car] filter_attr[left] unique query[color]"
    train = []
    for number in range(40):
        paint = "green" if number % 4 else "white"
        picture = {
            f"{paint} car": [number, 200, 160, 280],
            "man": STREET["man"],
            "hat": STREET["hat"],
        }
        train += [example(wears, "cap", picture), example(color, paint, picture)]
    fitted = json.loads(json.dumps(fit(train, Seen())))
    assert next(iter(prior(to_nodes(color.split(), WORLD), fitted["counts"]))) == "green"
    assert [predicted(each, fitted).answer for each in (wears, color)] == ["cap", "blue"]


def test_a_missing_download_says_what_to_fetch(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    absent = HubCheckpoint("jaxvqa-tests/absent", "0" * 40)
    with pytest.raises(jaxvqa.InputError, match="hf download jaxvqa-tests/absent"):
        OpenPerceiver(absent, absent).look(PHOTOGRAPH.read_bytes())


@pytest.mark.slow
def test_the_manuals_question_with_the_published_weights(photograph_networks, command, tmp_path):
    question = "What is to the right of the cup?"
    flags = ["--world=gqa", f"--picture={tmp_path}/trace.png"]
    upright = command("ask", *flags, f"--image={PHOTOGRAPH}", question)
    assert upright["answer"] == "spoon" and Image.open(tmp_path / "trace.png").width > 600
    (exif := Image.Exif())[0x0112] = 6
    lying = Image.open(PHOTOGRAPH).convert("L").resize((3000, 2000)).rotate(90, expand=True)
    lying.save(saved := io.BytesIO(), "JPEG", exif=exif)
    asked = jaxvqa.Example(jaxvqa.Question(question, 0), image=saved.getvalue())
    (grey,) = jaxvqa.Parser.load(world="gqa").predict([asked])
    cup, centre = grey.workings.scene.objects[0], np.reshape(upright["boxes"][0], (2, 2)).mean(0)
    np.testing.assert_allclose(np.divide(cup.centre, 5), centre, atol=30)
