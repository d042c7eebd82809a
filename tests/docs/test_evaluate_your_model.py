import json
import re
import shlex
from pathlib import Path

import pytest

from jaxvqa import cli

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "docs" / "evaluate-your-model.md"
THREE_COMMANDS, OWN_MODEL, SCORE_AND_AUDIT = re.findall(
    r"```(?:sh|python)\n(.*?)```", PAGE.read_text(), re.S
)


def run(lines, size):
    for line in lines:
        program, *arguments = shlex.split(line.replace("test_size=150", f"test_size={size}"))
        assert (program, cli.main(arguments)) == ("jaxvqa", 0)


def commands(block):
    return block.replace("\\\n", "").splitlines()


def test_three_commands_compare_and_diagnose_a_real_model(smolvlm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(commands(THREE_COMMANDS)) == 3
    run(commands(THREE_COMMANDS), size=1)
    replies = list(map(json.loads, Path("SmolVLM-256M-Instruct.jsonl").read_text().splitlines()))
    assert {line["model"] for line in replies} == {smolvlm}
    assert re.fullmatch("[0-9a-f]{40}", replies[0]["revision"])
    hub, ours = json.loads(Path("comparison/comparison.json").read_text())["models"].values()
    assert (hub["count"], hub["unparsed"], ours["accuracy"], ours["input"]) == (3, 0, 1, "pixels")
    assert sum(split["diagnosed"] for split in hub["splits"].values()) == 3 - hub["correct"]


def test_your_own_model_is_scored_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run(commands(THREE_COMMANDS)[:1], size=20)
    exec(OWN_MODEL, {})
    run(commands(SCORE_AND_AUDIT), size=20)
    questions = json.loads(Path("bench/questions/CLEVR_test_3hop_questions.json").read_text())
    threes = sum(question["answer"] == 3 for question in questions["questions"])
    output = " ".join(capsys.readouterr().out.split())
    assert f"test_3hop 20 {threes} {threes / 20:.1%}" in output
    assert "unparsed: 0" in output
    assert "20 agree, 0 disagree, 0 invalid" in output
