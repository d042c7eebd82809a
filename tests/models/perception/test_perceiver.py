import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from data_pipelines.image_store import visible_scene
from data_pipelines.renderer import RenderSettings, render
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.scenes.annotated_images import clevr_images
from jaxvqa.data.images import encode_png
from jaxvqa.errors import InputError
from jaxvqa.evaluation.scene_metrics import scene_metrics
from jaxvqa.models.perception import perceiver as perception
from jaxvqa.models.perception.perceiver import Perceiver
from jaxvqa.storage.weights import PRETRAINED, Weights, export_weights


@pytest.fixture(scope="module")
def perceiver():
    return Perceiver.load()


@pytest.fixture(scope="module")
def renders():
    return [render(visible_scene(SceneSampler(partition="unit"), index)) for index in range(20)]


def jpeg(image):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG")
    return buffer.getvalue()


def test_unseen_renders(perceiver, renders):
    detected = perceiver.perceive(item.image for item in renders)
    metrics = scene_metrics([item.scene for item in renders], detected)
    assert metrics["scene_accuracy"] >= 0.95
    assert metrics["relation_accuracy"] > 0.99
    assert metrics["mean_distance"] < 0.25


def test_real_images(perceiver, real_data):
    scenes, paths = zip(*clevr_images(real_data / "clevr", "train")[::2], strict=True)
    assert scene_metrics(scenes, perceiver.perceive(paths))["scene_accuracy"] >= 0.9


@pytest.mark.parametrize(
    "copy", [jpeg, lambda image: np.asarray(image.convert("P").convert("RGBA"))]
)
def test_lossy_copies(perceiver, renders, copy):
    detected = perceiver.perceive(copy(Image.fromarray(item.image)) for item in renders[:8])
    assert scene_metrics([item.scene for item in renders[:8]], detected)["recall"] > 0.95


@pytest.mark.parametrize(
    ("size", "resized"),
    [((320, 240), True), ((320, 240), False), ((640, 360), False), ((960, 640), True)],
)
def test_other_sizes_whether_resized_or_rendered_so(perceiver, renders, size, resized):
    errors = []
    for item in renders[:4]:
        if resized:
            image, scale = Image.fromarray(item.image).resize(size), np.divide(size, (480, 320))
        else:
            item = render(item.scene, RenderSettings(*size))
            image, scale = item.image, 1
        (seen,) = perceiver.perceive([np.asarray(image)])
        assert sorted(map(str, seen.objects)) == sorted(map(str, item.scene.objects))
        truth, found = (
            np.array([o.pixel_coords[:2] for o in s.objects]) for s in (item.scene, seen)
        )
        errors += list(np.linalg.norm(truth[:, None] * scale - found, axis=-1).min(1))
    assert np.mean(errors) < size[0] / 300


def test_paths_bytes_and_arrays_agree(perceiver, renders, tmp_path):
    image, path = renders[0].image, tmp_path / "a.png"
    path.write_bytes(encode_png(image))
    scenes = list(perceiver.perceive([path, str(path), path.read_bytes(), image]))
    assert len({scene.objects for scene in scenes}) == 1
    assert [scene.image_index for scene in scenes] == [0, 1, 2, 3]
    assert [scene.image_filename for scene in scenes] == ["a.png", "a.png", None, None]


def test_empty_images_hold_no_objects(perceiver, renders):
    floor = render(type(renders[0].scene)(())).image
    blanks = [np.full(shape, level, np.uint8) for shape, level in [((1, 1), 0), ((9, 900, 3), 255)]]
    for scene in perceiver.perceive([floor, *blanks]):
        assert scene.objects == ()
        assert scene.relationships["left"] == ()


def test_objects_are_not_dropped_silently(perceiver, renders, monkeypatch):
    monkeypatch.setattr(perception, "MAX_PROPOSALS", 2)
    with pytest.raises(InputError, match=r"image 0: .*too many objects"):
        list(perceiver.perceive([renders[0].image]))


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ([b"not an image"], "image 0: not a PNG"),
        ([np.zeros((8, 8, 3))], "image 0: expected uint8"),
        ([np.zeros((3, 8, 8), np.uint8)], r"shape \(3, 8, 8\)"),
        (["missing.png"], "missing.png: No such file"),
        ("a.png", "a list of images"),
        (np.zeros((8, 8, 3), np.uint8), "a list of images"),
    ],
)
def test_bad_images(perceiver, images, message):
    with pytest.raises(InputError, match=message):
        list(perceiver.perceive(images))


def test_another_kind_of_model_is_refused(tmp_path):
    export_weights(Weights({"task": "parser"}, {}, {"w": np.zeros(1)}), tmp_path / "w")
    with pytest.raises(InputError, match="holds a parser, not a scene encoder"):
        Perceiver.load(tmp_path / "w")


def test_the_shipped_weights_are_small_and_load_without_slow_imports():
    assert (PRETRAINED / "scene_encoder.safetensors").stat().st_size < 5e6
    script = "import sys, jaxvqa; jaxvqa.Perceiver.load(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"tensorflow", "orbax.checkpoint", "data_pipelines"} & set(modules)
