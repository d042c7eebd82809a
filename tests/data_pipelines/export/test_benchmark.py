import base64
import dataclasses
import hashlib
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

import data_pipelines
from data_pipelines.export import harnesses
from data_pipelines.export import parquet as export_parquet
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.splits.definition import define_splits
from jaxvqa import cli
from jaxvqa.audit.findings import SplitFiles, audit_files
from jaxvqa.audit.leaks import HeldOut
from jaxvqa.config import load_config
from jaxvqa.data.files.questions import read_questions
from jaxvqa.data.files.scenes import read_scenes, write_scenes
from jaxvqa.symbolic import executor

SIZES = {"data.train_size": 20, "data.val_size": 5, "data.test_size": 6}
SMALL_IMAGES = "--config.data.image_size=(48,32)"


def command(output, *flags, config="nsvqa_3hop"):
    sizes = [f"--config.{key}={size}" for key, size in SIZES.items()]
    return ["generate", f"--config={config}", f"--output={output}", *sizes, *map(str, flags)]


def generate(output, *flags, **options):
    assert cli.main(command(output, *flags, **options)) == 0
    return json.loads((output / "manifest.json").read_text())


def files(output, split):
    return SplitFiles(
        output / "questions" / f"CLEVR_{split}_questions.json",
        output / "scenes" / f"CLEVR_{split}_scenes.json",
    )


def pixels(source):
    return np.asarray(Image.open(source))


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    """One split with pictures, in both formats."""
    root = tmp_path_factory.mktemp("rendered")
    flags = [SMALL_IMAGES, "--splits=test_3hop", f"--data_dir={root / 'cache'}"]
    generate(root / "clevr", *flags)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(export_parquet, "_ROWS_WITH_PICTURES", 2)
        patch.setattr(export_parquet, "_GROUPS_PER_FILE", 2)
        generate(root / "parquet", "--format=parquet", *flags)
    return root


@pytest.fixture
def own_scenes(tmp_path):
    sampler = SceneSampler(seed=5)
    write_scenes(tmp_path / "scenes.json", (sampler.sample(7 * n) for n in range(30)), {})
    return tmp_path / "scenes.json"


def test_a_held_out_benchmark_passes_its_own_audit(tmp_path):
    manifest = generate(tmp_path / "out", "--no_images", config="nsvqa_no_red_cubes")
    assert list(manifest["splits"]) == ["train", "val", "test_iid", "test_held_out"]
    tested, training = (files(tmp_path / "out", split) for split in ("test_held_out", "train"))
    report = audit_files(tested, training, HeldOut.parse(["red cube"]))
    assert report["agree"] == report["count"] == report["leaks"]["held_out_in_other"] == 6
    assert report["leaks"]["shared_scenes"] == report["leaks"]["held_out_in_training"] == 0
    assert report["shortcuts"]["majority"] == manifest["splits"]["test_held_out"]["majority"]
    scenes = json.loads(tested.scenes.read_text())["scenes"]
    assert [scene["image_index"] for scene in scenes] == list(range(len(scenes)))


def test_the_manifest_hashes_every_file_and_the_seed_decides_them(tmp_path):
    (tmp_path / "empty").mkdir()
    first, again = (generate(tmp_path / name, "--no_images") for name in ("empty", "new/folder"))
    other = generate(tmp_path / "other", "--no_images", "--config.seed=1")
    assert first == again
    assert other["seed"] == 1
    assert read_questions(files(tmp_path / "other", "train").questions) != read_questions(
        files(tmp_path / "empty", "train").questions
    )
    found = {
        path.relative_to(tmp_path / "empty").as_posix(): hashlib.sha256(path.read_bytes())
        for path in (tmp_path / "empty").rglob("*.*")
        if path.name != "manifest.json"
    }
    assert first["files"] == {name: digest.hexdigest() for name, digest in found.items()}


def test_the_pictures_are_those_that_training_sees(rendered):
    config = load_config("nsvqa_3hop", SIZES | {"data.image_size": (48, 32)})
    examples = data_pipelines.generate(define_splits(config.data)["test_3hop"], rendered / "cache")
    written = files(rendered / "clevr", "test_3hop")
    scenes = read_scenes(written.scenes)
    for question, example in zip(read_questions(written.questions), examples, strict=True):
        image, mask = (
            rendered / "clevr" / kind / "test_3hop" / question.image_filename
            for kind in ("images", "masks")
        )
        assert (question.text, image.read_bytes()) == (example.question.text, example.image)
        objects = scenes[question.image_index].objects
        assert tuple(dataclasses.replace(o, extra={}) for o in objects) == example.scene.objects
        column, row, _ = (nearest := min(objects, key=lambda o: o.pixel_coords[2])).pixel_coords
        assert pixels(mask)[int(row), int(column)] == objects.index(nearest) + 1


