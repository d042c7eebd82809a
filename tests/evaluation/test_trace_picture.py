import dataclasses

import numpy as np
import pytest

from data_pipelines.scene_sampler import SceneSampler
from jaxvqa.evaluation.trace_picture import CHOSEN, REMOVED, draw_trace
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.executor import trace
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
