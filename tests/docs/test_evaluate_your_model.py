import json
import re
import shlex
from pathlib import Path

from jaxvqa import cli

PAGE = Path(__file__).parents[2] / "docs" / "evaluate-your-model.md"


def test_the_walk_through_runs_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAXVQA_CACHE", str(tmp_path / "cache"))
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", PAGE.read_text(), re.S):
        if language == "python":
            exec(code, {})
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line)
            assert (program, cli.main(arguments)) == ("jaxvqa", 0)

    questions = json.loads(Path("bench/questions/CLEVR_test_3hop_questions.json").read_text())
    threes = sum(question["answer"] == 3 for question in questions["questions"])
    output = " ".join(capsys.readouterr().out.split())
    assert f"all 20 {threes} {threes / 20:.1%}" in output
    assert "unparsed: 0" in output
    assert "20 agree, 0 disagree, 0 invalid" in output
