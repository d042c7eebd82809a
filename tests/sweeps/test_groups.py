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
    lines = PLOTS["hops"](groups).axes[0].lines
    assert {line.get_label(): line.get_ydata()[0] for line in lines} == expected
