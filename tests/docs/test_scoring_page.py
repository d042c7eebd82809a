import re
from pathlib import Path

from jaxvqa import score_files

PAGE = (Path(__file__).parents[2] / "docs" / "scoring.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)


def test_the_reward_example_runs():
    (example,) = blocks("python")
    exec(example, {})


def test_each_form_of_log_is_read_alike(tmp_path):
    for line in blocks("json")[0].splitlines():
        (path := tmp_path / "log.jsonl").write_text(line)
        (verdict,) = score_files(path, path).verdicts
        assert (verdict.question.text, verdict.status) == ("How many cubes are there?", "correct")
