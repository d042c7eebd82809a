import numpy as np
import pytest
from matplotlib import cbook
from PIL import Image, ImageDraw

from benchmarks.picture_doubts import COPIES, FOREIGN
from data_pipelines.image_store import visible_scene
from data_pipelines.renderer import render
from data_pipelines.scene_sampler import SceneSampler
from jaxvqa import Perceiver
from jaxvqa.evaluation.scene_metrics import match_objects, scene_metrics
from jaxvqa.symbolic.scenes import Scene, SceneObject

SCENE = visible_scene(SceneSampler(partition="unit", min_objects=5, max_objects=5), 0)
CUBE = Scene((SceneObject("large", "red", "rubber", "cube", (0, 0, 0.7), 0.3),))


@pytest.fixture(scope="module")
def picture():
    return Image.fromarray(render(SCENE).image)


def read(image):
    return next(Perceiver.load().perceive([np.asarray(image.convert("RGB"))]))


@pytest.mark.parametrize("name", ["clean", "screenshot", "plot", "black_bars", "gray_margin"])
def test_a_scene_inside_a_frame_is_read_without_doubt(picture, name):
    scene = read(COPIES[name](picture))
    assert scene_metrics([SCENE], [scene])["scene_accuracy"] == 1
    assert not scene.doubts


def test_places_are_in_the_pixels_of_the_whole_image(picture):
    plain, framed = (read(COPIES[name](picture)).objects for name in ("clean", "gray_margin"))
    shifts = [
        np.subtract(b.pixel_coords, a.pixel_coords) for a, b in zip(plain, framed, strict=True)
    ]
    np.testing.assert_allclose(shifts, [(60, 60, 0)] * 5, atol=0.5)


@pytest.mark.parametrize(
    ("name", "reason"),
    [("greyscale", "greyscale"), ("negative", ""), ("two_pictures", "more than one picture")],
)
def test_a_copy_that_cannot_be_read_is_doubted(picture, name, reason):
    assert any(reason in doubt for doubt in read(COPIES[name](picture)).doubts)


def test_other_pictures_are_doubted(picture):
    noise = np.random.default_rng(0).integers(0, 256, (320, 480, 3), np.uint8)
    photograph = Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    patched = picture.copy()
    patched.paste(photograph.resize((70, 70)), (5, 245))
    blanks = [Image.new("RGB", size, "gray") for size in ((480, 320), (1, 1), (3000, 2))]
    for image in (Image.fromarray(noise), photograph, patched, *blanks):
        assert read(image).doubts


def changed(group, name, truth, seed=0):
    return FOREIGN[group][name](Image.fromarray(truth.image), truth, np.random.default_rng(seed))


@pytest.mark.parametrize("color", ["darkorange", "magenta", "lime", "teal"])
@pytest.mark.parametrize("how", ["repainted", "rendered"])
def test_a_foreign_colour_is_doubted_by_the_name_that_was_read(how, color):
    scene = read(changed(how, color, render(CUBE)))
    (item,) = scene.objects
    assert f"what was read as the {item} may have a colour that CLEVR lacks" in scene.doubts


@pytest.mark.parametrize("color", ["darkorange", "black"])
def test_only_the_repainted_object_is_named(color):
    scene = read(changed("repainted", color, render(SCENE)))
    (reason,) = (doubt for doubt in scene.doubts if "a colour" in doubt)
    assert sum(str(item) in reason for item in scene.objects) == 1


@pytest.mark.parametrize(
    ("group", "name"),
    [("figures", "triangle"), ("figures", "pentagon"), ("solids", "cone"), ("solids", "egg")],
)
def test_a_foreign_shape_is_doubted_and_an_object_is_named(group, name):
    truth = render(CUBE)
    for seed in range(3):
        scene = read(changed(group, name, truth, seed))
        reasons = " ".join(doubt for doubt in scene.doubts if "CLEVR" in doubt)
        assert any(str(item) in reasons for item in scene.objects)


def test_a_speck_beside_an_object_is_doubted():
    image = Image.fromarray(render(CUBE).image)
    _, top, right, _ = render(CUBE).boxes[0]
    ImageDraw.Draw(image).rectangle((right + 2, top + 25, right + 14, top + 40), "orange")
    assert any("nearest object is the large red" in doubt for doubt in read(image).doubts)


def test_a_heavy_blur_is_doubted_and_a_slight_one_is_not(picture):
    assert "blurred" in read(COPIES["blur_3"](picture)).doubts[0]
    assert not read(COPIES["blur_1"](picture)).doubts


def test_clevr_is_seldom_doubted(real_data):
    paths = sorted((real_data / "clevr/images/train").glob("*.png"))[::2]
    assert sum(bool(scene.doubts) for scene in Perceiver.load().perceive(paths)) <= 0.05 * len(
        paths
    )


@pytest.mark.parametrize(
    ("name", "scale", "shift"),
    [("clean", (1, 1), 0), ("gray_margin", (1, 1), 60), ("320x240", (2 / 3, 3 / 4), 0)],
)
def test_boxes_hold_the_visible_pixels_in_the_image_as_given(picture, name, scale, shift):
    scene, boxes = read(COPIES[name](picture)), render(SCENE).boxes * np.tile(scale, 2) + shift
    pairs = match_objects(SCENE, scene)
    np.testing.assert_allclose([scene.objects[pairs[i]].box for i in range(5)], boxes, atol=3)
