import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "docs" / "evaluate-your-model.md"
FOUR_COMMANDS, GENERATE, OWN_MODEL, COMPARE = re.findall(
    r"```(?:sh|python)\n(.*?)```", PAGE.read_text(), re.S
)


def commands(block):
    """The arguments of each call that a shell would make."""
    script = f'jaxvqa() {{ printf "%s\\t" "$@"; echo; }}\n{block}'
    calls = subprocess.run(["sh", "-c", script], check=True, capture_output=True, text=True)
    return [line.split("\t")[:-1] for line in calls.stdout.splitlines()]


def test_four_commands_report_the_gap_of_three_seeds_of_two_models(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ["--splits=train", "--config.data.train_size=200", "--no_images", "--output=data"]
    command("generate", "--config=nsvqa_1hop", *flags)
    for kind in ("questions", "scenes"):
        shutil.copy(f"data/{kind}/CLEVR_train_{kind}.json", f"{kind}.json")
    assert FOUR_COMMANDS.count("jaxvqa ") == 4
    brief = [
        f"--config.supervised.{each}" for each in ("steps=20", "batch_size=8", "learning_rate=0.03")
    ]
    brief.append("--config.model.width=16")
    *_, result = (
        command(*words, *(brief if words[0] == "train" else []))
        for words in commands(FOUR_COMMANDS)
    )
    assert {name: model["seeds"] for name, model in result["models"].items()} == {
        "LSTM": 3,
        "Chart parser": 3,
    }
    alone = command("evaluate", "--workdir=runs/lstm_1", "--benchmark=bench")["splits"]
    iid, held_out = (alone[split]["answer_accuracy"] for split in ("test_iid", "test_held_out"))
    gap = result["models"]["LSTM"]["gaps"]["test_held_out"]
    assert gap["by_seed"][1] == pytest.approx(iid - held_out) != 0
    assert f"{gap['interval'][1]:.3f}" in Path("comparison/gaps.tex").read_text()
    assert Path("comparison/gaps.pdf").read_bytes().startswith(b"%PDF")


def test_your_own_model_is_compared_as_written(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command(*commands(GENERATE.replace("test_size=150", "test_size=4"))[0])
    exec(OWN_MODEL, {})
    mine = command(*commands(COMPARE)[0])["models"]["mine"]
    files = Path("bench/questions").iterdir()
    answers = [q["answer"] for file in files for q in json.loads(file.read_text())["questions"]]
    assert (mine["correct"], mine["count"], mine["unparsed"]) == (answers.count(3), 12, 0)
    assert list(mine["gaps"]) == ["test_1hop", "test_2hop"]
