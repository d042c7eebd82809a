import pytest

from jaxvqa import Example, Prediction, Question, measure
from jaxvqa.symbolic.programs import to_nodes


def removal(*hops):
    return ("scene", *(t for hop in hops for t in (*hop.split(), "subtraction_set")), "count")


RED, CUBES = "filter_color[red]", "filter_shape[cube]"


def test_each_metric_on_a_worked_example():
    truth = to_nodes(removal(RED, CUBES))
    examples = [Example(Question("", 0, 0, truth, answer)) for answer in (3, 3, 3, 3, 1, 2)]
    predictions = [
        Prediction(3, removal(RED, CUBES)),
        Prediction(3, removal(CUBES, RED)),  # another program, but the same on every scene
        Prediction(3, removal(RED, CUBES, f"{RED} {CUBES}")),  # so is this
        Prediction(3, removal(RED, f"filter_size[small] {CUBES}")),  # lucky
        Prediction(0, removal(RED)),
        Prediction(None, ("count",), "count lacks an input"),
    ]
    assert measure(examples, predictions) == {
        "count": 6,
        "with_answers": 6,
        "answer_accuracy": 4 / 6,
        "program_accuracy": 1 / 6,
        "failed_programs": 1 / 6,
        "right_from_wrong_program": 1 / 4,
        "majority_rate": 4 / 6,
    }


def test_a_question_without_an_answer_is_neither_right_nor_wrong():
    metrics = measure([Example(Question("", 0))], [Prediction(None, ("count",), "failed")])
    assert (metrics["count"], metrics["answer_accuracy"], metrics["program_accuracy"]) == (
        1,
        None,
        None,
    )


def test_accuracy_against_coverage_does_not_depend_on_the_order_of_ties():
    judged = [(0.9, 1), (0.5, 1), (0.5, 0), (0.1, 0)]
    for rows in (judged, judged[::-1]):
        examples = [Example(Question("?", 0, answer=1))] * 4
        predictions = [
            Prediction(answer, confidence=level, doubts=("low",) if level < 0.2 else ())
            for level, answer in rows
        ]
        metrics = measure(examples, predictions)
        assert (metrics["undoubted"], metrics["undoubted_accuracy"]) == (0.75, 2 / 3)
        curve = {"0.25": 1, "0.5": 0.75, "0.75": 2 / 3, "0.9": 0.5, "1": 0.5}
        assert metrics["accuracy_by_coverage"] == pytest.approx(curve)
        assert metrics["calibration_error"] == pytest.approx((0.1 + 0 + 0.1) / 4)
