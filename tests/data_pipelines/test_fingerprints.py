import dataclasses

import pytest

from data_pipelines import SceneSampler, define_splits
from data_pipelines.image_store import rendered_scenes
from data_pipelines.questions.instantiation import Rules
from data_pipelines.renderer import RenderSettings
from jaxvqa import load_config


@pytest.mark.parametrize(
    ("config", "split", "released"),
    [
        ("nsvqa_3hop", "train", "2d61f4aaab9970c8"),
        ("nsvqa_3hop", "test_2hop_strict", "7619cf22bc52e2c8"),
        ("clip_small_no_red_cubes", "test_held_out", "b3cbe1b3879eef28"),
    ],
)
def test_a_released_split_keeps_its_name(config, split, released):
    assert define_splits(load_config(config).data)[split].fingerprint() == released


def grown(record, **values):
    """The record as a later version might define it."""
    fields = [("later", int, 0), ("extras", tuple, dataclasses.field(default_factory=tuple))]
    kind = type(record)
    later = dataclasses.make_dataclass(kind.__name__, fields, bases=(kind,), frozen=True)
    return later(**vars(record), **values)


def test_a_new_field_counts_only_away_from_its_default():
    split = define_splits(load_config("nsvqa_3hop").data)["train"]

    def with_rules(rules: Rules):
        return dataclasses.replace(split, rules=rules).fingerprint()

    assert grown(split).fingerprint() == with_rules(grown(split.rules)) == split.fingerprint()
    changed = {grown(split, later=1).fingerprint(), with_rules(grown(split.rules, extras=(1,)))}
    assert len(changed - {split.fingerprint()}) == 2


def test_released_images_keep_their_folder(tmp_path, monkeypatch):
    sampler, settings = grown(SceneSampler()), grown(RenderSettings(16, 8))
    monkeypatch.setattr("data_pipelines.image_store.render_scenes", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        next(rendered_scenes(sampler, 1, settings, tmp_path))
    assert [path.name for path in (tmp_path / "images").iterdir()] == ["16x8_898ff0762b63"]
