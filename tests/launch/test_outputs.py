"""No output replaces an input, and a write that fails leaves what was there."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
QUESTIONS = "bench/questions/CLEVR_test_1hop_questions.json"
SCENES = "bench/scenes/CLEVR_test_1hop_scenes.json"


@pytest.fixture(scope="module")
def original(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    flags = ["--splits=test_1hop", "--config.data.test_size=20", "--no_images"]
    command("generate", "--config=nsvqa_1hop", f"--output={folder}/bench", *flags)
    shutil.copytree(TESTS / "format_v2/workdir", folder / "w")
    shutil.copy(TESTS / "tiny.py", folder)
    for name in ("p.txt", "logs/test_1hop.txt", "pics/a.png", "t.json", "config.txt"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("3\n" * 20)
    (folder / "link").symlink_to("p.txt")
    return folder


@pytest.fixture
def home(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "home", symlinks=True))
    return Path()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def jaxvqa_with_room_for(size, words):
    script = "import resource, sys; from jaxvqa.cli import main\n"
    script += f"resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size})); sys.exit(main())"
    command = [sys.executable, "-B", "-c", script, *words.split()]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "words",
    [
        "train --config=tiny.py --export=tiny.py",
        "train --config=tiny.py --workdir=new --export=new/config.json",
        "train --config=tiny.py --config.data.templates=t.json --export=t.json",
        f"score --benchmark=bench --predictions=p.txt --details={QUESTIONS}",
        f"score --questions={QUESTIONS} --predictions=p.txt --details=bench/manifest.json",
        "score --benchmark=bench --predictions=p.txt --details=link",
        "score --benchmark=bench --predictions=logs --details=logs/test_1hop.txt",
        f"evaluate --benchmark=bench --predictions={SCENES}",
        "evaluate --workdir=w --report=w/results.json",
        "evaluate --workdir=w --predictions=w/checkpoints/60/_CHECKPOINT_METADATA",
        f"evaluate --questions={QUESTIONS} --images=pics --report=pics/a.png",
        "ask --image=pics/a.png --picture=pics/../pics/a.png Why?",
        "perceive --images=pics --output=pics/a.png",
    ],
)
def test_an_input_is_never_overwritten(home, refusal, words):
    before = contents(home)
    assert "would overwrite" in refusal(*words.split())
    assert contents(home) == before


def test_an_output_may_lie_in_a_benchmark_and_be_written_again(home, command):
    for _ in range(2):
        command("score", "--benchmark=bench", "--predictions=p.txt", "--details=bench/mine.jsonl")


@pytest.mark.slow
def test_a_failed_comparison_leaves_the_old_one_whole(home, command):
    command("compare", "--benchmark=bench", "--output=out", "p.txt")
    before = contents(home / "out")
    done = jaxvqa_with_room_for(8192, "compare --benchmark=bench --output=out logs")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "cannot write out/accuracy.png" in done.stderr
    assert contents(home / "out") == before


@pytest.mark.slow
def test_training_without_room_ends_in_one_message(home):
    words = "train --config=tiny.py --config.data.in_memory=True --config.model.width=32"
    done = jaxvqa_with_room_for(20_000, words)
    assert done.returncode == 2
    assert (done.stderr.count("error: "), done.stderr.count("Traceback")) == (1, 0)