def test_datasets_loads_the_parquet(rendered, tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    assert len(list((rendered / "parquet" / "data").iterdir())) == 2
    loaded = datasets.load_dataset(str(rendered / "parquet"), cache_dir=str(tmp_path))
    assert list(loaded) == ["test_3hop"]
    written = files(rendered / "parquet", "test_3hop")
    scenes = read_scenes(written.scenes)
    for row, question in zip(loaded["test_3hop"], read_questions(written.questions), strict=True):
        assert row["question"] == question.text
        assert row["answer"] == str(executor.execute(row["program"], scenes[row["image_index"]]))
        for kind in ("image", "mask"):
            loose = rendered / "clevr" / f"{kind}s" / "test_3hop" / row["image_filename"]
            np.testing.assert_array_equal(row[kind], pixels(loose))


def test_a_vlmevalkit_table_comes_back_as_predictions(rendered, tmp_path, capsys):
    table = pd.read_csv(rendered / "clevr/vlmevalkit/nsvqa_3hop_test_3hop_openended.tsv", sep="\t")
    images = sorted((rendered / "clevr/images/test_3hop").iterdir())
    for encoded, path in zip(table.pop("image"), images, strict=True):
        np.testing.assert_array_equal(pixels(io.BytesIO(base64.b64decode(encoded))), pixels(path))
    table["prediction"] = [
        f"{answer + row % 2} are left." for row, answer in enumerate(table.answer)
    ]
    table.to_excel(tmp_path / "out.xlsx", index=False)
    questions = files(rendered / "clevr", "test_3hop").questions
    cli.main(["score", f"--questions={questions}", f"--predictions={tmp_path}/out.xlsx", "--json"])
    score = json.loads(capsys.readouterr().out)
    assert (score["accuracy"], score["unparsed"], score["mismatched"]) == (0.5, 0, 0)


def test_a_table_that_vlmevalkit_will_unpack_leaves_it_to_name_the_images(
    rendered, tmp_path, monkeypatch
):
    monkeypatch.setattr(harnesses, "_LARGE_TABLE", 1000)
    generate(tmp_path / "b", SMALL_IMAGES, "--splits=test_3hop", f"--data_dir={rendered / 'cache'}")
    (path,) = tmp_path.glob("b/vlmevalkit/nsvqa_3hop_????????_test_3hop_openended.tsv")
    assert list(pd.read_csv(path, sep="\t")) == ["index", "image", "question", "answer", "hops"]


@pytest.mark.parametrize("layout", ["clevr", "parquet"])
def test_an_lmms_task_names_files_and_functions_that_exist(rendered, layout):
    folder = rendered / layout / "lmms_eval"
    task = yaml.load((folder / "test_3hop.yaml").read_text(), yaml.BaseLoader)
    assert all((folder / name).is_file() for name in task["dataset_kwargs"]["data_files"]["test"])
    for key in ("doc_to_visual", "doc_to_text", "process_results"):
        assert f"def {task[key].removeprefix('task.')}(" in (folder / "task.py").read_text()


def test_the_lmms_task_code_needs_no_installed_jaxvqa(rendered):
    script = """
import json, sys, task
assert "jaxvqa" not in sys.modules
doc = json.loads(open("test_3hop.jsonl").readline())
assert task.doc_to_visual(doc)[0].size == (48, 32)
replies = [f"12 less 99. The answer is {doc['answer']}.", "eleven", "Who knows?"]
print(json.dumps([list(task.process_results(doc, [reply]).values()) for reply in replies]))
"""
    folder = rendered / "clevr" / "lmms_eval"
    output = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=folder)
    assert json.loads(output) == [[1, 0], [0, 0], [0, 1]]


def test_own_scenes_are_divided_and_keep_their_indices(tmp_path, own_scenes):
    manifest = generate(tmp_path / "out", "--no_images", f"--scenes={own_scenes}")
    assert manifest["inputs"] == {
        str(own_scenes): hashlib.sha256(own_scenes.read_bytes()).hexdigest()
    }
    used = []
    for split in ("train", "val", "test_3hop"):
        written = files(tmp_path / "out", split)
        report = audit_files(SplitFiles(written.questions, own_scenes))
        assert report["agree"] == report["count"]
        used += read_scenes(written.scenes)
    assert len(used) == len(set(used)) == 17 + 5 + 3  # val has 10 scenes, and 5 questions


def test_separate_runs_never_share_a_scene_whatever_their_sizes_and_seeds(tmp_path, own_scenes):
    runs = {
        "train": ["--config.data.train_size=200"],
        "val": ["--config.seed=3", "--config.data.val_size=60"],
        "test_3hop": ["--config.data.train_size=1", "--config.data.test_size=20"],
    }
    used = []
    for split, flags in runs.items():
        generate(
            tmp_path / split, "--no_images", f"--scenes={own_scenes}", f"--splits={split}", *flags
        )
        used += read_scenes(files(tmp_path / split, split).scenes)
    assert sorted(used) == sorted(read_scenes(own_scenes))


