import numpy as np
import pytest
from PIL import Image, ImageFilter

from data_pipelines.image_store import visible_scene
from data_pipelines.renderer import render
from data_pipelines.scene_sampler import SceneSampler
from jaxvqa import Perceiver
from jaxvqa.models.perception.detections import Detections
from jaxvqa.symbolic.uncertainty import other_readings


def proposals(*rows):
    """Red rubber cubes, each given by its presence, its size and its place along one line."""
    present, size, x = map(np.array, zip(*rows, strict=True))
    classes = [np.eye(count)[[value] * len(rows)] for count, value in ((8, 1), (2, 0), (3, 0))]
    position = x[:, None] * np.array([1.0, 0, 0])
    return Detections(present, size, classes, position, position)


def test_an_unlikely_proposal_is_a_candidate_only_where_it_has_room():
    found = proposals((0.3, 0, 0), (0.99, 0, 0.1), (0.3, 0, 2), (0.2, 0, 2.1), (0.001, 0, 4))
    assert found.distinct() == ([1], [2])


def test_a_proposal_of_the_other_size_in_the_same_place_makes_the_size_uncertain():
    found = proposals((0.9, 0, 0), (0.75, 1, 0.2), (0.9, 1, 3))
    assert found.object(0).probabilities.values["size"] == {"small": 0.75, "large": 0.25}
    assert found.object(2).probabilities.values["size"] == {"large": 1}


def test_a_blurred_picture_has_other_readings_and_a_clear_one_has_none():
    image = render(visible_scene(SceneSampler(partition="unit", min_objects=8), 0)).image
    blurred = np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(6)))
    clear, unclear = Perceiver.load().perceive([image, blurred])
    assert not other_readings(clear)
    assert other_readings(unclear)
    for item in (*clear.objects, *unclear.objects, *unclear.candidates):
        for attribute, chances in item.probabilities.values.items():
            assert sum(chances.values()) == pytest.approx(1, abs=1e-3)
            assert chances[item[attribute]] == max(chances.values())
