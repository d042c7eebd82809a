import dataclasses

import numpy as np
import pytest
from PIL import ImageColor

from data_pipelines.scene_sampler import SceneSampler
from jaxvqa.evaluation.trace_picture import BOX_COLORS, CHOSEN, REMOVED, draw_trace
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.executor import Step, trace
from jaxvqa.symbolic.scenes import Scene, SceneObject

SCENE = Scene(
    (
        SceneObject("small", "red", "metal", "cube", (-2, -2, 0.35), pixel_coords=(40, 100, 11)),
        SceneObject("large", "cyan", "rubber", "sphere", (2, 2, 0.7), pixel_coords=(200, 50, 11)),
    )
)


def crosses(picture):
    rows, columns = np.nonzero((np.asarray(picture) == REMOVED).all(-1))
    return np.stack([columns, rows], axis=1)


def removing(scene, *values):
    hops = " ".join(
        f"filter_{CLEVR.attribute_of[value]}[{value}] subtraction_set" for value in values
    )
    return trace(f"scene {hops} count", scene).steps


def test_a_hop_crosses_out_what_it_removes_and_nothing_else():
    image = np.zeros((160, 240, 3), np.uint8)
    assert not crosses(draw_trace(image, SCENE, removing(SCENE, "blue"))).size
    marks = crosses(draw_trace(image, SCENE, removing(SCENE, "cube", "cube")))
    second_panel = np.array([8 + 480 + 8, 8])
    np.testing.assert_allclose(marks.mean(0) - second_panel, (80, 200), atol=1.5)


@pytest.mark.parametrize("placed", [True, False])
def test_without_an_image_objects_are_drawn_in_their_colours(placed):
    objects = [o if placed else dataclasses.replace(o, position=None) for o in SCENE.objects]
    pixels = np.asarray(draw_trace(None, Scene(tuple(objects))))
    red, cyan = (np.nonzero((pixels == c).all(-1))[1] for c in [(204, 34, 34), (41, 196, 196)])
    assert red.max() < cyan.min()
    assert 0 < 2 * len(red) < len(cyan)


def test_every_hop_of_a_long_question_gets_a_panel():
    scene = SceneSampler(min_objects=40, max_objects=40).sample(0)
    picture = draw_trace(None, scene, removing(scene, "cube", *CLEVR.attributes["color"]))
    assert picture.height > 5 * 320
    assert crosses(picture)[:, 1].max() > picture.height - 400


def test_an_empty_scene():
    assert draw_trace(None, Scene(()), removing(Scene(()), "cube")).width == 2 * 480 + 3 * 8


def test_a_step_rings_what_it_describes():
    steps = trace("scene filter_color[red] unique query_shape", SCENE).steps
    picture = np.asarray(draw_trace(np.zeros((160, 240, 3), np.uint8), SCENE, steps))
    rows, columns = np.nonzero((picture == CHOSEN).all(-1))
    np.testing.assert_allclose((columns.mean() - 496, rows.mean() - 8), (80, 200), atol=1.5)


def header(scene=SCENE, **texts):
    """The rows that the texts add above the panels, which stay as they are."""
    plain, full = np.asarray(draw_trace(None, SCENE)), np.asarray(draw_trace(None, scene, **texts))
    np.testing.assert_array_equal(full[-len(plain) :], plain)
    return full[: -len(plain)]


def test_the_header_shows_the_question_the_answer_and_each_doubt():
    texts = {"question": r"Is $\frac{ a cube?", "answer": 0, "doubts": ["one", "two"]}
    heights = [len(header(**dict(list(texts.items())[:count]))) for count in range(4)]
    assert 0 == heights[0] < heights[1] < heights[2] < heights[3]
    assert (header(answer="yes") != header(answer="no")).any()


def test_the_doubts_are_the_scenes_unless_they_are_given():
    doubted = dataclasses.replace(SCENE, doubts=("it is blurred",))
    np.testing.assert_array_equal(header(doubted), header(doubts=["it is blurred"]))
    assert not header(doubted, doubts=()).size


@pytest.mark.parametrize("text", ["W" * 5000, "How many cubes?\n" * 500, "立方体\0 \udcff🟥" * 50])
def test_a_long_question_stays_within_the_picture(text):
    rows = header(question=text)
    assert len(rows) < 320
    assert (rows[:, -4:] == 255).all()


def photographed(*boxes):
    return Scene(tuple(SceneObject(extra={"box": box}) for box in boxes))


def naming(*objects):
    return Step("things", present=(), objects=objects)


def painted(panel, color):
    """Left, top, right and bottom of all that has a box's colour."""
    rows, columns = np.nonzero((panel == ImageColor.getrgb(color)).all(-1))
    return (columns.min(), rows.min(), columns.max(), rows.max()) if rows.size else None


@pytest.mark.parametrize(("width", "height"), [(96, 64), (1600, 2400), (3000, 1000)])
def test_a_step_boxes_and_lights_its_own_objects_on_a_photograph(width, height):
    shares = np.array([(0.5, 0.5, 0.9, 0.8), (0.1, 0.2, 0.4, 0.4), (0, 0, 1, 1)])
    scene = photographed(*(shares * (width, height, width, height)).tolist())
    image = np.full((height, width, 3), 200, np.uint8)
    picture = np.asarray(draw_trace(image, scene, [naming(0), naming(1)]))
    overview, first = picture[8:488, 8:488], picture[8:488, 496:976]
    size = np.array([width, height]) * 480 / max(width, height)
    with_label = shares[0] * np.tile(size, 2) - (0, 19, 0, 0)
    np.testing.assert_allclose(painted(first, BOX_COLORS[0]), with_label, atol=1)
    assert painted(overview, BOX_COLORS[0]) == painted(first, BOX_COLORS[0])
    assert painted(overview, BOX_COLORS[1]) and not painted(first, BOX_COLORS[1])
    assert not painted(overview, BOX_COLORS[2])  # no step names the third
    inside, outside = (first[int(size[1] * at), int(size[0] * at), 0] for at in (0.7, 0.3))
    assert inside == 200 > 2 * outside


def test_labels_of_one_box_do_not_cover_each_other():
    scene = photographed(*[(100, 100, 400, 200)] * 4)
    panel = np.asarray(draw_trace(np.zeros((320, 480, 3), np.uint8), scene, [naming(0, 1, 2, 3)]))
    for color in BOX_COLORS[:3]:  # the last box's outline hides those of the others
        _, top, _, bottom = painted(panel[:328, :488], color)
        assert bottom - top == 18


@pytest.mark.parametrize("shape", [(1, 1), (2, 5000), (5000, 2)])
def test_boxes_that_are_empty_missing_or_outside_a_sliver(shape):
    scene = photographed((0, 0, 0, 0), (-9, -9, 1e6, 1e6), (9e5, 9e5, 1e6, 1e6), None)
    picture = np.asarray(draw_trace(np.zeros((*shape, 3), np.uint8), scene, [naming(0, 1, 2, 3)]))
    assert painted(picture, BOX_COLORS[0])