def test_own_scenes_are_rendered_or_bring_their_images(tmp_path, own_scenes):
    flags = [f"--scenes={own_scenes}", "--splits=val", "--undivided", SMALL_IMAGES]
    drawn = generate(tmp_path / "drawn", *flags)["files"]
    copied = generate(tmp_path / "copied", *flags, f"--images={tmp_path}/drawn/images/val")["files"]
    images = {name: digest for name, digest in drawn.items() if name.startswith("images/")}
    assert len(images) == 5 == sum(name.startswith("masks/") for name in drawn)
    assert images == {name: digest for name, digest in copied.items() if name.endswith(".png")}


def test_an_image_filename_is_reduced_to_its_last_part(tmp_path, capsys):
    scene = dataclasses.replace(SceneSampler().sample(0), image_filename="../..\\up/a.jpg")
    (tmp_path / "a.jpg").write_bytes(b"pixels")
    flags = [
        f"--scenes={tmp_path}/scenes.json",
        f"--images={tmp_path}",
        "--splits=val",
        "--undivided",
    ]
    write_scenes(tmp_path / "scenes.json", [scene], {})
    assert "images/val/a.jpg" in generate(tmp_path / "out", *flags)["files"]

    write_scenes(tmp_path / "scenes.json", [scene, dataclasses.replace(scene, image_index=1)], {})
    assert cli.main(command(tmp_path / "again", *flags)) == 2
    assert "two scenes have the image_filename 'a.jpg'" in capsys.readouterr().err


def test_templates_replace_the_family_and_may_use_every_attribute(tmp_path):
    template = {
        "text": ["Is there a <M> thing?"],
        "nodes": [
            {"type": "scene"},
            {"type": "filter_exist", "inputs": [0], "side_inputs": ["<M>"]},
        ],
        "params": [{"type": "Material", "name": "<M>"}],
    }
    (tmp_path / "t.json").write_text(json.dumps([template]))
    generate(tmp_path / "out", "--no_images", "--format=parquet", f"--templates={tmp_path}/t.json")
    table = pd.read_parquet(tmp_path / "out/data/train-00000.parquet")
    assert set(table.answer) <= {"yes", "no"}
    assert table.program.str.contains("filter_material").any()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--no_images", "--splits=test_3hops"], "did you mean 'test_3hop'"),
        (["--images=."], "--images needs"),
        (["--scenes={}/scenes.json", "--images={}"], "is missing; --no_images needs no pictures"),
        (
            [
                "--scenes={}/scenes.json",
                "--config.data.min_objects=11",
                "--config.data.max_objects=11",
            ],
            "none is usable",
        ),
        (["--no_images", "--templates={}/broken.json"], "broken.json: line 2, column 1"),
        (["--no_images", "--output={}"], "not an empty folder"),
        (["--no_images", "--output={}/scenes.json"], "not an empty folder"),
        (["--no_images", "--output={}/scenes.json/below"], "cannot write"),
    ],
)
def test_a_failure_names_its_cause_and_touches_nothing(tmp_path, own_scenes, capsys, flags, cause):
    (tmp_path / "broken.json").write_text('[{"text": []\n"nodes": []}]')
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cli.main(command(tmp_path / "out", *(flag.format(tmp_path) for flag in flags))) == 2
    assert cause.format(tmp_path) in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_real_scenes_and_images(tmp_path, real_data):
    scenes = read_scenes(real_data / "clevr/scenes/CLEVR_train_scenes.json").values()
    images = real_data / "clevr/images/train"
    pictured = [scene for scene in scenes if (images / scene.image_filename).exists()]
    write_scenes(tmp_path / "scenes.json", pictured, {})
    flags = [
        f"--scenes={tmp_path}/scenes.json",
        f"--images={images}",
        "--splits=test",
        "--undivided",
    ]
    generate(tmp_path / "out", *flags, f"--templates={real_data}/templates/clevr")
    assert audit_files(files(tmp_path / "out", "test"))["agree"] == 6
    for question in read_questions(files(tmp_path / "out", "test").questions):
        copy = tmp_path / "out/images/test" / question.image_filename
        assert copy.read_bytes() == (images / question.image_filename).read_bytes()


def test_objects_have_their_boxes_and_questions_their_templates(rendered):
    written = files(rendered / "clevr", "test_3hop")
    assert {question.template for question in read_questions(written.questions)} == {
        "3-hop removal"
    }
    for scene in json.loads(written.scenes.read_text())["scenes"]:
        mask = pixels(rendered / "clevr/masks/test_3hop" / scene["image_filename"])
        for number, item in enumerate(scene["objects"], 1):
            assert tuple(item["box"]) == (Image.fromarray(mask == number).getbbox() or (0, 0, 0, 0))
