import dataclasses
import json

import pytest

from jaxvqa.data.files.scenes import scene_from_json, scene_to_json
from jaxvqa.errors import InputError
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.scenes import Probabilities, Scene, SceneObject, relationships_by_order
from jaxvqa.symbolic.uncertainty import other_readings


def cube(x, present=1.0, **values):
    chances = Probabilities(present, values)
    return SceneObject("small", "red", "metal", "cube", (x, x, 0.35), probabilities=chances)


def detected(*objects, candidates=()):
    table = relationships_by_order(objects)
    return Scene(objects, stated_relationships=table, candidates=candidates)


def shares(scene):
    return {other.names: share for share, other in other_readings(scene)}


def test_annotated_and_clear_scenes_have_no_other_reading():
    assert other_readings(Scene((SceneObject("small", "red", "metal", "cube"),))) == ()
    assert other_readings(detected(cube(0, 0.999, color={"red": 0.998, "brown": 0.002}))) == ()
    assert other_readings(Scene(())) == ()


def test_each_value_gets_its_share():
    scene = detected(cube(0, color={"red": 0.625, "brown": 0.25, "gray": 0.125}))
    assert shares(scene) == {("small brown metal cube",): 0.25, ("small gray metal cube",): 0.125}
    assert other_readings(scene) is other_readings(scene)


def test_objects_vary_independently_and_repeatably():
    scene = detected(*(cube(x, shape={"cube": 0.5, "sphere": 0.5}) for x in (0, 2)))
    assert list(shares(scene).values()) == pytest.approx([0.25] * 3, abs=0.1)
    assert other_readings(dataclasses.replace(scene)) == other_readings(scene)


def test_spurious_and_missed_objects_change_the_relations():
    ((share, fewer),) = other_readings(detected(cube(0, 0.75), cube(2)))
    assert (share, fewer.relationships["left"]) == (0.25, ((),))
    ((share, more),) = other_readings(detected(cube(0), candidates=(cube(-0.1, 0.375),)))
    assert (share, more.relationships["left"]) == (0.375, ((1,), ()))
    assert other_readings(more) == ()


def test_readings_are_in_the_scenes_world():
    scene = detected(cube(0, color={"red": 0.5, "blue": 0.25, "pink": 0.25}))
    other_readings(scene)
    world = dataclasses.replace(CLEVR, name="mine")
    ((share, other),) = other_readings(dataclasses.replace(scene, world=world))
    assert (share, other.names) == (0.25, ("small blue metal cube",))
    assert other.world is world


def test_a_file_keeps_the_readings():
    scene = detected(cube(0, color={"red": 0.75, "blue": 0.25}), candidates=(cube(2, 0.25),))
    record = json.loads(json.dumps(scene_to_json(scene)))
    assert len(shares(scene)) == 3
    assert shares(scene_from_json(record)) == shares(scene)
    record["candidates"][0]["probabilities"]["present"] = 7
    with pytest.raises(InputError, match=r"candidate 0: probabilities\.present holds 7"):
        scene_from_json(record)


def test_other_fields_of_the_same_names_are_kept():
    record = scene_to_json(detected(cube(0))) | {"candidates": ["a"]}
    record["objects"][0]["probabilities"] = [0.5]
    scene = scene_from_json(record)
    assert (scene.extra["candidates"], scene.objects[0]["probabilities"]) == (["a"], [0.5])
