import csv
import json
import shutil
import statistics
from pathlib import Path

import pytest
import scipy.stats

import jaxvqa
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
    assert all(row.items() <= ours["by_hops"][k].items() for k, row in evaluated["by_hops"].items())
    assert list(evaluated["splits"]) == ["test_1hop", "test_2hop"]


def test_names_and_replies_stay_text(command, bench, model, tmp_path):
    path = model("=$\\x$<b>_1.jsonl", lambda row: "<script>9</script>\ud83d" * (row["hops"] == 1))
    command("compare", f"--benchmark={bench}", f"--output={tmp_path}", path)
    assert "\n'=$" in (tmp_path / "accuracy.csv").read_text()
    page = (tmp_path / "report.html").read_text()
    assert "$&lt;b&gt;" in page
    assert "<script>9" not in page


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


def right_below(limits):
    """A reply that is right for the first so many questions of each split."""
    return lambda row: row["answer"] + (row["question_index"] >= limits[row["hops"] - 1])


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_files_of_one_name_are_seeds_with_one_row_one_test_and_a_gap(
    command, bench, model, tmp_path
):
    correct = [(30, 60), (36, 57), (18, 54)]
    for seed, limits in enumerate(correct):
        model(f"lr=1/{seed}.jsonl", right_below(limits))
    other = model("other.jsonl", perfect)
    words = [f"lr=0.1={tmp_path}/lr=1/[01].jsonl", other, f"lr=0.1={tmp_path}/lr=1/2.jsonl"]
    result = command("compare", f"--benchmark={bench}", f"--output={tmp_path}/out", *words)
    assert [pair["models"] for pair in result["pairs"]] == 2 * [["lr=0.1", "other"]]
    seeded = result["models"]["lr=0.1"]
    one_hop = seeded["splits"]["test_1hop"]
    assert one_hop["by_seed"] == [0.5, 0.6, 0.3]
    assert one_hop["spread"] == pytest.approx(statistics.stdev([0.5, 0.6, 0.3]))
    assert (
        one_hop["interval"][0]
        < scipy.stats.ttest_1samp(one_hop["by_seed"], 0).confidence_interval().low
    )
    assert (one_hop["wrong"], one_hop["diagnosed"]) == (30 + 24 + 42, 42)
    # The benchmark trains on two hops.
    assert list(seeded["gaps"]) == ["test_1hop"]
    gap = seeded["gaps"]["test_1hop"]
    assert gap["by_seed"] == pytest.approx([(two - one) / 60 for one, two in correct])
    assert gap["interval"][0] < gap["value"] == pytest.approx(29 / 60)
    row = table(tmp_path / "out/gaps.csv")[0]
    assert [row[key] for key in ("Seeds", "test_2hop", "test_1hop", "Gap")] == [
        *("3", "0.950 ± 0.050", "0.467 ± 0.153", "0.483 ± 0.126")
    ]
    reverse = jaxvqa.compare(bench, {"m": sorted(tmp_path.glob("lr=1/*"))}, reference="test_1hop")
    assert reverse["models"]["m"]["gaps"]["test_2hop"]["value"] == pytest.approx(-29 / 60)

    command(
        "compare", f"--benchmark={bench}", f"--output={tmp_path}/out", "--split=test_1hop", other
    )
    assert not list((tmp_path / "out").glob("gaps.*"))


def test_a_checkpoint_has_the_hop_counts_of_its_own_training_as_its_reference(bench, model):
    on_one_and_two_hops = Path(__file__).parents[1] / "released_parser.safetensors"
    models = jaxvqa.compare(bench, [model("m.jsonl", perfect), on_one_and_two_hops])["models"]
    assert [list(each["gaps"]) for each in models.values()] == [["test_1hop"], []]


def test_missing_predictions_are_not_silently_part_of_a_gap(bench, model):
    path = model("m.jsonl", perfect, lambda row: row["hops"] == 2 or row["question_index"] < 45)
    with pytest.warns(match="15 questions have no prediction"):
        gaps = jaxvqa.compare(bench, [path])["models"]["m"]["gaps"]
    assert gaps["test_1hop"]["value"] == 0.25


def test_seeds_with_different_questions_are_refused(refusal, bench, model):
    whole = model("whole.jsonl", perfect)

    def message(other):
        return refusal("compare", f"--benchmark={bench}", f"m={other}", f"m={whole}")

    short = model(
        "short.jsonl", perfect, lambda row: (row["hops"], row["question_index"]) != (2, 7)
    )
    assert f"{whole} has question 7 of test_2hop, and {short} does not" in message(short)
    half = model("half.jsonl", perfect, in_split("test_2hop"))
    assert f"{whole} has test_1hop, and {half} does not" in message(half)
    assert "named twice" in message(whole)
    assert "no such predictions" in message(whole.with_name("absent*.jsonl"))
    assert "if it is a seed" in refusal("compare", f"--benchmark={bench}", whole, f"whole={half}")
    assert "did you mean" in refusal(
        "compare", f"--benchmark={bench}", "--reference=test_hop", whole
    )


