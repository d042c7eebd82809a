import csv

from jaxvqa.evaluation.tables import Table
from jaxvqa.sweeps.groups import gather
from jaxvqa.sweeps.result_tables import TABLES


def test_table3_has_mean_spread_and_seeds_beside_the_paper():
    def record(seed, scenes, pixels):
        return {
            "config": "nsvqa_3hop",
            "seed": seed,
            **{"model": "nsvqa", "trained_on": "3hop", "notes": []},
            "input": "annotated scenes",
            "splits": {"test_2hop": {"answer_accuracy": scenes}},
            "splits_from_pixels": {"test_2hop": {"answer_accuracy": pixels}},
        }

    table = TABLES["table3"](
        gather([record(0, 0.5, 0.4), record(1, 0.7, 0.4), record(2, 0.9, 0.4)])
    )
    assert table.rows == [
        ["NS-VQA", "scenes", "3hop", "3", "", "0.20", "0.700 ± 0.200", "0.82", "", "1.00"],
        ["NS-VQA", "pixels", "3hop", "3", "", "0.20", "0.400 ± 0.000", "0.82", "", "1.00"],
    ]


def test_text_stays_text_in_every_format():
    table = Table(["a_b"], [["=1+1"], ["x|<b>"], [r"50% \input{f}"]])
    assert list(csv.reader(table.csv().splitlines()))[1] == ["'=1+1"]
    assert r"| x\|\<b> |" in table.markdown()
    assert r"50\% \textbackslash{}input\{f\} \\" in table.latex()
    assert r"a\_b" in table.latex()
