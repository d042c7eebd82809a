import dataclasses
import itertools
import json

import jax
import numpy as np
import pytest

from data_pipelines import load_splits
from data_pipelines.image_store import render_scenes
from data_pipelines.renderer import RenderSettings
from data_pipelines.scene_sampler import SceneSampler
from jaxvqa.config import load_config
from jaxvqa.data.files.scenes import write_scenes
from jaxvqa.errors import InputError
from jaxvqa.models.perception.batches import scene_batches
from jaxvqa.models.perception.perceiver import Perceiver
from jaxvqa.models.perception.scene_encoder import CROP, CROP_REACH, Pyramid, apparent_radius, crop
from jaxvqa.runs.train import train_and_evaluate
from jaxvqa.symbolic.scenes import Scene, SceneObject

pytestmark = pytest.mark.slow


def write_clevr(folder, split, count):
    """A folder laid out as CLEVR's is, without masks."""
    sampler = SceneSampler(partition=split, max_objects=4)
    items = list(render_scenes(map(sampler.sample, range(count)), RenderSettings()))
    (folder / "images" / split).mkdir(parents=True)
    for item in items:
        (folder / "images" / split / item.scene.image_filename).write_bytes(item.image)
    write_scenes(folder / f"scenes/CLEVR_{split}_scenes.json", [i.scene for i in items], {})


def names(splits):
    return {split: [path.stem[6:] for _, path in examples] for split, examples in splits.items()}


def test_training_on_a_clevr_folder_learns_and_gives_a_usable_workdir(tmp_path):
    write_clevr(tmp_path, "train", 2)
    write_clevr(tmp_path, "val", 2)
    small = {"model.detector_widths": (8, 8), "model.inspector_widths": (8, 8, 8, 16)}
    run = {"steps": 120, "batch_size": 2, "learning_rate": 0.01, "data.clevr": str(tmp_path)}
    config = load_config("scene_encoder", small | run)
    splits = load_splits(config, tmp_path / "data")
    assert names(splits) == {
        "train": ["train_000000", "train_000001"],
        "val": ["val_000000"],
        "test": ["val_000001"],
    }
    results = train_and_evaluate(config, splits, tmp_path / "run")
    assert results["splits"]["test"]["objects"] == len(splits["test"][0][0].objects)
    log = [json.loads(line) for line in (tmp_path / "run/metrics.jsonl").read_text().splitlines()]
    for name in ("heat", "cell_offset", "present", "classes"):
        first, last = (np.mean([row[name] for row in rows]) for rows in (log[:10], log[-10:]))
        assert last < 0.8 * first, name
    (scene,) = Perceiver.load(tmp_path / "run").perceive([splits["train"][0][1]])
    assert scene.objects


def test_a_folder_without_validation_images_gives_up_some_for_it(tmp_path):
    write_clevr(tmp_path, "train", 6)
    config = load_config("scene_encoder", {"data.clevr": str(tmp_path)})
    splits = names(load_splits(config, tmp_path))
    assert (splits["val"], splits["test"]) == (["train_000004"], ["train_000005"])
    assert len(splits["train"]) == 4
    (tmp_path / "images/train/stray.png").touch()
    with pytest.raises(InputError, match=r"stray\.png: .* has no scene for this image"):
        load_splits(config, tmp_path)


def test_rendered_splits_share_no_scene(tmp_path, monkeypatch):
    monkeypatch.setattr("data_pipelines.image_store.CHUNK_SIZE", 2)
    sizes = {f"data.{split}_size": 2 for split in ("train", "occluded", "val", "test")}
    splits = load_splits(load_config("scene_encoder", sizes), tmp_path)
    assert {name: len(split) for name, split in splits.items()} == {"train": 4, "val": 2, "test": 2}
    assert len({scene.objects[0].position for s in splits.values() for scene, _ in s}) == 8


@pytest.fixture(scope="module")
def red_balls():
    ball = SceneObject("large", "red", "rubber", "sphere")
    scenes = [Scene((dataclasses.replace(ball, position=(x, -2, 0.7)),)) for x in (-2, 0, 1.5)]
    return [(item.scene, item.image) for item in render_scenes(scenes, RenderSettings())]


def test_labels_follow_the_augmented_image(red_balls):
    batch = next(scene_batches(red_balls, 60, seed=0, start=0))
    assert batch.stretch.any()
    for frame, stretch, exists, centre, size, classes in zip(*batch, strict=True):
        if exists[0]:
            rows, columns = np.nonzero(frame[..., 0] > 1.6 * frame[..., 1].astype(int) + 5)
            inside = np.hypot(columns - centre[0, 0], rows - centre[0, 1]) < 45
            rows, columns = rows[inside], columns[inside]
            np.testing.assert_allclose([columns.mean(), rows.mean()], centre[0] - 0.5, atol=2.5)
            assert np.log(rows.std() / columns.std()) == pytest.approx(stretch, abs=0.1)
            radius = float(apparent_radius(centre[0], size[0]))
            assert np.sqrt(len(rows) / np.pi) == pytest.approx(radius, rel=0.2)
            assert classes[0].tolist() == [1, 0, 1]


def test_batches_resume_exactly(red_balls):
    (third,) = itertools.islice(scene_batches(red_balls, 2, 0, start=0, cached_images=2), 2, 3)
    jax.tree.map(np.testing.assert_array_equal, third, next(scene_batches(red_balls, 2, 0, 2)))


@pytest.mark.parametrize("size", [0, 1])
def test_a_crop_of_a_ramp_reads_its_own_coordinates(size):
    rows, columns = np.indices((224, 336))
    frame = np.stack([columns.clip(0, 255), rows, rows * 0], -1).astype(np.uint8)
    arguments = np.array([[[120.3, 90.0]]]), np.array([[size]]), np.array([[17.0]])
    cropped = jax.jit(crop)(Pyramid.of(frame[None]), *arguments)[0, 0]
    edges = np.linspace(-17 * CROP_REACH, 17 * CROP_REACH, CROP + 1)
    offsets = (edges[1:] + edges[:-1]) / 2 - 0.5
    np.testing.assert_allclose(cropped[5, :, 0], 120.3 + offsets, atol=0.51)
    np.testing.assert_allclose(cropped[:, 5, 1], 90.0 + offsets, atol=0.51)
