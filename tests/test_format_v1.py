"""What format version 1 wrote must open in every later jaxvqa. Never remake tests/format_v1/."""

import json
import shutil
from pathlib import Path

import pytest

from jaxvqa.storage.weights import load_weights

TINY = f"--config={Path(__file__).parent / 'tiny.py'}"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format_v1", tmp_path / "v1")


def flags(old):
    return [f"--workdir={old / 'workdir'}", f"--data_dir={old / 'data'}"]


def test_the_workdir_and_its_shards_open_and_training_resumes(old, command):
    stored = json.loads((old / "workdir/results.json").read_text())
    shards = sorted(old.glob("data/splits/*/"))
    assert command("evaluate", *flags(old))["splits"] == stored["splits"]
    last = load_weights(old / "workdir").params
    shutil.rmtree(old / "workdir/checkpoints/60")
    assert command("train", TINY, *flags(old))["steps"] == stored["steps"]
    for name, array in load_weights(old / "workdir").params.items():
        assert array == pytest.approx(last[name], abs=2e-3)
    assert sorted(old.glob("data/splits/*/")) == shards


@pytest.mark.parametrize(
    ("files", "verb"),
    [
        ("workdir/config.json", ["train", TINY]),
        ("workdir/checkpoints/60/_CHECKPOINT_METADATA", ["evaluate"]),
        ("data/splits/*/jaxvqa.json", ["evaluate"]),
    ],
)
def test_a_newer_version_is_refused(old, refusal, files, verb):
    for path in old.glob(files):
        path.write_text(path.read_text().replace('"format": 1', '"format": 99'))
    assert "format version 99" in refusal(*verb, *flags(old))


def test_a_key_that_the_workdir_lacks_may_only_have_the_value_that_it_implies(old, refusal):
    message = refusal("train", TINY, *flags(old), "--config.model.tokenizer=original")
    assert 'model.tokenizer: "plain" in the workdir, "original" now' in message
