import csv
import json
import shutil
from html.parser import HTMLParser

import pytest
import scipy.stats

from jaxvqa.comparison import mistakes
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.operators.table import operators_of


def perfect(row):
    return row["answer"]


def total(row):
    return f"I count {len(row['objects'])} objects."


def in_split(name):
    return lambda row: row["split"] == name


def test_a_benchmark_is_scored_by_split_hops_and_type(command, bench, model):
    path = model("m.jsonl", lambda row: row["answer"] + (row["hops"] == 2))
    score = command("score", f"--benchmark={bench}", f"--predictions={path}")
    assert {k: v["accuracy"] for k, v in score["splits"].items()} == {
        "test_1hop": 1,
        "test_2hop": 0,
    }
    assert {k: v["correct"] for k, v in score["by_hops"].items()} == {"1": 60, "2": 0}
    assert {k: v["accuracy"] for k, v in score["by_type"].items()} == {"count": 0.5}


def test_files_without_splits_are_placed_by_their_names_or_refused(command, refusal, bench, model):
    def score(path, run=command):
        return run("score", f"--benchmark={bench}", f"--predictions={path}")

    ids = ["question_index"]
    one = model("logs/samples_b_test_2hop.jsonl", perfect, in_split("test_2hop"), ids)
    result = score(one)
    assert (result["accuracy"], result["count"]) == (1, 60)
    assert result["unanswered_splits"] == ["test_1hop"]
    model("logs/b_test_1hop_openended.json", perfect, in_split("test_1hop"), ids)
    assert (score(one.parent)["correct"], score(one.parent)["count"]) == (120, 120)
    shutil.copy(one, one.with_name("again_test_2hop.jsonl"))
    assert "are both for test_2hop" in score(one.parent, refusal)
    assert "--split" in score(shutil.copy(one, one.with_name("test_2hop_strict.jsonl")), refusal)


def test_a_benchmark_whose_questions_were_swapped_is_refused(refusal, bench, model, tmp_path):
    copy = shutil.copytree(bench, tmp_path / "copy")
    first, second = sorted((copy / "questions").iterdir())
    shutil.copy(first, second)
    path = model("m.jsonl", perfect)
    assert "manifest.json lists" in refusal("score", f"--benchmark={copy}", f"--predictions={path}")


def test_models_are_tabled_tested_and_diagnosed(command, bench, rows, model, tmp_path):
    files = [model("good.jsonl", perfect), model("total.jsonl", total)]
    files.append(model("half.jsonl", lambda row: 5, in_split("test_2hop")))
    result = command("compare", f"--benchmark={bench}", f"--output={tmp_path}/out", *files)
    hits = sum(row["answer"] == len(row["objects"]) for row in rows[:60])
    counted = result["models"]["total"]["splits"]["test_1hop"]
    assert counted["accuracy"] == hits / 60
    assert counted["explained_by"]["ignore_question"] == 1
    assert counted["explained_if_shuffled"]["ignore_question"] < 0.3
    assert counted["causes"] == {"ignore_question": pytest.approx(1, abs=0.01)}
    # An answer that never changes cannot be told from its own shuffle.
    constant = result["models"]["half"]["splits"]["test_2hop"]
    assert constant["explained_by"] == pytest.approx(constant["explained_if_shuffled"])
    assert list(result["models"]["half"]["splits"]) == ["test_2hop"]

    first, *others = result["pairs"]
    assert (first["models"], first["split"], len(others)) == (["good", "total"], "test_1hop", 3)
    assert first["p_uncorrected"] == pytest.approx(scipy.stats.binomtest(0, 60 - hits).pvalue)
    assert first["p_uncorrected"] < first["p"] <= 4 * first["p_uncorrected"]

    table = list(csv.reader((tmp_path / "out/accuracy.csv").read_text().splitlines()))
    assert [row[0] for row in table[1:]] == ["good", "total", "half", "Majority baseline"]
    assert (table[1][1], table[3][1]) == ("1.000 (0.940 to 1.000)", "")
    assert (tmp_path / "out/diagnosis.pdf").read_bytes().startswith(b"%PDF")
    assert sorted(map(str, (tmp_path / "out").iterdir())) == sorted(result["files"])


def test_a_checkpoint_stands_beside_files_and_says_what_it_saw(command, bench, model, tmp_path):
    files = [model(f"{folder}/answers.jsonl", total) for folder in ("a", "b")]
    result = command("compare", f"--benchmark={bench}", "--shipped", *files)
    assert list(result["models"]) == ["a/answers.jsonl", "b/answers.jsonl", "shipped parser"]
    ours = result["models"]["shipped parser"]
    assert (ours["accuracy"], ours["input"], result["pairs"][0]["p"]) == (1, "annotated scenes", 1)
    evaluated = command("evaluate", f"--benchmark={bench}", f"--predictions={tmp_path}/p.jsonl")
    assert evaluated["by_hops"] == ours["by_hops"]
    assert list(evaluated["splits"]) == ["test_1hop", "test_2hop"]


def test_names_and_replies_stay_text(command, bench, model, tmp_path):
    path = model("=$\\x$<b>_1.jsonl", lambda row: "<script>9</script>\ud83d" * (row["hops"] == 1))
    command("compare", f"--benchmark={bench}", f"--output={tmp_path}", path)
    assert "\n'=$" in (tmp_path / "accuracy.csv").read_text()
    tags, page = [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.feed(text := (tmp_path / "report.html").read_text())
    assert "script" not in dict(tags)
    assert "$&lt;b&gt;" in text
    filters = {found["id"] for tag, found in tags if tag == "input" and "id" in found}
    marks = {
        f"{name}{number}"
        for tag, found in tags
        for name in ("split", "kind")
        for number in found.get(f"data-{name}", "").split()
    }
    assert filters == marks > {"split0", "split1"}


def test_a_sample_of_mistakes_is_said_to_be_one(command, bench, model, tmp_path, monkeypatch):
    monkeypatch.setattr(mistakes, "MAX_DIAGNOSED", 7)
    path = model("m.jsonl", lambda row: row["answer"] + 1)
    command("compare", f"--benchmark={bench}", f"--output={tmp_path}", path)
    assert "7 of 60" in (tmp_path / "diagnosis.md").read_text()
    record = json.loads((tmp_path / "comparison.json").read_text())["models"]["m"]["splits"]
    assert record["test_1hop"]["explained_by"]["off_by_one"] == 1


def test_a_program_that_cannot_be_run_is_reported_and_not_diagnosed(
    command, bench, model, tmp_path, monkeypatch
):
    monkeypatch.delitem(operators_of(CLEVR), "count")
    path = model("m.jsonl", lambda row: row["answer"] + 1)
    result = command("compare", f"--benchmark={bench}", f"--output={tmp_path}", path)
    row = result["models"]["m"]["splits"]["test_1hop"]
    assert (row["unrunnable"], row["diagnosed"], row["causes"]) == (60, 0, {})
    assert "60 programs cannot be run" in (tmp_path / "diagnosis.md").read_text()


def test_no_input_is_overwritten(refusal, bench, model, tmp_path):
    path = model("accuracy.csv", perfect)
    assert "overwrite" in refusal("compare", f"--benchmark={bench}", f"--output={tmp_path}", path)
