import json
import shutil

import pytest

from jaxvqa import InputError
from jaxvqa.config import load_config, shipped_configs
from jaxvqa.configs.base import runs, sweep
from jaxvqa.sweeps.runs import plan

SWEEP = """
from jaxvqa.configs.base import runs, sweep

def get_config():
    sizes = {f"data.{split}_size": 64 for split in ("train", "val", "test")}
    hops = {"data.test_hops": (2,), "data.strict_test_hops": (), "reinforce.steps": 0}
    return sweep([runs("recursive_1hop", 2, sizes | hops)], ["table3", "hops", "heat_map"])
"""


def test_the_tasks_of_an_array_divide_a_sweep_and_skip_what_is_finished(command, tmp_path):
    (tmp_path / "sweep.py").write_text(SWEEP)
    flags = ["reproduce", f"--config={tmp_path / 'sweep.py'}", f"--workdir={tmp_path}"]
    assert command(*flags, "--task_count=2", "--task_index=1")["finished"] == 1
    (finished,) = tmp_path.glob("runs/*/seed1/results.json")
    written = finished.stat().st_mtime_ns
    assert command(*flags)["finished"] == 2
    assert finished.stat().st_mtime_ns == written
    records = list(map(json.loads, (tmp_path / "runs.jsonl").read_text().splitlines()))
    assert [(r["config"], r["seed"]) for r in records] == [("recursive_1hop", s) for s in (0, 1)]
    assert "| Role tagger | scenes | 1hop | 2 |" in (tmp_path / "table3.md").read_text()
    assert {path.suffix for path in tmp_path.glob("table3.*")} == {".md", ".csv", ".tex"}
    assert (tmp_path / "heat_map.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", [n for n in shipped_configs() if n.startswith(("sweep", "study"))])
@pytest.mark.slow
def test_every_shipped_sweep_names_real_configs_and_keys(name, tmp_path):
    config = load_config(name)
    assert len(plan(config, tmp_path)) == sum(entry["seeds"] for entry in config.runs)


def test_an_array_with_gaps_redoes_whatever_is_unfinished(command, tmp_path, monkeypatch):
    (tmp_path / "sweep.py").write_text(SWEEP.replace('"table3", "hops", "heat_map"', ""))
    for name, value in {"ID": 7, "MIN": 3, "MAX": 7, "COUNT": 2}.items():
        monkeypatch.setenv(f"SLURM_ARRAY_TASK_{name}", str(value))
    flags = [f"--config={tmp_path / 'sweep.py'}", f"--workdir={tmp_path}"]
    assert command("reproduce", *flags)["finished"] == 2


def test_two_configs_of_one_name_cannot_share_a_folder(tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        shutil.copy(shipped_configs()["nsvqa_1hop"], tmp_path / folder / "mine.py")
    both = sweep([runs("a/mine.py", 1), runs("b/mine.py", 1)], [])
    with pytest.raises(InputError, match="share the folder mine"):
        plan(both, tmp_path, tmp_path)


def test_only_picks_the_runs_of_some_configs(tmp_path):
    chosen = plan(load_config("sweep_two_cores", {"only": "chart:1hop"}), tmp_path)
    assert [(run.config.name, run.config.seed) for run in chosen] == [
        ("chart:1hop", s) for s in range(5)
    ]
    with pytest.raises(InputError, match="no config of the sweep"):
        plan(load_config("sweep_two_cores", {"only": "typo"}), tmp_path)


@pytest.mark.slow
def test_a_narrower_call_loses_no_run_and_changed_templates_are_refused(command, refusal, tmp_path):
    def templates(text):
        nodes = [{"type": "scene"}, {"type": "filter_count", "inputs": [0], "side_inputs": ["<C>"]}]
        record = {"text": text, "nodes": nodes, "params": [{"name": "<C>", "type": "Color"}]}
        (tmp_path / "t.json").write_text(json.dumps(record))

    long_name = {"data.templates": str(tmp_path / "t.json"), "data.in_memory": True}
    long_name |= {"supervised.steps": 1, "data.attributes": ("color",) * 40}
    (tmp_path / "sweep.py").write_text(SWEEP.replace("sizes | hops", f"sizes | hops | {long_name}"))
    flags = ["reproduce", f"--config={tmp_path / 'sweep.py'}", f"--workdir={tmp_path}"]
    templates("How many are <C>?")
    command(*flags, "--config.max_seeds=1")
    templates("How many <C> are?")
    assert "sha256_of.templates" in refusal(*flags)
    templates("How many are <C>?")
    command(*flags)
    assert command(*flags, "--config.max_seeds=1")["finished"] == 1
    assert "at least 1" in refusal(*flags, "--config.max_seeds=0")
    assert (tmp_path / "runs.jsonl").read_text().count("\n") == 2
