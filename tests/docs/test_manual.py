import hashlib
import re
import shlex

import pytest

from jaxvqa import load_config, read_questions, read_scenes
from jaxvqa.sweeps.runs import plan
from results.update_docs import PAGES, ROOT, refreshed


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_follow_the_records_and_links_lead_somewhere(page):
    text = page.read_text()
    assert refreshed(text) == text, "run python -m results.update_docs"
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}


@pytest.fixture
def run(command):
    """Runs each command of a block."""
    return lambda block: [
        command(*shlex.split(line)[1:]) for line in block.replace("\\\n", "").splitlines()
    ]


@pytest.mark.slow
def test_your_own_world(run, refusal, tmp_path, monkeypatch):
    page = "docs/your-own-world.md"
    monkeypatch.chdir(tmp_path)
    world, scene = blocks(page, "json")
    (tmp_path / "farm.json").write_text(world)
    (tmp_path / "farm.py").write_text(blocks(page, "python")[0])
    fewer = " ".join(f"--config.data.{name}_size=200" for name in ("train", "val", "test"))
    commands = (block.replace("--config=", f"{fewer} --config=") for block in blocks(page, "sh"))
    (trained, _, evaluated, compared, asked), (_, audited) = map(run, commands)
    assert trained["splits"]["test_3hop"]["program_accuracy"] == 1
    assert evaluated["splits"]["test_3hop"]["answer_accuracy"] == 1
    assert compared["models"]["answers"]["accuracy"] == 1
    kept = [name for name in asked["objects"] if not re.search("cow|goat|hen|large.*bale", name)]
    assert 0 < asked["answer"] == len(kept) < len(asked["objects"])
    assert (audited["agree"], "times" in audited["majority_of_type"]) == (200, True)
    assert "--world=FILE" in refusal("compare", "--benchmark=products", "answers.jsonl")
    (tmp_path / "yard.json").write_text(scene)
    assert read_scenes("yard.json", "farm.json")[0].names == ("large brown cow", "white hen")


@pytest.mark.slow
def test_define_your_split(run, tmp_path, monkeypatch):
    def questions(folder, split):
        return read_questions(f"{folder}/questions/CLEVR_{split}_questions.json")

    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_split.py").write_text(blocks("docs/splits.md", "python")[0])
    (tmp_path / "beside.json").write_text(blocks("docs/splits.md", "json")[0])
    (trained, _, audited), _ = map(run, blocks("docs/splits.md", "sh")[:2])
    assert trained["splits"]["test_held_out"]["program_accuracy"] == 1.0
    assert (audited["leaks"]["held_out_in_training"], audited["leaks"]["held_out_in_other"]) == (
        0,
        100,
    )
    held_out = {
        "mine": r"(metal|metallic|shiny) (\w+ )?(sphere|ball)s|cyan.*emove|emove.*emove.*cyan",
        "beside": r"behind the (\w+ )?(cube|block)",
    }
    for folder, words in held_out.items():
        assert not any(re.search(words, each.text) for each in questions(folder, "train"))
        assert all(re.search(words, each.text) for each in questions(folder, "test_held_out"))


def test_the_python_example_runs():
    names = {}
    exec(blocks("docs/commands.md", "python")[0], names)
    assert names["program"] == ("scene", "filter_shape[cube]", "subtraction_set", "count")


@pytest.mark.filterwarnings("ignore:the parser has never seen")
def test_the_question_that_cannot_be_parsed_is_read_as_the_manual_says():
    from jaxvqa import Parser

    question = re.search(r"^> (.*)", (ROOT / "docs/parsers.md").read_text(), re.MULTILINE)[1]
    (program,) = Parser.load(ROOT / "tests/released_parser.safetensors").parse([question])
    assert program[1:4] == ("filter_shape[cube]", "subtraction_set", "filter_color[red]")


def test_the_worked_example_gives_what_it_says():
    exec(blocks("docs/architecture.md", "python")[0], {})


@pytest.mark.slow
def test_your_own_baseline_trains_and_the_sweep_finds_the_example(command, tmp_path):
    baseline, sweep, _ = blocks("docs/your-own-model.md", "python")
    (tmp_path / "film.py").write_text(baseline)
    small = [f"--config.data.{split}_size=64" for split in ("train", "val", "test")]
    small += ["--config.data.image_size=24,16", "--config.train.epochs=2"]
    trained = command("train", f"--config={tmp_path}/film.py:2hop", f"--workdir={tmp_path}", *small)
    assert (trained["model"], trained["trained_on"]) == ("Film", "2hop")
    (tmp_path / "sweep.py").write_text(sweep)
    assert len(plan(load_config(tmp_path / "sweep.py"), tmp_path, ROOT / "docs/examples")) == 6


def test_the_pytorch_example_runs():
    pytest.importorskip("torch")
    names = {}
    exec(blocks("docs/your-own-model.md", "python")[2], names)
    assert len(names["texts"]) == 32


@pytest.mark.parametrize(
    ("record", "weights"),
    [("everyday", "parser"), ("scene_encoder", "scene_encoder"), ("gqa", "photograph_parser")],
)
def test_the_published_figures_are_of_the_shipped_weights(record, weights):
    digest = hashlib.sha256((ROOT / f"jaxvqa/pretrained/{weights}.safetensors").read_bytes())
    assert digest.hexdigest() in (ROOT / f"results/{record}.json").read_text()


def test_the_calibration_is_of_the_shipped_parser():
    digest = hashlib.sha256((ROOT / "jaxvqa/pretrained/parser.safetensors").read_bytes())
    assert digest.hexdigest() in (ROOT / "jaxvqa/pretrained/calibration.json").read_text()


@pytest.mark.slow
def test_the_readme_evaluates_and_asks_as_pasted(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    lines = "".join(blocks("README.md", "sh")[1:]).replace("\\\n", "").replace("size=50", "size=2")
    *_, compared, asked = (command(*shlex.split(line)[2:]) for line in lines.splitlines())
    assert compared["models"]["answers"]["accuracy"] == 1
    assert (asked["answer"], asked["doubtful"]) == ("brown", False)
