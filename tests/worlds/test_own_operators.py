import dataclasses
import json

import pytest

import jaxvqa
from jaxvqa import Operator, Scene, SceneObject

AGES = (("cow", 4), ("hen", 1), ("cow", 9))
CODE = """
import pathlib
import jaxvqa

pathlib.Path(__file__).with_suffix(".ran").touch()

def get_world():
    remove = jaxvqa.Operator(("set", "set"), "set", lambda _, a, b: a - b, mutates=True)
    attributes = {"color": ["red", "teal"], "kind": ["cow", "hen"]}
    return jaxvqa.World(attributes, operators={"remove": remove})
"""
TEMPLATE = {
    "text": ["Without the <C> things, how many are there?"],
    "params": [{"name": "<C>", "type": "Color"}],
    "nodes": [
        {"type": "scene"},
        {"type": "filter", "inputs": [0], "side_inputs": ["<C>"]},
        {"type": "remove", "inputs": [0, 1]},
        {"type": "count", "inputs": [2]},
    ],
}


def scene_with(**operators):
    world = jaxvqa.World({"kind": ["cow", "hen"]}, operators=operators)
    return Scene(tuple(SceneObject.of({"kind": k, "age": age}) for k, age in AGES), world=world)


def older(scene, objects, years):
    return [index for index in objects if scene.objects[index]["age"] > int(years)]


def test_they_are_checked_run_and_traced():
    scene = scene_with(
        older=Operator(("set",), "set", older, range(10), commutes=True, says="older than {value}"),
        oldest=Operator(("set",), "object", lambda s, some: max(some, key=lambda i: AGES[i][1])),
        age=Operator(("object",), "integer", lambda s, i: s.objects[i]["age"], says="age of {0}"),
    )
    assert jaxvqa.execute("scene older[3] subtraction_set oldest query_kind", scene) == "hen"
    trace = jaxvqa.trace("scene filter_kind[cow] older[5] unique age", scene)
    assert [(step.description, step.objects, step.value) for step in trace.steps[1:]] == [
        ("the cow older than 5", (2,), None),
        ("age of the cow older than 5", (), "9"),
    ]
    for program in ("scene age", "scene older[10] count", "scene add_objects[1] older[1] count"):
        with pytest.raises(jaxvqa.ProgramError):
            jaxvqa.execute(program, scene)


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (Operator(("set",), "integer", lambda *_: 1 // 0), "mine failed on scene 0: ZeroDivision"),
        (Operator(("set",), "integer", lambda *_: 0.5), "gave 0.5, which is no integer"),
        (Operator(("set",), "boolean", lambda *_: 1), "no boolean"),
        (Operator(("set",), "kind", lambda *_: "goat"), "no kind"),
        (Operator(("sets",), "integer", len), "takes 'sets', which no operator gives"),
    ],
)
def test_a_fault_in_one_stops_the_run_and_is_not_a_wrong_answer(operator, message):
    with pytest.raises(jaxvqa.InputError, match=message) as caught:
        jaxvqa.execute("scene mine", scene_with(mine=operator))
    assert not isinstance(caught.value, jaxvqa.ProgramError)


@pytest.fixture(scope="module")
def folder(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "w.py").write_text(CODE)
    (folder / "t.json").write_text(json.dumps(TEMPLATE))
    flags = [f"--world={folder}/w.py", f"--templates={folder}/t.json", "--config.data.test_size=20"]
    flags += ["--splits=test", "--no_images", f"--output={folder}/b"]
    command("generate", "--config=chart:1hop", *flags)
    return folder


def test_one_replaces_a_built_in_operator_and_a_benchmark_holds_no_code(folder, command, refusal):
    (folder / "w.ran").unlink()
    examples = list(jaxvqa.BenchmarkFolder(folder / "b").examples("test"))
    for example in examples:
        kept = [o for o in example.scene.objects if o.color not in example.question.text]
        assert (example.question.answer, example.question.hops) == (len(kept), 1)
    (folder / "p.json").write_text(json.dumps([e.question.answer for e in examples]))
    assert (
        command("score", f"--benchmark={folder}/b", f"--predictions={folder}/p.json")["accuracy"]
        == 1
    )
    files = [
        f"--{kind}={folder}/b/{kind}/CLEVR_test_{kind}.json" for kind in ("questions", "scenes")
    ]
    for words in (["audit", *files], ["audit", *files, f"--world={folder}/b/world.json"]):
        assert "the operator 'remove' is not one of jaxvqa's" in refusal(*words)
    assert not (folder / "w.ran").exists()
    assert command("audit", *files, f"--world={folder}/w.py")["agree"] == 20


@pytest.mark.slow
def test_a_checkpoint_holds_no_code(folder, command, refusal):
    from jaxvqa.storage.weights import export_weights, load_weights

    tiny = [
        "--config=tests/tiny.py",
        "--config.reinforce.steps=0",
        f"--config.data.templates={folder}/t.json",
    ]
    train, workdir = ["train", *tiny, f"--workdir={folder}/run"], f"--workdir={folder}/run"
    trained = command(*train, f"--world={folder}/w.py")
    assert command("evaluate", workdir, f"--world={folder}/w.py")["splits"] == trained["splits"]
    (folder / "w.ran").unlink()
    weights = load_weights(folder / "run")
    data = weights.config["data"] | {"world": f"{folder}/w.py"}
    export_weights(
        dataclasses.replace(weights, config=weights.config | {"data": data}), folder / "x"
    )
    scenes = f"--scenes={folder}/b/scenes/CLEVR_test_scenes.json"
    for words in (
        ["evaluate", workdir],
        ["evaluate", f"--workdir={folder}/x"],
        ["ask", workdir, scenes, "Eh?"],
    ):
        assert "--world=FILE" in refusal(*words)
    assert not (folder / "w.ran").exists()
    (folder / "other.py").write_text(CODE.replace('"teal"', '"teal", "pink"'))
    assert "another config" in refusal(*train, f"--world={folder}/other.py")
