import numpy as np
import pytest
from PIL import Image

import jaxvqa
from data_pipelines.image_store import visible_scene
from data_pipelines.renderer import render
from data_pipelines.scene_sampler import SceneSampler
from jaxvqa.data.images import read_image
from jaxvqa.storage.weights import Weights, export_weights, load_weights

QUESTION = "Remove all cubes. How many objects are left?"


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    image = Image.fromarray(render(visible_scene(SceneSampler(partition="unit"), 0)).image)
    image.save(folder / "clean.png")
    image.convert("L").save(folder / "gray.png")
    return folder


def trained(command, config, workdir):
    data = {"train_size": 8, "val_size": 4, "test_size": 4, "test_hops": (1,), "in_memory": True}
    flags = [f"--config.data.{name}={value}" for name, value in data.items()]
    flags += ["--config.train.epochs=1.0", "--config.train.batch_size=8"]
    command("train", f"--config={config}:1hop", f"--workdir={workdir}", *flags)
    return workdir


@pytest.mark.slow
def test_a_baseline_that_learned_from_clevr_doubts_the_picture(command, images, tmp_path):
    def ask(model, name):
        return command("ask", f"--workdir={model}", f"--image={images / name}", QUESTION)

    workdir = trained(command, "clip_small", tmp_path / "run")
    assert not ask(workdir, "clean.png")["doubtful"]
    result = ask(workdir, "gray.png")
    assert result["doubtful"]
    assert "greyscale" in result["doubts"][0]
    assert result["answer"] is not None

    weights = load_weights(workdir)
    own = weights.config | {"files": {"questions": "q.json", "scenes": "", "images": "pictures"}}
    export_weights(Weights(own, weights.metadata, weights.params), tmp_path / "own")
    assert not ask(tmp_path / "own", "gray.png")["doubtful"]


@pytest.mark.slow
def test_a_baseline_that_sees_no_picture_does_not_doubt_it(command, images, tmp_path):
    flags = f"--workdir={trained(command, 'question_only', tmp_path)}", f"--image={images}/gray.png"
    assert not command("ask", *flags, QUESTION)["doubtful"]


def test_the_picture_holds_the_question_the_answer_and_the_doubts(command, images, tmp_path):
    path, drawn = images / "gray.png", tmp_path / "trace.png"
    result = command("ask", f"--image={path}", f"--picture={drawn}", QUESTION)
    assert result["doubts"]
    (scene,) = jaxvqa.Perceiver.load().perceive([path])
    steps = jaxvqa.trace(result["program"], scene).steps
    texts = {"question": QUESTION, "answer": result["answer"], "doubts": result["doubts"]}
    expected = jaxvqa.draw_trace(read_image(path), scene, steps, **texts)
    np.testing.assert_array_equal(read_image(drawn), expected)
