import itertools

import pytest

from jaxvqa import Question, Scene, SceneObject, read_questions
from jaxvqa.evaluation.breakdown import question_type
from jaxvqa.evaluation.shortcuts import Mistake, diagnose, shortcut_answers
from jaxvqa.symbolic.programs import to_nodes

KINDS = 2 * ["red cube"] + ["red sphere"] + 4 * ["blue cube"] + 3 * ["green cylinder"]
SCENE = Scene(
    tuple(
        SceneObject("small", kind.split()[0], "metal", kind.split()[1], (place, place, 0))
        for place, kind in enumerate(KINDS)
    )
)


def shortcuts(program, answer):
    return shortcut_answers(Question("", 0, 0, to_nodes(program.split()), answer), SCENE)


def test_each_shortcut_gives_the_answer_worked_out_on_paper():
    red, cubes = "filter_color[red] subtraction_set", "filter_shape[cube] subtraction_set"
    assert shortcuts(f"scene {red} {cubes} count", 3) == {
        "ignore_question": {10},
        "first_hop_only": {7},
        "last_hop_only": {4},
        "drop_hop": {4, 7},
        "subtract_twice": {1},
        "count_removed": {7},
        "off_by_one": {2, 4},
    }
    assert shortcuts(f"scene filter_color[red] {cubes} count", 8)["drop_attribute"] == {4, 7}
    right = "scene filter_shape[sphere] unique relate[right] filter_color[red] exist"
    assert shortcuts(right, "no") == {"drop_attribute": {"yes"}, "drop_relation": {"yes"}}


def test_the_shuffled_share_is_the_mean_over_every_swap_that_stays_wrong():
    answers, truths, totals = [5, 5, 7, 3, 4], [3, 4, 5, 7, 2], [5, 7, 7, 9, 4]
    mistakes = [
        Mistake(answer, {"ignore_question": {total}}, truth, "number")
        for answer, truth, total in zip(answers, truths, totals, strict=True)
    ]
    swaps = list(itertools.product(*([a for a in answers if a != t] for t in truths)))
    hits = sum(a == total for swap in swaps for a, total in zip(swap, totals, strict=True))
    found = diagnose([*mistakes, *5 * [Mistake("no", {}, "yes", "yes/no")]])
    assert found["explained_by"]["ignore_question"] == 3 / 10
    assert found["explained_if_shuffled"]["ignore_question"] == pytest.approx(
        hits / len(swaps) / 10
    )


def test_clevrs_own_questions_fall_into_its_five_types(real_data):
    by_type = {}
    for question in read_questions(real_data / "questions/clevr_generated.json"):
        kind = "yes/no" if question.answer in ("yes", "no") else type(question.answer).__name__
        by_type.setdefault(question_type(question), set()).add(kind)
    assert by_type == {
        "count": {"int"},
        "query_attribute": {"str"},
        **{name: {"yes/no"} for name in ("exist", "compare_integer", "compare_attribute")},
    }
