import dataclasses

import pytest

from jaxvqa.evaluation.scene_metrics import match_objects, scene_metrics
from jaxvqa.symbolic.scenes import Scene, SceneObject

CUBE = SceneObject("large", "red", "metal", "cube", (0, 0, 0.7))
BALL = SceneObject("small", "blue", "rubber", "sphere", (2, 0, 0.35))
TRUTH = Scene((CUBE, BALL))
replace = dataclasses.replace

CASES = {  # detections; then scene accuracy, count accuracy, precision and recall
    "in another order": ((BALL, CUBE), 1, 1, 1, 1),
    "slightly moved": ((CUBE, replace(BALL, position=(2.3, 0, 0.35))), 1, 1, 1, 1),
    "far away": ((CUBE, replace(BALL, position=(4, 0, 0.35))), 0, 1, 0.5, 0.5),
    "one attribute wrong": ((CUBE, replace(BALL, material="metal")), 0, 1, 0.5, 0.5),
    "colours swapped": ((replace(CUBE, color="blue"), replace(BALL, color="red")), 0, 1, 0, 0),
    "one missed": ((CUBE,), 0, 0, 1, 0.5),
    "one twice": ((CUBE, BALL, BALL), 0, 0, 2 / 3, 1),
    "nothing": ((), 0, 0, 0, 0),
}


@pytest.mark.parametrize("case", CASES)
def test_cases(case):
    objects, *expected = CASES[case]
    metrics = scene_metrics([TRUTH], [Scene(objects)])
    names = ("scene_accuracy", "count_accuracy", "precision", "recall")
    assert [metrics[name] for name in names] == pytest.approx(expected)


def test_attributes_relations_and_distance_are_measured_on_pairs():
    moved = replace(BALL, color="cyan", position=(2, 0.5, 0.35))
    mirrored = dict(TRUTH.relationships)  # read in the opposite order, every relation is reversed
    assert match_objects(TRUTH, Scene((moved, CUBE))) == {0: 1, 1: 0}
    right = scene_metrics([TRUTH], [Scene((moved, CUBE))])
    wrong = scene_metrics([TRUTH], [Scene((moved, CUBE), stated_relationships=mirrored)])
    assert (right["color_accuracy"], right["shape_accuracy"]) == (0.5, 1)
    assert right["mean_distance"] == 0.25
    assert (right["relation_accuracy"], wrong["relation_accuracy"]) == (1, 0)
