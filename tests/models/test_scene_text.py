from data_pipelines import SceneSampler
from jaxvqa import Scene, SceneObject, World, load_world
from jaxvqa.models.scene_text import scene_text


def test_objects_in_a_row_are_listed_in_order():
    places = {"cube": (2, 2, 0), "sphere": (-2, -1, 0), "cylinder": (2, -2, 0)}
    objects = [SceneObject("large", "red", "metal", shape, at) for shape, at in places.items()]
    assert scene_text(Scene(tuple(objects))).splitlines()[3:] == [
        "Object 3: large red metal cylinder",
        "From left to right: objects 2, 3, 1.",
        "From front to back: objects 3, 1, 2.",
    ]


def test_relations_that_are_no_order_are_given_pair_by_pair():
    world = World({"shape": ["cup"]}, ["left", "right"], said_as={"left": "left of"})
    stated = {"left": ((), (), (0, 1)), "right": ((), (), ())}
    scene = Scene(3 * (SceneObject(shape="cup"),), stated_relationships=stated, world=world)
    assert scene_text(scene).splitlines()[4:] == ["Objects 1, 2 are left of object 3."]


def test_parts_are_told():
    scene = SceneSampler(seed=0, world=load_world("super_clevr")).sample(0)
    line = scene_text(scene).splitlines()[1]
    assert all(part in line for part in scene.objects[0]["parts"])


def test_a_scene_graph_gives_attributes_boxes_and_edges():
    man = {"name": "man", "attributes": ["tall"], "relations": {"riding": [1]}, "box": [1, 2, 3, 4]}
    objects = (SceneObject.of(man), SceneObject.of({"name": "okapi"}))
    assert scene_text(Scene(objects, world=load_world("gqa"))).splitlines()[1:] == [
        "Object 1: man (tall), from x=1 y=2 to x=3 y=4",
        "Object 2: okapi",
        "Object 1 is riding object 2.",
    ]
