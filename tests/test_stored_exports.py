"""Benchmarks that c99c5bb (v1) and fc887ca (v2) exported. Never remake tests/exports/."""

import json
import runpy
import sys
from pathlib import Path

import pytest

import jaxvqa

pytestmark = pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("exports/v*")))


def test_the_lmms_task_runs_beside_an_installed_jaxvqa(folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    task = runpy.run_path(folder / "lmms_eval/task.py")
    doc = json.loads((folder / "lmms_eval/test_1hop.jsonl").read_text().splitlines()[0])
    replies = [f"That leaves {doc['answer']}.", "99", "Who knows?"]
    found = [list(task["process_results"](doc, [reply]).values()) for reply in replies]
    assert found == [[1, 0], [0, 0], [0, 1]]


def test_the_benchmark_opens_and_scores(folder, tmp_path):
    examples = list(jaxvqa.BenchmarkFolder(folder).examples("test_1hop", images=True))
    (tmp_path / "p.json").write_text(json.dumps([e.question.answer for e in examples]))
    assert jaxvqa.score_files(folder, tmp_path / "p.json").accuracy.correct == 2
