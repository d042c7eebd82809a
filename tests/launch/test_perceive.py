import json

import pytest
from PIL import Image

from data_pipelines.image_store import visible_scene
from data_pipelines.renderer import render
from data_pipelines.scene_sampler import SceneSampler
from jaxvqa import cli
from jaxvqa.data.files.scenes import read_scenes
from jaxvqa.evaluation.scene_metrics import scene_metrics

SCENES = [visible_scene(SceneSampler(partition="unit", max_objects=5), index) for index in (0, 1)]


@pytest.fixture
def images(tmp_path):
    folder = tmp_path / "images"
    (folder / "more").mkdir(parents=True)
    for scene, name in zip(SCENES, ("CLEVR_val_000012.png", "more/scène 7.JPG"), strict=True):
        Image.fromarray(render(scene).image).save(folder / name)
    return folder


def perceive(images, output, *flags):
    return cli.main(["perceive", f"--images={images}", f"--output={output}", *flags])


def test_a_folder_becomes_a_scenes_file(images, tmp_path, capsys):
    (images / "notes.txt").touch()
    (images / "._CLEVR_val_000012.png").touch()
    assert perceive(images, tmp_path / "s.json", "--json", f"--pictures={tmp_path / 'p'}") == 0
    output = capsys.readouterr()
    assert json.loads(output.out)["objects"] == sum(len(scene.objects) for scene in SCENES)
    assert "passing over notes.txt" in output.err
    scenes = read_scenes(tmp_path / "s.json")
    assert scenes[7].image_filename == "more/scène 7.JPG"
    assert scene_metrics(SCENES, [scenes[12], scenes[7]])["scene_accuracy"] == 1
    for item in scenes[12].objects:
        (left, top, right, bottom), (x, y, _) = item.box, item.pixel_coords
        assert left < x < right
        assert top < y < bottom
    assert Image.open(tmp_path / "p/more/scène 7.JPG.png").width > 480


def test_names_without_their_own_numbers_are_counted(images, tmp_path, capsys):
    (images / "more/scène 7.JPG").rename(images / "x12.jpg")
    assert perceive(images, tmp_path / "s.json") == 0
    assert "counts from 0" in capsys.readouterr().err
    assert list(read_scenes(tmp_path / "s.json")) == [0, 1]


def test_a_corrupt_image_is_named_and_the_output_is_kept(images, tmp_path, capsys):
    (images / "z_3.png").write_bytes((images / "CLEVR_val_000012.png").read_bytes()[:5000])
    (tmp_path / "s.json").write_text("before")
    assert perceive(images, tmp_path / "s.json") == 2
    assert "z_3.png: the image is corrupt" in capsys.readouterr().err
    assert (tmp_path / "s.json").read_text() == "before"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("nowhere", "s.json"), "no such image or folder"),
        (("empty", "s.json"), "holds no .png"),
        (("images", "images/CLEVR_val_000012.png"), "would overwrite an input"),
        (("images", "empty"), "this is a folder"),
        (("images", "s.json", "--pictures=images/p"), "outside --images"),
        (("images", "s.json", "--workdir=nowhere"), "no such workdir"),
    ],
)
def test_bad_arguments(images, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(images.parent)
    (images.parent / "empty").mkdir()
    assert perceive(*flags) == 2
    assert message in capsys.readouterr().err


def test_doubts_are_printed_and_kept_in_the_scenes_file(images, tmp_path, capsys):
    Image.open(images / "CLEVR_val_000012.png").convert("L").save(images / "gray_3.png")
    assert perceive(images, tmp_path / "s.json") == 0
    assert "doubtful: gray_3.png: the picture has hardly any colour" in capsys.readouterr().out
    assert [i for i, scene in read_scenes(tmp_path / "s.json").items() if scene.doubts] == [3]
