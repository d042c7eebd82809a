import numpy as np
import pytest
from matplotlib import cbook
from PIL import Image

from benchmarks.picture_doubts import COPIES
from data_pipelines.image_store import visible_scene
from data_pipelines.renderer import render
from data_pipelines.scene_sampler import SceneSampler
from jaxvqa import Perceiver
from jaxvqa.evaluation.scene_metrics import scene_metrics

SCENE = visible_scene(SceneSampler(partition="unit", min_objects=5, max_objects=5), 0)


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
