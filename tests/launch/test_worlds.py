"""The verbs, on scenes that are not CLEVR's."""

import json
import random
import subprocess
import sys

import pytest
from PIL import Image

import jaxvqa
from jaxvqa import cli
from tests.awkward_world import DECLARED

pytestmark = pytest.mark.filterwarnings("ignore:split .* so some may repeat")
SIZES = [f"--config.data.{name}_size=30" for name in ("train", "val", "test")]


def scene(index):
    rng = random.Random(index)
    objects = [
        {name: rng.choice(values) for name, values in DECLARED["attributes"].items()}
        | {"id": f"o{place}", "weight": rng.random(), "notes": {"seen": [place]}}
        | {"pixel_coords": [place, 4], "rotation": 0}
        for place in range(6)
    ]
    del objects[0]["size"]
    chain = [[place + 1] for place in range(5)] + [[]]
    relationships = dict.fromkeys([*DECLARED["relations"], "owns"], chain)
    about = {"image_index": index, "image_filename": f"{index}.png", "view": "side"}
    return about | {"objects": objects, "relationships": relationships}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("worlds")
    (folder / "world.json").write_text(json.dumps(DECLARED))
    (folder / "scenes.json").write_text(json.dumps({"scenes": [scene(i) for i in range(64)]}))
    (folder / "images").mkdir()
    for index in range(64):
        Image.new("RGB", (24, 16), (4 * index, 0, 0)).save(folder / f"images/{index}.png")
    return folder


@pytest.fixture(scope="module")
def bench(files, command):
    flags = [f"--{name}={files}/{name}.json" for name in ("world", "scenes")]
    flags += [
        f"--images={files}/images",
        "--splits=test",
        "--undivided",
        "--config.data.test_size=150",
    ]
    command(
        "generate",
        "--config=chart:clevr",
        "--config.data.depths=0,1",
        f"--output={files}/b",
        *flags,
    )
    return files / "b"


def test_foreign_scenes_are_refused_with_the_flag_that_admits_them(files, refusal, tmp_path):
    flags = ["generate", "--config=chart:1hop", "--no_images", f"--output={tmp_path}/b"]
    assert "--world=infer" in refusal(*flags, f"--scenes={files}/scenes.json")
    assert "pass --scenes" in refusal(*flags, "--world=infer")
    wrong = scene(0)
    wrong["objects"][2]["color"] = "orang"
    (tmp_path / "s.json").write_text(json.dumps([wrong]))
    message = refusal(*flags, f"--scenes={tmp_path}/s.json", f"--world={files}/world.json")
    assert "s.json: scene 0: object 2: unknown color 'orang' (did you mean 'orange'?)" in message


def test_an_attribute_that_the_scenes_spell_otherwise_is_refused(tmp_path):
    (tmp_path / "s.json").write_text('{"image_index": 0, "objects": [{"colour": "red", "a": "x"}]}')
    with pytest.raises(jaxvqa.InputError, match="did you mean 'colour'"):
        jaxvqa.read_scenes(tmp_path / "s.json", jaxvqa.World({"color": ["red"], "a": ["x"]}))


def test_what_is_clevrs_alone_says_so(files, bench, refusal, tmp_path):
    world = f"--world={files}/world.json"
    drawn = refusal("generate", "--config=chart:1hop", world, f"--output={tmp_path}/b")
    assert "ray tracer draws only CLEVR's" in drawn
    assert "encoder sees only CLEVR's" in refusal("evaluate", f"--benchmark={bench}", "--pixels")
    assert "takes no world" in refusal("train", "--config=scene_encoder", world)
    assert "own test splits" in refusal("evaluate", world)


def test_every_field_of_a_scene_survives_the_export(bench):
    written = json.loads((bench / "scenes/CLEVR_test_scenes.json").read_text())["scenes"]
    assert written
    assert all(record == scene(record["image_index"]) for record in written)


def test_fields_that_clevr_lacks_survive_without_the_flag(command, tmp_path):
    item = {"size": "small", "color": "red", "material": "metal", "shape": "cube", "texture": "fur"}
    relationships = {name: [[1], [], []] for name in ("left", "right", "front", "behind", "above")}
    record = {"image_index": 0, "objects": [item] * 3, "relationships": relationships}
    (tmp_path / "s.json").write_text(json.dumps(record))
    flags = [f"--scenes={tmp_path}/s.json", "--undivided", "--splits=train", "--no_images", *SIZES]
    command("generate", "--config=chart:1hop", f"--output={tmp_path}/b", *flags)
    (written,) = json.loads((tmp_path / "b/scenes/CLEVR_train_scenes.json").read_text())["scenes"]
    assert (written["objects"][0]["texture"], written["relationships"]) == ("fur", relationships)


