import json

import pytest
import scipy.stats

from jaxvqa.errors import InputError
from jaxvqa.evaluation.intervals import Accuracy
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


@pytest.mark.parametrize(("correct", "count"), [(0, 1), (0, 20), (7, 20), (20, 20), (999, 1000)])
def test_intervals_match_scipy(correct, count):
    expected = scipy.stats.binomtest(correct, count).proportion_ci(method="wilson")
    assert Accuracy(correct, count).interval == pytest.approx(tuple(expected))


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


def test_hops_are_read_from_the_wording_where_the_file_has_none(run):
    texts = {
        "Add 2 red cubes. How many cubes exist?": 1,
        "SUBTRACT  all balls. subtract all cubes. How many objects are left?": 2,
        "How many are left after removing all balls and all cubes and all red things?": 3,
        "How many cubes must be subtracted to get 1 cubes?": 1,
        "How many cubes are left of the ball?": None,
    }
    questions = [{"question": text, "answer": 1, "program": "scene oops"} for text in texts]
    assert [v.question.hops for v in run("1", questions).verdicts] == list(texts.values())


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


def test_answers_from_outside_clevr_are_compared_as_text(run):
    questions = [{"question": "What is it?", "answer": word} for word in ("Hot dog", "cat")]
    assert [v.status for v in run("hot dog.\ndog", questions).verdicts] == ["correct", "wrong"]


@pytest.mark.parametrize(
    ("questions", "cause"),
    [([{"question": "How many?"}], "record 0: it has no 'answer'"), (QUESTIONS * 2, "used twice")],
)
def test_questions_that_cannot_be_scored(run, questions, cause):
    with pytest.raises(InputError, match=f"questions.json: .*{cause}"):
        run("3", questions)
