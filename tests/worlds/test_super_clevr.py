"""Against Super-CLEVR's own files. Its released questions have no programs, so these are made here
by matching their words against its templates.
"""

import json
import re

import pytest

import data_pipelines
import jaxvqa
from jaxvqa.data.files.questions import question_from_json
from jaxvqa.data.files.scenes import scene_to_json

WORLD = jaxvqa.load_world("super_clevr")
SAME = {"tiny": "small", "big": "large", "matte": "rubber", "shiny": "metal", "metallic": "metal"}


@pytest.fixture(scope="module")
def folder(real_data):
    return real_data / "super_clevr"


def load(folder, name):
    return json.loads((folder / name).read_text())


def nodes_of(text, template, shapes):
    """The program as Super-CLEVR's generator writes it."""
    slots = {
        "Z": "(?:small|tiny|large|big) ",
        "C": "(?:gray|red|blue|green|brown|purple|cyan|yellow) ",
        "M": "(?:rubber|matte|metal|metallic|shiny) ",
    }
    pattern = re.sub(
        r"<(\w)(\d?)>(?:(?<=[ZCM]>) |(?<=[ZCM]\d>) )?",
        lambda m: f"(?P<{m[1]}{m[2]}>{slots.get(m[1], '.+?')}){'?' if m[1] in slots else ''}",
        template["text"][0].replace("?", r"\?"),
    )
    said = {k: (v or "").strip() for k, v in re.fullmatch(pattern, text).groupdict().items()}
    types, nodes = {p["name"]: p["type"].lower() for p in template["params"]}, []
    for node in template["nodes"]:
        name, _, last = node["type"].partition("filter")
        steps = [] if "side_inputs" in node else [(node["type"], [])]
        for parameter in node.get("side_inputs", ()):
            if (word := said[parameter.strip("<>")]) not in ("", "thing", "object", "part"):
                steps.append(
                    (f"{name}filter_{types[parameter]}", [(SAME | shapes).get(word, word)])
                )
        for operator, values in [*steps, *([("unique", [])] if last == "_unique" else [])]:
            inputs = [len(nodes) - 1] if nodes else []
            nodes.append({"type": operator, "inputs": inputs, "value_inputs": values})
    return nodes


def test_the_operators_on_parts_give_every_released_answer(folder):
    shapes = {v: k for k, v in load(folder, "metadata.json")["types"]["Shapename"].items()}
    templates, scenes = (
        load(folder, "part_templates.json"),
        jaxvqa.read_scenes(folder / "scenes", WORLD),
    )
    records = load(folder, "part_questions.json")["questions"]
    for record in records:
        nodes = nodes_of(record["question"], templates[record["question_family_index"]], shapes)
        question = question_from_json(record | {"program": nodes}, world=WORLD)
        assert jaxvqa.execute(question.program, scenes[question.image_index]) == record["answer"]
    assert len(records) == 90


def test_the_vocabulary_is_that_of_its_files(folder):
    types = load(folder, "metadata.json")["types"]
    assert {name: list(shapes) for name, shapes in WORLD.categories.items()} == types["Shape"]
    assert {shape: WORLD.answer(shape) for shape in WORLD.attributes["shape"]} == types["Shapename"]
    for shape, parts in load(folder, "parts.json").items():
        for part in parts:
            item = jaxvqa.SceneObject(shape=shape, extra={"parts": {part: {}}})
            program = f"scene object2part partfilter_partname[{part}] uniquepart partquery_partname"
            name = jaxvqa.execute(program, jaxvqa.Scene((item,), world=WORLD))
            assert set(name.split()) == set(part.split("_")) - {"s"}


def test_its_scenes_are_written_as_they_were_read(folder):
    for index, scene in jaxvqa.read_scenes(folder / "scenes", "super_clevr").items():
        written = json.loads(json.dumps(scene_to_json(scene)))
        assert written == load(folder, f"scenes/superCLEVR_new_{index:06d}.json")


@pytest.mark.parametrize(("name", "count"), [("templates", 90), ("part_templates.json", 9)])
def test_all_its_templates_run(folder, name, count):
    changes = {"data.templates": str(folder / name), "data.test_size": count}
    split = data_pipelines.define_splits(jaxvqa.load_config("chart:super_clevr", changes).data)[
        "test"
    ]
    made = list(data_pipelines.generate(split, "."))
    assert len({example.question.template for example in made}) == count
    assert not any(re.search("[<_]", example.question.text) for example in made)


def test_a_part_with_a_value_that_the_world_lacks_is_named(tmp_path):
    record = scene_to_json(data_pipelines.SceneSampler(world=WORLD).sample(0))
    record["objects"][1]["parts"] = {"roof": {"color": "pink"}}
    (tmp_path / "s.json").write_text(json.dumps({"scenes": [record]}))
    with pytest.raises(jaxvqa.InputError, match="scene 0: object 1: part 'roof': unknown color"):
        jaxvqa.read_scenes(tmp_path / "s.json", WORLD)


@pytest.mark.slow
def test_the_chart_parser_learns_questions_about_parts(tmp_path):
    (tmp_path / "parts.json").write_text(json.dumps(WORLD.templates))
    sizes = {
        "data.train_size": 600,
        "data.val_size": 9,
        "data.test_size": 45,
        "supervised.steps": 250,
    }
    config = jaxvqa.load_config(
        "chart:super_clevr", sizes | {"data.templates": f"{tmp_path}/parts.json"}
    )
    splits = {
        name: jaxvqa.ExampleList(e for e in data if len(e.question.text.split()) <= 15)
        for name, data in data_pipelines.load_splits(config).items()
    }
    result = jaxvqa.train_and_evaluate(config, splits, tmp_path / "run")["splits"]["test"]
    assert result["count"] > 20
    assert result["program_accuracy"] > 0.9
