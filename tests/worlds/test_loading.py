import ast
import json
import pickle
import re
from pathlib import Path

import pytest

import jaxvqa
from jaxvqa.worlds.loading import stored_world
from tests.awkward_world import DECLARED, WORLD

SHAPES = {"shape": ["cone", "cube"]}
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            {"attributes": {"color": ["red", "blue", "Red"]}},
            "attributes.color[2]: 'red' is repeated",
        ),
        ({"attributes": {"shape": ["hay bale", "hay_bale"]}}, "attributes.shape[1]"),
        ('{"attributes": {"a": ["x"], "a": ["y"]}}', "the key 'a' is repeated"),
        ({"attributes": SHAPES, "synonym": {}}, "unknown key 'synonym' (did you mean 'synonyms'?)"),
        ({"attributes": SHAPES, "synonyms": {"con": ["peak"]}}, "synonyms.con: 'con' is no value"),
        ({"attributes": SHAPES, "synonyms": {"cone": ["cube"]}}, "'cube' already means 'cube'"),
        ({"attributes": SHAPES, "synonyms": {"cone": "peak"}}, "synonyms.cone: expected a list"),
        ({"attributes": SHAPES, "categories": {"toy": ["ball"]}}, "categories.toy: 'ball' is no"),
        ({"attributes": SHAPES, "categories": {"cone": ["cube"]}}, "'cone' is already a value"),
        (
            {"attributes": SHAPES | {"a": ["x"]}, "categories": {"c": ["x", "cone"]}},
            "one attribute",
        ),
        ({"attributes": SHAPES, "relations": ["on", "on"]}, "relations[1]: 'on' is repeated"),
        ({"attributes": {"shape": []}}, "attributes.shape: expected a list"),
        ({"attributes": {"shape": ["a[b]"]}}, "has '['"),
        ({"attributes": {"shape": [None]}}, "attributes.shape[0]: expected a word"),
        ({"attributes": {"count": ["x"]}}, "no attribute can be called 'count'"),
        ({"attributes": {f"a{n}": ["x"] for n in range(65)}}, "from 1 to 64"),
        ({"attributes": SHAPES, "operators": ["times"]}, "a Python file"),
        ({"relations": []}, "'attributes' is missing"),
        ([], "expected"),
    ],
)
def test_a_bad_world_file_gets_one_message_that_names_the_place(refusal, tmp_path, text, message):
    (path := tmp_path / "w.json").write_text(text if isinstance(text, str) else json.dumps(text))
    error = refusal("generate", "--config=chart:1hop", f"--world={path}", f"--output={tmp_path}/o")
    assert str(path) in error
    assert message in error


def test_capitals_spaces_and_a_byte_order_mark_give_the_same_world(tmp_path):
    messy = {
        "attributes": {"Hair Color": [" Red", "DARK  red"]},
        "synonyms": {"Dark_Red": ["Wine"]},
    }
    (tmp_path / "w.json").write_text(json.dumps(messy), encoding="utf-16")
    clean = jaxvqa.World(
        {"hair_color": ["red", "dark red"]}, synonyms={"dark red": ["wine"]}, name="w"
    )
    assert jaxvqa.load_world(tmp_path / "w.json") == clean


@pytest.mark.parametrize("world", [WORLD, jaxvqa.load_world("super_clevr")], ids=repr)
def test_a_world_survives_storing_and_pickling(world):
    assert stored_world(world.text) == stored_world(json.loads(world.text)) == world
    assert pickle.loads(pickle.dumps(world)).text == world.text
    assert list(stored_world(WORLD.text).attributes) == list(DECLARED["attributes"])


def test_a_python_file_cannot_pass_for_a_shipped_world(tmp_path):
    code = (
        "import dataclasses, jaxvqa\n"
        "def get_world():\n"
        "    world = jaxvqa.load_world('super_clevr')\n"
        "    mine = dataclasses.replace(world.operators['owner_of'], apply=lambda *_: [0])\n"
        "    return dataclasses.replace(world, operators=world.operators | {'owner_of': mine})\n"
    )
    (tmp_path / "super_clevr.py").write_text(code)
    restored = stored_world(jaxvqa.load_world(tmp_path / "super_clevr.py").text)
    with pytest.raises(jaxvqa.InputError, match="--world=FILE"):
        restored.operators["owner_of"].apply()


def test_only_clevrs_world_its_renderer_and_its_encoder_name_a_colour_or_a_shape():
    clevr = jaxvqa.load_world("clevr")
    words = [*clevr.attributes["color"], *clevr.attributes["shape"]]
    named = re.compile(rf"(?<![\w?])({'|'.join(words)})s?\b")
    found = set()
    for folder in ("jaxvqa", "data_pipelines", "launch", "configs"):
        for path in (ROOT / folder).rglob("*.py"):
            nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            texts = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
            if any(named.search(text) for text in texts if isinstance(text, str)):
                found.add(path.relative_to(ROOT).as_posix())
    found -= {f"jaxvqa/models/perception/{name}.py" for name in ("appearance", "outlines")}
    assert {name for name in found if "/renderer/" not in name} == {"jaxvqa/symbolic/clevr.py"}
