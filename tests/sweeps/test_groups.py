from jaxvqa.sweeps.groups import gather
from jaxvqa.sweeps.plots import PLOTS
from jaxvqa.sweeps.result_tables import TABLES


def record(config, accuracy, **more):
    about = {"model": "Net", "input": "annotated scenes", "trained_on": "1hop", "notes": []}
    return {
        "config": config,
        **about,
        "splits": {"test_1hop": {"answer_accuracy": accuracy}},
        **more,
    }


def test_runs_of_one_model_that_differ_are_never_shown_as_one():
    wide = {"overrides": {"model.width": 9}}
    groups = gather([record("a", 0.1), record("b", 0.2), record("b", 0.3, **wide)])
    expected = {"Net, a": 0.1, "Net, b": 0.2, "Net, b, model.width=9": 0.3}
    assert {row[0]: float(row[4]) for row in TABLES["table3"](groups).rows} == expected
    assert {row[0]: float(row[3]) for row in TABLES["headline"](groups).rows} == expected
    *lines, _ = PLOTS["hops"](groups).axes[0].lines
    assert {line.get_label(): line.get_ydata()[0] for line in lines} == expected


def test_a_headline_row_never_joins_runs_with_other_overrides():
    cubes = {"trained_on": "no_red_cubes", "splits": {"test_held_out": {"answer_accuracy": 0.9}}}
    groups = gather([record("a", 0.1), record("b", 0, **cubes, overrides={"steps": 1})])
    assert TABLES["headline"](groups).rows == [
        ["Net", "scenes", "1", "0.100", "", "", ""],
        ["Net, steps=1", "scenes", "1", "", "", "", "0.900"],
    ]


def test_no_accuracy_is_drawn_where_the_commonest_answer_nearly_always_wins():
    rates = {"test_1hop": 0.15, "test_50hop": 0.999}
    splits = {
        k: {"answer_accuracy": 1, "program_accuracy": 1, "majority_rate": v}
        for k, v in rates.items()
    }
    overridden = {"overrides": {"model.tokenizer": "original"}}
    answers, programs = PLOTS["hops"](gather([record("a", 1, splits=splits, **overridden)])).axes
    drawn = {line.get_label(): list(line.get_ydata()) for line in answers.lines}
    assert drawn == {"Net": [1], "Majority baseline": [0.15, 0.999]}
    assert list(programs.lines[0].get_ydata()) == [1, 1]
