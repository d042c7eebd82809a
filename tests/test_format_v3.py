"""Version 3 says if a run has finished, and holds a probe. Never remake tests/format_v3/."""

import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format_v3", tmp_path / "v3")


def test_the_stored_probe_admits_its_network_and_no_other(old, command, refusal):
    flags = ["evaluate", f"--workdir={old}/workdir", f"--code={old}/own.py"]
    assert (
        command(*flags)["splits"]
        == json.loads((old / "workdir/results.json").read_text())["splits"]
    )
    (old / "own.py").write_text((old / "own.py").read_text().replace("nnx.relu", "nnx.tanh"))
    assert "has changed" in refusal(*flags)


def test_an_unfinished_run_is_known_and_resumes(old, command):
    shutil.rmtree(old / "workdir/checkpoints/40")
    assert command("evaluate", f"--workdir={old}/workdir", f"--code={old}/own.py")["unfinished"]
    trained = command("train", f"--config={old}/own.py", f"--workdir={old}/workdir")
    assert trained["steps"] == {"supervised": 40}


def test_a_parser_and_a_benchmark_of_another_world_need_no_flag(old, command):
    flags = [f"--workdir={old}/world/parser.safetensors", f"--benchmark={old}/world/benchmark"]
    assert command("evaluate", *flags)["splits"]["test_3hop"]["program_accuracy"] == 1