def test_any_answer_key_is_broken_down_by_its_own_splits_and_types(command, tmp_path):
    kinds = ["=count", "exist", "exist"]
    key = [
        {"qid": f"q{n}", "question": "How many?", "label": 3, "category": kinds[n % 3]}
        | {"split": "test_iid" if n < 12 else "test_held_out" if n < 18 else "train"}
        for n in range(24)
    ]
    replies = [{"qid": f"q{n}", "response": "Three." if n % 3 or n < 6 else "4"} for n in range(18)]
    for name, records in (("key", key), ("m", replies[::-1])):
        (tmp_path / f"{name}.json").write_text(json.dumps(records))
    words = [f"--questions={tmp_path}/key.json", f"--output={tmp_path}", tmp_path / "m.json"]
    found = command("compare", *words)["models"]["m"]
    assert (found["count"], found["unanswered_splits"]) == (18, ["train"])
    assert found["gaps"]["test_held_out"]["value"] == pytest.approx(10 / 12 - 4 / 6)
    rows = [(*list(row.values())[:3], row["m"][:5]) for row in table(tmp_path / "by_type.csv")]
    assert rows == [
        ("test_iid", "'=count", "4", "0.500"),
        ("test_iid", "exist", "8", "1.000"),
        ("test_held_out", "'=count", "2", "0.000"),
        ("test_held_out", "exist", "4", "1.000"),
    ]


def test_logs_that_hold_their_questions_need_no_answer_key(command, refusal, tmp_path):
    def log(name, replies, text="How many cubes"):
        rows = [f"{text} {n}?,2,{reply}" for n, reply in enumerate(replies)]
        (path := tmp_path / name).write_text("\n".join(["question,answer,prediction", *rows]))
        return path

    first, second = log("a.csv", [2, 2, 2, 1]), log("b.csv", [2, 1, 1, 1])
    result = command("compare", f"m={first}", f"m={second}")
    assert result["models"]["m"]["splits"]["all"]["by_seed"] == [0.75, 0.25]
    assert "other questions" in refusal("compare", first, log("c.csv", [2] * 4, "How many balls"))
    (key := tmp_path / "key.csv").write_text("question,answer\nHow many cubes?,2")
    assert "this is the questions file" in refusal("compare", f"--questions={key}", key)


def test_a_file_of_questions_is_diagnosed_and_answered_from_its_scenes(
    command, refusal, bench, model, tmp_path
):
    questions, scenes = (
        shutil.copy(bench / kind / f"CLEVR_test_2hop_{kind}.json", tmp_path)
        for kind in ("questions", "scenes")
    )
    words = [f"--questions={questions}", model("m.jsonl", total, in_split("test_2hop"))]
    blind = command("compare", *words)["models"]["m"]["splits"]["test_2hop"]
    assert (blind["diagnosed"], blind["unrunnable"]) == (0, 0)
    assert "needs --scenes or --images" in refusal("compare", *words, "--shipped")
    mine, ours = command("compare", *words, "--shipped", f"--scenes={scenes}")["models"].values()
    assert (list(mine["splits"]["test_2hop"]["causes"]), ours["accuracy"]) == (
        ["ignore_question"],
        1,
    )


@pytest.mark.parametrize("of", ["questions", "scenes"])
def test_results_break_down_by_what_is_held_out(command, tmp_path, of):
    flags = ["--splits=test", "--config.data.test_size=40", "--config.data.synonyms=False"]
    flags += [
        "--config.data.held_out=('red cube', 'blue sphere')",
        f"--config.data.held_out_of={of}",
    ]
    command("generate", "--config=nsvqa_1hop", f"--output={tmp_path}/b", "--no_images", *flags)
    folder, lines, red = jaxvqa.BenchmarkFolder(tmp_path / "b"), [], 0
    for example in (each for split in folder.splits for each in folder.examples(split)):
        things = [f"{item.color} {item.shape}" for item in example.scene.objects]
        is_red = "red cube" in (things if of == "scenes" else example.question.text)
        line = {"split": example.question.split, "question_index": example.question.question_index}
        lines.append(line | {"prediction": example.question.answer + is_red})
        red += is_red
    (tmp_path / "m.json").write_text(json.dumps(lines))
    found = command("compare", f"--benchmark={folder.root}", tmp_path / "m.json")["models"]["m"]
    patterns = found["splits"]["test_held_out"]["by_held_out"]
    assert (patterns["red cube"]["count"], patterns["red cube"]["accuracy"]) == (red, 0)
    assert patterns["blue sphere"]["correct"] == 40 - red
    assert found["splits"]["test_iid"]["by_held_out"] == {}
    assert found["gaps"]["test_held_out"]["value"] == pytest.approx(red / 40)