def test_the_inferred_world_is_printed_ready_to_save(files, command, capsys, tmp_path):
    absent = {"question": "Any pink?", "image_index": 0, "answer": 0}
    (tmp_path / "q.json").write_text(
        json.dumps([absent | {"program": "scene filter_color[pink] count"}])
    )
    flags = ["audit", f"--questions={tmp_path}/q.json", f"--scenes={files}/scenes.json"]
    assert cli.main([*flags, "--world=infer"]) == 0
    printed = capsys.readouterr().out
    (tmp_path / "saved.json").write_text(
        saved := printed[printed.index("{") : printed.rindex("}") + 1]
    )
    result = command(*flags, "--world=infer")
    assert (result["agree"], result["world"]) == (1, json.loads(saved))
    world = jaxvqa.load_world(tmp_path / "saved.json")
    expected = {name: set(values) for name, values in DECLARED["attributes"].items()}
    expected["color"].add("pink")
    assert {name: set(values) for name, values in world.attributes.items()} == expected
    assert (world.noun, world.attributes["size"]) == ("object", ("tiny", "medium", "huge"))
    assert set(world.relations) == {*DECLARED["relations"], "owns"}
    assert command(*flags, f"--world={tmp_path}/saved.json")["agree"] == 1


def test_a_benchmark_is_audited_scored_and_compared_in_its_own_world(bench, command, tmp_path):
    files = [f"--{kind}={bench}/{kind}/CLEVR_test_{kind}.json" for kind in ("questions", "scenes")]
    audited = command("audit", *files, "--held_out=toy")
    questions = json.loads((bench / "questions/CLEVR_test_questions.json").read_text())["questions"]
    toys = [
        {"toy", "top", "ball", "block"} & {v for n in q["program"] for v in n["value_inputs"]}
        for q in questions
    ]
    assert audited["agree"] == 150
    assert audited["leaks"]["held_out_in_other"] == sum(map(bool, toys))

    # In CLEVR a block is a cube, and here it is not.
    truths = [question["answer"] for question in questions]
    replies = {
        "right": {"cube": "It is a box.", "hay_bale": "Hay bale"},
        "wrong": {"block": "cube", "cube": "block"},
    }
    for name, said in replies.items():
        (tmp_path / f"{name}.json").write_text(
            json.dumps([said.get(each, each) for each in truths])
        )
    result = command(
        "compare", f"--benchmark={bench}", f"--output={tmp_path}/c", *tmp_path.glob("*.json")
    )
    confused = truths.count("block") + truths.count("cube")
    assert confused
    assert {name: row["correct"] for name, row in result["models"].items()} == {
        "right": 150,
        "wrong": 150 - confused,
    }
    assert "traffic light</span>" in (tmp_path / "c/report.html").read_text()


def test_the_lmms_task_reads_replies_in_the_benchmarks_world(bench):
    script = """
import task
doc = {"question": "What is it?", "answer": "cube"}
print([task.process_results(doc, [reply])["accuracy"] for reply in ("A box.", "block")])
"""
    output = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=bench / "lmms_eval")
    assert json.loads(output) == [1, 0]


@pytest.mark.slow
def test_a_baseline_learns_from_questions_about_your_scenes(files, bench, command, tmp_path):
    flags = [f"--{name}={files}/{name}.json" for name in ("world", "scenes")]
    flags += [
        f"--images={files}/images",
        "--config.train.epochs=1",
        f"--workdir={tmp_path}",
        *SIZES,
    ]
    trained = command("train", "--config=question_only:1hop", *flags)
    assert trained["splits"]["test_3hop"]["count"] == 30
    assert command("evaluate", f"--workdir={tmp_path}")["splits"] == trained["splits"]


@pytest.mark.slow
def test_the_role_tagger_learns_names_of_several_words(files, command, tmp_path):
    flags = ["--config.data.attributes=size,object", "--config.data.in_memory=True", *SIZES[1:]]
    flags += [
        "--config.data.test_hops=3",
        "--config.data.strict_test_hops=()",
        "--config.data.train_size=400",
    ]
    flags += [
        "--config.supervised.programs=400",
        "--config.reinforce.steps=0",
        f"--workdir={tmp_path}",
    ]
    trained = command("train", "--config=recursive:1hop", f"--world={files}/world.json", *flags)
    assert trained["splits"]["test_3hop"]["program_accuracy"] == 1


@pytest.mark.slow
def test_the_shipped_parser_reads_another_worlds_words(files):
    world = jaxvqa.load_world(files / "world.json")
    names = [
        "huge orange two top",
        "tiny gold two orange",
        "huge left gold ball",
        "medium gold two cube",
    ]
    objects = [
        jaxvqa.SceneObject.of(dict(zip(world.attributes, n.split(), strict=True))) for n in names
    ]
    objects.append(objects[0].with_value("object", "traffic light"))
    above = ((1, 2), (), (), (), (3,))
    made = jaxvqa.Scene(tuple(objects), stated_relationships={"above": above}, world=world)
    expected = {
        "How many toys are there?": 2,
        "How many oranges are there?": 1,
        "How many orange things are there?": 2,
        "How many things are not boxes?": 4,
        "Remove all tops, balls, oranges and boxes. How many are left?": 1,
        "How many things are left?": 1,
        "What color is the thing on top of the traffic light?": "gold",
        "What is the metal of the ball?": "gold",
        "How many things are larger than the box?": 3,
        "How many cylinders are there?": None,
    }
    examples = [jaxvqa.Example(jaxvqa.Question(text, 0), made) for text in expected]
    for prediction, (text, answer) in zip(
        jaxvqa.Parser.load().predict(examples), expected.items(), strict=True
    ):
        assert prediction.doubtful if answer is None else prediction.answer == answer, text
