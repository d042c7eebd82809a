import dataclasses
import functools
import io
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from data_pipelines import image_store
from data_pipelines.image_store import render_scenes, rendered_scenes, visible_scene
from data_pipelines.renderer import RenderSettings, render, visible_pixels
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.workers import working_ahead
from jaxvqa.errors import InputError

SAMPLER, SETTINGS = SceneSampler(), RenderSettings(96, 64)


@pytest.fixture(autouse=True)
def drawn(monkeypatch):
    """The indices of the scenes rendered so far."""
    indices = []

    def counting(scene, settings):
        indices.append(scene.image_index)
        return render(scene, settings)

    monkeypatch.setattr(image_store, "CHUNK_SIZE", 3)
    monkeypatch.setattr(image_store, "render", counting)
    return indices


def build(folder, count, sampler=SAMPLER, settings=SETTINGS):
    return list(rendered_scenes(sampler, count, settings, folder))


def test_stored_scenes_match_their_images_and_masks(tmp_path):
    items = build(tmp_path, 4)
    assert [item.scene.image_index for item in items] == [0, 1, 2, 3]
    for scene, image, mask in items:
        again = render(scene, SETTINGS)
        np.testing.assert_array_equal(Image.open(io.BytesIO(image)), again.image)
        np.testing.assert_array_equal(Image.open(io.BytesIO(mask)), again.mask)
    assert list(render_scenes([item.scene for item in items], SETTINGS)) == items


def test_a_hidden_object_changes_the_layout_but_not_the_objects():
    crowded = SceneSampler(min_objects=10)
    index = next(i for i in range(50) if visible_pixels(crowded.sample(i)).min() < 200)
    scene = visible_scene(crowded, index)
    assert [o.kind for o in scene.objects] == [o.kind for o in crowded.sample(index).objects]
    assert np.bincount(render(scene).mask.ravel(), minlength=11).min() >= 200


def test_harder_layouts_hide_more_within_the_rule():
    sampler = SceneSampler(min_objects=7)
    plain, hard = (
        [visible_pixels(visible_scene(sampler, i, n)).min() for i in range(12)] for n in (1, 5)
    )
    assert min(hard) >= 200
    assert np.mean(hard) < 0.8 * np.mean(plain)


def test_an_interrupted_build_keeps_whole_chunks(tmp_path, drawn, monkeypatch):
    def interrupted(sampler, index, hardest_of):
        if index == 4:
            raise KeyboardInterrupt
        return visible_scene(sampler, index)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(image_store, "visible_scene", interrupted)
        build(tmp_path, 6)
    assert [path.name for path in tmp_path.rglob("*.zip")] == ["000000.zip"]
    drawn.clear()
    assert build(tmp_path, 6)[:2] == build(tmp_path, 2)
    assert drawn == [3, 4, 5]


def test_builders_at_once_render_each_scene_once(tmp_path, drawn):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(build, [tmp_path] * 2, [12] * 2)
    assert first == second
    assert sorted(drawn) == list(range(12))


def test_other_scenes_or_settings_are_not_served_from_the_cache(tmp_path):
    images = {
        build(tmp_path, 1)[0].image,
        build(tmp_path, 1, SceneSampler(partition="test"))[0].image,
        build(tmp_path, 1, settings=dataclasses.replace(SETTINGS, variation=0.2))[0].image,
    }
    assert len(images) == 3


def test_a_damaged_chunk_is_named(tmp_path):
    build(tmp_path, 1)
    (chunk,) = tmp_path.rglob("*.zip")
    chunk.write_bytes(chunk.read_bytes()[:1000])
    with pytest.raises(InputError, match=r"000000\.zip is damaged"):
        build(tmp_path, 1)


def test_a_data_dir_that_is_a_file(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot keep images in"):
        build(tmp_path / "file", 1)


@pytest.mark.slow
def test_a_side_process_renders_what_this_process_would(tmp_path, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    theirs, ours = (
        image_store._Store(SceneSampler(), RenderSettings(16, 8), tmp_path / name, 1)
        for name in "ab"
    )
    with working_ahead(functools.partial(theirs.build, wait=False), [0], most=1):
        ours.build(0, wait=True)
        deadline = time.monotonic() + 120
        while not theirs.has(0) and time.monotonic() < deadline:
            time.sleep(0.1)
    assert theirs.read(0) == ours.read(0)
