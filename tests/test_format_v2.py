"""Version 2 of checkpoints names the optimiser's arrays. Never remake tests/format_v2/."""

import shutil
from pathlib import Path

import optax
import pytest

from jaxvqa.storage import checkpoints
from jaxvqa.storage.weights import load_weights

TINY = f"--config={Path(__file__).parent / 'tiny.py'}"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format_v2" / "workdir", tmp_path / "v2")


def test_training_resumes_from_named_optimiser_state(old, command):
    last = load_weights(old).params
    shutil.rmtree(old / "checkpoints/60")
    assert "0:mu:output.kernel" in checkpoints.latest(old).load("optimizer")
    command("train", TINY, f"--workdir={old}")
    for name, array in load_weights(old).params.items():
        assert array == pytest.approx(last[name], abs=2e-3)


def test_another_optimisers_state_is_refused(old, refusal, monkeypatch):
    shutil.rmtree(old / "checkpoints/60")
    monkeypatch.setattr("optax.adam", lambda rate: optax.sgd(rate, 0.9))
    assert "another optimiser's state" in refusal("train", TINY, f"--workdir={old}")


def test_a_run_without_results_is_unfinished_if_it_could_go_on(old, command):
    assert "unfinished" not in command("evaluate", f"--workdir={old}")
    shutil.rmtree(old / "checkpoints/60")
    (old / "results.json").unlink()
    assert command("evaluate", f"--workdir={old}")["unfinished"]
