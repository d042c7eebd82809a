import json

import pytest
import scipy.stats

from jaxvqa.errors import InputError
from jaxvqa.scoring.scorer import score_files

QUESTIONS = [
    {"question_index": 10, "question": "How many cubes are left?", "answer": "3", "hops": 1},
    {"question_index": 11, "question": "How many balls are left?", "answer": 0, "hops": 10},
    {"question_index": 12, "question": "How many things are left?", "answer": 5, "hops": 2},
    {"question_index": 13, "question": "Is there a cube?", "answer": True},
    {"question_index": 14, "question": "What shape is it?", "answer": "sphere"},
]


@pytest.fixture
def run(tmp_path):
    def run(predictions, questions=QUESTIONS):
        (tmp_path / "questions.json").write_text(json.dumps({"questions": questions}))
        text = predictions if isinstance(predictions, str) else json.dumps(predictions)
        (tmp_path / "predictions").write_text(text)
        return score_files(tmp_path / "questions.json", tmp_path / "predictions")

    return run


def test_every_id_is_accounted_for(run):
    replies = [(14, "a ball"), (10, 3), (10, 4), (11, None), (13, "no"), (99, 1), ("total", 2)]
    score = run([{"question_index": index, "answer": reply} for index, reply in replies])
    report = score.to_json()
    assert (report["accuracy"], report["count"], report["unparsed"]) == (2 / 5, 5, 1)
    assert report["majority"] == 1 / 5
    assert report["unparsed_ids"] == [11]
    assert report["missing_ids"] == [12]
    assert report["duplicate_ids"] == [10]
    assert report["unknown_ids"] == [99, "total"]
    by_hops = [(hops, row["correct"], row["count"]) for hops, row in report["by_hops"].items()]
    assert by_hops == [("1", 1, 1), ("2", 0, 1), ("10", 0, 1), ("none", 1, 2)]


def test_hops_are_never_guessed_from_the_wording(run):
    text = "Take away all cubes. Subtract 2 balls. How many are left?"
    assert list(run("1", [{"question": text, "answer": 1}]).to_json()["by_hops"]) == ["none"]


def test_doc_ids_are_positions(run):
    report = run([{"doc_id": n, "filtered_resps": "5"} for n in (2, 10)]).to_json()
    assert (report["correct"], report["unknown_ids"]) == (1, ["doc_id 10"])


def test_answers_without_ids_follow_the_questions(run):
    assert run("three\nnone\n5.0\nYes\nball\n").accuracy.value == 1
    assert run("three\n\nnone\n\n5.0\n\nYes\n\nball\n").accuracy.value == 1
    assert run("three\n\n5").problems["missing"] == [13, 14]
    with pytest.raises(InputError, match="6 answers without ids for 5 questions"):
        run("Let me see.\n3\n0\n5\nyes\nball\n")


def test_predictions_for_another_split_are_noticed(run):
    predictions = [
        {"id": 10, "prompt": "how many cubes  are left? Be brief.", "text": "3"},
        {"id": 11, "prompt": "How many cylinders are left?", "text": "0"},
    ]
    assert run(predictions).mismatched_ids == (11,)


def test_predictions_that_quote_other_questions_or_truths_are_refused(run):
    for quoted in ({"question": "How many cylinders are left?"}, {"ground_truth": 9}):
        with pytest.raises(InputError, match="3 of 3 predictions quote another"):
            run([{"id": index, "prediction": 3} | quoted for index in (10, 11, 12)])


OPEN = [
    ("What is left of the jet?", "school bus", "The one on the left is a school bus.", "correct"),
    ("What is left of the jet?", "bus", "It is a school bus.", "wrong"),
    ("What is by the bus?", "truck", "The thing by the bus is an orange truck.", "correct"),
    ("What is by the bus?", "truck", "It is a bus, and not a truck.", "wrong"),
    ("What is by the bus?", "truck", "A truck or a school bus.", "unparsed"),
    ("What is by the bus?", "truck", "Tractor.", "wrong"),
    ("What color is the truck?", "orange", "It is an orange truck.", "correct"),
    ("What color is the truck?", "red", "It is orange, next to a red bus.", "wrong"),
    ("Is it a truck or a bus?", "bus", "That looks like a bus.", "correct"),
    ("What is it?", "Hot dog", "hot dog.", "correct"),
]


def test_the_possible_answers_come_from_the_key(run):
    questions = [{"question": text, "answer": truth} for text, truth, _, _ in OPEN]
    verdicts = run([reply for _, _, reply, _ in OPEN], questions).verdicts
    assert [verdict.status for verdict in verdicts] == [status for *_, status in OPEN]


@pytest.mark.parametrize("name", ["super_clevr/questions", "super_clevr/part_questions"])
@pytest.mark.parametrize("form", ["{}", "It is {}.", "I looked closely. The answer is: **{}**"])
def test_a_perfect_model_is_perfect_on_super_clevr(real_data, tmp_path, name, form):
    asked = json.loads((real_data / f"{name}.json").read_text())["questions"]
    (tmp_path / "p.json").write_text(json.dumps([form.format(q["answer"]) for q in asked]))
    assert score_files(real_data / f"{name}.json", tmp_path / "p.json").accuracy.value == 1


@pytest.mark.parametrize(
    "truth", ["<answer> 3 </answer>", "3.00E+00", r"\boxed{3}", "Answer: three", "There are 3."]
)
def test_truths_are_read_as_replies_are(run, truth):
    assert run("3", [{"question": "How many cubes?", "answer": truth}]).accuracy.value == 1


@pytest.mark.parametrize("truth", ["NaN", "#N/A", "#VALUE!", "<NA>", " "])
def test_a_spreadsheets_missing_value_is_no_truth(run, truth):
    with pytest.raises(InputError, match="it has no 'answer'"):
        run("3", [{"question": "How many cubes?", "answer": truth}])


@pytest.mark.parametrize("column", ["image_index", "imageId", "image", None])
def test_intervals_go_by_scene_where_the_key_names_one(run, column):
    questions = [{"question": "How many?", "answer": 1, column or "x": n // 5} for n in range(50)]
    report = run([int(n < 40) for n in range(50)], questions).to_json()
    expected = scipy.stats.binomtest(*((8, 10) if column else (40, 50)))
    assert report["interval"] == pytest.approx(expected.proportion_ci(method="wilson"))


@pytest.mark.parametrize(
    ("questions", "cause"),
    [([{"question": "How many?"}], "record 0: it has no 'answer'"), (QUESTIONS * 2, "used twice")],
)
def test_questions_that_cannot_be_scored(run, questions, cause):
    with pytest.raises(InputError, match=f"questions.json: .*{cause}"):
        run("3", questions)
