"""The concept learner on a small world of coloured dots, whose scenes the tests draw."""

import dataclasses
import json
import random

import pytest
from PIL import Image, ImageDraw

import jaxvqa
from jaxvqa.models.concepts import task
from jaxvqa.models.perception import perceiver

COLORS = ["red", "blue"]
SMALL = {"model.longest_side": 48, "model.objects": 4, "validate_every": 1000}
SMALL |= {"model.detector_widths": "16,16", "model.inspector_widths": "8,8,8,16"}
SMALL |= {"grid.steps": 300, "readings.steps": 300, "scenes.steps": 300}
SMALL |= {"grid.learning_rate": 0.01, "readings.batch_size": 4, "scenes.batch_size": 8}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("dots"), random.Random(0)
    (folder / "images").mkdir()
    questions, scenes = [], []
    for index in range(200):
        places = rng.sample(
            [(8, 9), (24, 8), (40, 10), (9, 24), (25, 25), (39, 23)], rng.randint(1, 3)
        )
        objects = [{"color": rng.choice(COLORS), "pixel_coords": place} for place in places]
        pen = ImageDraw.Draw(image := Image.new("RGB", (48, 32), "white"))
        for item in objects:
            pen.circle(item["pixel_coords"], 4, item["color"])
        image.save(folder / f"images/{index}.png")
        scenes.append({"image_index": index, "objects": objects})
        for color in COLORS:
            answer = sum(item["color"] == color for item in objects)
            asked = {
                "question": f"How many {color}s?",
                "program": f"scene filter_color[{color}] count",
            }
            questions.append(asked | {"answer": answer, "image_index": index})
    world = {"attributes": {"color": COLORS}}
    for name, content in {"questions": questions, "scenes": scenes, "world": world}.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def flags(files, workdir, **changes):
    named = {"world": "world.json", "questions": "questions.json", "images": "images"} | changes
    small = [f"--config.{key}={value}" for key, value in SMALL.items()]
    given = [f"--{flag}={files / name}" for flag, name in named.items()]
    return ["train", "--config=concepts", f"--workdir={workdir}", *given, *small]


class Untouchable:
    def __getattribute__(self, name):
        raise AssertionError(f"training read a scene's {name}")


@pytest.mark.slow
def test_it_learns_to_see_without_any_scene_or_encoder(files, command, tmp_path, monkeypatch):
    world = jaxvqa.load_world(files / "world.json")
    examples = jaxvqa.read_examples(files / "questions.json", images=files / "images", world=world)
    examples = [dataclasses.replace(each, scene=Untouchable()) for each in examples]
    splits = {"train": jaxvqa.ExampleList(examples[:320]), "val": jaxvqa.ExampleList(examples[:8])}
    with monkeypatch.context() as patched:
        patched.setattr(perceiver, "Perceiver", None)
        jaxvqa.train_and_evaluate(
            jaxvqa.load_config("concepts", SMALL | {"data.world": world}), splits, tmp_path
        )

    seen, gallery = tmp_path.parent / "seen.json", tmp_path.parent / "gallery.png"
    outputs = f"--output={seen}", f"--gallery={gallery}"
    command("perceive", f"--workdir={tmp_path}", f"--images={files}/images", *outputs)
    truths, readings = (jaxvqa.read_scenes(path, world) for path in (files / "scenes.json", seen))
    assert sum(sorted(truths[i].names) == sorted(readings[i].names) for i in range(160, 200)) >= 38
    reds = Image.open(gallery).crop((170, 3, 870, 59)).getcolors(1 << 20)
    assert sum(n for n, (r, _, b) in reds if r - b > 200) > 20 * sum(
        n for n, (r, _, b) in reds if b - r > 200
    )
    image = f"--image={files}/images/199.png"
    asked = command("ask", f"--encoder={tmp_path}", image, "How many things are there?")
    assert asked["answer"] == len(truths[199].objects)


@pytest.mark.slow
def test_the_same_network_learns_from_scenes(files, command, tmp_path):
    trained = command(*flags(files, tmp_path, scenes="scenes.json"))
    assert list(trained["steps"]) == ["scenes"] and "verdict" not in trained
    assert trained["splits"]["test"]["scene_accuracy"] >= 0.95
    assert command("evaluate", f"--workdir={tmp_path}")["splits"] == trained["splits"]


def test_a_result_no_better_than_the_majority_says_so(files):
    class Blind:
        def perceive(self, images):
            return (jaxvqa.Scene((), world=world) for _ in images)

    world = jaxvqa.load_world(files / "world.json")
    examples = jaxvqa.read_examples(files / "questions.json", images=files / "images", world=world)
    results = task.results_of(Blind(), {"test": list(examples)})
    assert "no better than the majority answer" in results["verdict"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"program": "scene filter_color[mauve] count"}, "cannot take 'mauve'"),
        ({"program": "scene unique query_color", "answer": "mauve"}, "'mauve', is no value"),
        ({"program": None, "answer": "mauve"}, "'mauve', is no value"),
        ({"program": "scene distinct"}, "distinct has no differentiable form"),
        ({"image_index": 999}, "image 999, which is missing"),
    ],
)
def test_bad_input_is_named_before_training(files, refusal, tmp_path, change, message):
    questions = json.loads((files / "questions.json").read_text())
    questions[7] |= change
    (tmp_path / "bad.json").write_text(json.dumps(questions))
    refused = refusal(*flags(files, tmp_path / "run", questions=tmp_path / "bad.json"))
    assert "question 7" in refused and message in refused
    assert not (tmp_path / "run/checkpoints").exists()
