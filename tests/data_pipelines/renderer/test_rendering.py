import dataclasses
import json
import math

import numpy as np
import pytest

from data_pipelines.renderer import MIN_VISIBLE_PIXELS, RenderSettings, render, visible_pixels
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.scenes.annotated_images import clevr_images
from jaxvqa.data.files.scenes import scene_from_json, scene_to_json
from jaxvqa.data.images import read_image
from jaxvqa.errors import InputError
from jaxvqa.symbolic.scenes import Scene, SceneObject, View

LAMPS = ((6.4, -2.9, 4.3), (-4.7, -4.0, 3.0), (-1.2, 2.6, 5.8))
VIEW = View((10.0, 0.0, 5.0), *LAMPS)
FOCAL_LENGTH = 240 / math.tan(math.radians(49.13 / 2))


def thing(shape="sphere", place=(0, 0), size="large", color="red", material="rubber", rotation=0):
    height = {"large": 0.7, "small": 0.35}[size]
    return SceneObject(size, color, material, shape, (*place, height), rotation)


def draw(*objects):
    return render(Scene(objects, view=VIEW))


def test_a_sphere_covers_the_area_that_optics_predicts():
    area = math.pi * (FOCAL_LENGTH * 0.7) ** 2 / (10**2 + 4.3**2 - 0.7**2)
    assert (draw(thing()).mask == 1).sum() == pytest.approx(area, rel=0.015)


def test_a_cube_turns_in_radians_and_is_as_wide_as_a_sphere():
    def width(item):
        left, _, right, _ = draw(item).boxes[0]
        return right - left

    assert width(thing("cube")) == pytest.approx(width(thing()), rel=0.1)
    assert width(thing("cube", rotation=math.pi / 2)) == width(thing("cube"))
    assert width(thing("cube", rotation=math.pi / 4)) > 1.2 * width(thing("cube"))


def test_the_nearer_object_hides_the_farther():
    scene = Scene((thing(place=(-1.5, 0), size="small"), thing("cube")), view=VIEW)
    assert visible_pixels(scene).tolist() == [0, (draw(thing("cube")).mask == 1).sum()]
    assert render(scene).boxes[0].tolist() == [0, 0, 0, 0]


def test_objects_cast_shadows():
    drawn, empty = draw(thing()), draw()
    change = (drawn.image.astype(int) - empty.image).mean(-1)[drawn.mask == 0]
    assert (change < -8).sum() > 500
    assert abs(np.median(change)) <= 1


@pytest.mark.parametrize(("material", "reflects"), [("metal", True), ("rubber", False)])
def test_only_metal_mirrors_its_neighbour(material, reflects):
    ball = thing(color="gray", material=material)
    red, blue = (draw(ball, thing(place=(1.2, 1.4), color=color)) for color in ("red", "blue"))
    inside = (red.mask == 1) & (np.arange(480) < red.boxes[1, 0] - 2)
    assert (np.abs(red.image.astype(int) - blue.image)[inside].max() > 20) == reflects


def test_a_saved_scene_renders_again_identically():
    settings = RenderSettings(96, 64, variation=0.3)
    first = render(SceneSampler().sample(0), settings)
    again = render(scene_from_json(json.loads(json.dumps(scene_to_json(first.scene)))), settings)
    np.testing.assert_array_equal(again.image, first.image)
    assert again.scene == first.scene
    assert (render(first.scene, RenderSettings(96, 64)).image != first.image).any()


def test_pixel_coords_lie_in_the_middle_of_a_sphere_at_any_size():
    drawn = render(Scene((thing(place=(1, -2)),)), RenderSettings(97, 75))
    rows, columns = np.nonzero(drawn.mask)
    centre = (columns.mean() + 0.5, rows.mean() + 0.5)
    assert drawn.scene.objects[0].pixel_coords[:2] == pytest.approx(centre, abs=0.4)


def test_more_objects_than_clevr_has():
    grid = [thing(place=(x, y), size="small") for x in (-3, -1, 1, 3) for y in range(-2, 3)]
    assert (visible_pixels(Scene(tuple(grid), view=VIEW)) > 200).sum() == 20


def test_real_scenes_look_like_their_images(real_data):
    for scene, path in clevr_images(real_data / "clevr", "train")[:20:2]:
        drawn = render(scene)
        for real, ours in zip(scene.objects, drawn.scene.objects, strict=True):
            assert ours.pixel_coords == pytest.approx(real.pixel_coords, abs=1.5)
        assert visible_pixels(scene).min() >= MIN_VISIBLE_PIXELS
        image = read_image(path).astype(int)
        assert np.abs(image - drawn.image)[drawn.mask > 0].mean() < 12
        colored = [i + 1 for i, item in enumerate(scene.objects) if item.color != "gray"]
        ours, theirs = np.isin(drawn.mask, colored), np.ptp(image, axis=-1) > 0.3 * image.max(-1)
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.9


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (Scene((dataclasses.replace(thing(), position=None),), 7), "scene 7: object 0 has no 3d"),
        (Scene((thing(place=(1e30, 0)),), 7), "scene 7: object 0 has 3d_coords beyond"),
        (Scene((thing(),), view=View((0, 0, 9), *LAMPS)), "view.camera"),
        (Scene((thing(),) * 256), "at most 255 objects"),
    ],
)
def test_scenes_that_cannot_be_drawn(scene, message):
    with pytest.raises(InputError, match=message):
        render(scene)


@pytest.mark.parametrize(
    "fields", [(4, 320), (480, 5000), (480, 320, 0), (4096, 4096, 64), (480, 320, 4, -1)]
)
def test_settings_have_limits(fields):
    with pytest.raises(InputError, match="must be"):
        RenderSettings(*fields)
