"""Rewrites the manual's figures from the records here: `python -m results.update_docs [--plots]`.

A table stands between `<!-- RECORDS: TABLE [MODEL...] -->` and `<!-- end -->`, on lines of their
own; "-MODEL" leaves a model out. Within a line, `<!-- RECORDS: KEY -->` gives the mean of the
values whose dotted keys match KEY. A test fails if any of them is stale.
"""

import argparse
import fnmatch
import re
import statistics
from pathlib import Path
from typing import Any

from jaxvqa.comparison import tables as comparison
from jaxvqa.config import flattened
from jaxvqa.evaluation.tables import Table
from jaxvqa.storage.files import read_json, write_text
from jaxvqa.sweeps.groups import Group, gather
from jaxvqa.sweeps.result_tables import HOP_SPLITS, TABLES
from jaxvqa.sweeps.runs import FROM_PIXELS, read_runs

RESULTS = Path(__file__).parent
ROOT = RESULTS.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"(<!-- (\w+\.jsonl?): (.+?) -->(\n?))(?s:.*?)(<!-- end -->)")
_EVERYDAY = {
    "reporting": "CLEVR-Humans, reporting half",
    "reporting_as_parsed": "The same, with the best parse run as it is",
    "reporting_new": "Only its sentences that were unseen when the grammar was written",
    "reporting_listed": "Its questions with only CLEVR's own words for values",
    "reporting_in_cipher": "Those, in a world whose words are all made up",
    "tuning": "CLEVR-Humans, tuning half",
    "tuning_pictured": "The part of the tuning half whose images we have",
    "tuning_pixels": "The same, from pixels",
    "clevr_generated": "From CLEVR's own generator",
    "closure_*": "From CLOSURE's seven templates",
    "clevr_math_generated": "From CLEVR-Math's own generator",
    "authors_*": "The paper's authors' own",
    "*0hop*": "Fifty hops, in two wordings; and mixed chains of ten",
}
_GQA = {"shipped": "Shipped", "chart": "Chart parser", "lstm": "LSTM that copies", "blind": "Blind"}
_PLOTS = {"hops": "runs", "programs": "study_programs"}


def _table(records: str, name: str, *models: str) -> Table:
    """From a sweep's runs.jsonl, a comparison.json, everyday.json, gqa.json or shots.json."""
    if records == "shots.json":
        return _shots(read_json(RESULTS / records))
    if records == "gqa.json":
        return _gqa(read_json(RESULTS / records), name)
    if name == "everyday":
        return _everyday(read_json(RESULTS / records))
    if not records.endswith(".jsonl"):
        return comparison.TABLES[name](read_json(RESULTS / records))
    only = [model for model in models if not model.startswith("-")]

    def is_shown(group: Group) -> bool:
        names = [group.model]
        if group.input == "pixels" and FROM_PIXELS in group.records[0]:
            names.append("parsers_from_pixels")
        return group.model in (only or names) and not any(f"-{n}" in models for n in names)

    table = TABLES[name](list(filter(is_shown, gather(read_runs(RESULTS / records)))))
    return Table(table.headings, [*table.rows, _concepts()]) if "concepts" in only else table


def _concepts() -> list[str]:
    """A row of the headline table. The learner's own questions did name red cubes."""
    seeds = fnmatch.filter(read_json(RESULTS / "concepts_clevr.json"), "seed*")
    keys = (f"*.with_chart_parser.{split}.answer_accuracy" for split in HOP_SPLITS)
    cells = [_figure("concepts_clevr.json", key) for key in keys]
    return ["Chart parser, concept learner", "pixels", str(len(seeds)), *cells, ""]


def _everyday(record: dict[str, Any]) -> Table:
    splits, rows = record["humans"] | record["templates"] | record["changes"], []
    for pattern, label in _EVERYDAY.items():
        parts = [splits[name] for name in fnmatch.filter(splits, pattern)]
        counts = [part["with_answers"] for part in parts]
        kept = [part["with_answers"] * part.get("undoubted", 0) for part in parts]
        columns = {"answer_accuracy": counts, "undoubted": counts, "undoubted_accuracy": kept}
        cells = [
            f"{statistics.fmean([part[key] for part in parts], weights):.3f}"
            if key in parts[0]
            else ""
            for key, weights in (columns | {"calibration_error": counts}).items()
        ]
        rows.append([label, f"{sum(counts):,}", *cells])
    headings = ["Accuracy", "Undoubted", "Accuracy if undoubted", "Calibration error"]
    return Table(["Questions", "Count", *headings], rows)


def _gqa(record: dict[str, Any], table: str) -> Table:
    def cell(row: dict[str, Any]) -> str:
        return "{:.3f} ({:.2f} to {:.2f})".format(row["accuracy"], *row["interval"])

    def by_seed(runs: dict[str, Any], split: str) -> str:
        scores = [run["splits"][split]["program_accuracy"] for run in runs.values()]
        return f"{statistics.mean(scores):.3f} ± {statistics.stdev(scores):.3f}"

    if table == "longer":
        splits = {"test_iid": "Like training's", "test_held_out": "Longer"}
        rows = [
            [_GQA[name], *(by_seed(record["longer"][name], split) for split in splits)]
            for name in ("chart", "lstm")
        ]
        return Table(["Parser", *splits.values()], rows)
    columns = [
        (source, half) for half in ("reporting", "tuning") for source in ("graphs", "photographs")
    ]
    rows = [
        [label, *(cell(record[s][h][name]) for s, h in columns)] for name, label in _GQA.items()
    ]
    return Table(["Parser", *(f"From {source}, {half}" for source, half in columns)], rows)


def _shots(record: dict[str, Any]) -> Table:
    rows = [
        [
            shots,
            "{:.3f} ({:.3f} to {:.3f})".format(point["accuracy"], *point["interval"]),
            ", ".join(f"{accuracy:.3f}" for accuracy in point["by_seed"]),
            str(point["unparsed"]),
            f"{point['majority']:.3f}",
        ]
        for shots, point in record["shots"].items()
    ]
    return Table(["Shots", "Accuracy (95% interval)", "By seed", "Unparsed", "Majority"], rows)


def _figure(records: str, key: str) -> str:
    if records.endswith(".jsonl"):
        flat = [flattened(run, f"{run['config']}.") for run in read_runs(RESULTS / records)]
    else:
        folder = ROOT / "jaxvqa/pretrained" if records == "calibration.json" else RESULTS
        flat = [flattened(read_json(folder / records))]
    return f"{statistics.mean(each[k] for each in flat for k in fnmatch.filter(each, key)):.3f}"


def refreshed(page: str) -> str:
    def filled(block: re.Match[str]) -> str:
        opening, records, what, on_own_line, end = block.groups()
        text = _table(records, *what.split()).markdown() if on_own_line else _figure(records, what)
        return opening + text + end

    return _BLOCK.sub(filled, page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plots", action="store_true", help="also redraw those in docs/images")
    plots = parser.parse_args().plots
    for page in PAGES:
        write_text(page, refreshed(page.read_text(encoding="utf-8")))
    if plots:
        from jaxvqa.evaluation.figures import save_figure
        from jaxvqa.sweeps.plots import PLOTS

        for name, sweep in _PLOTS.items():
            groups = gather(read_runs(RESULTS / f"{sweep}.jsonl"))
            save_figure(PLOTS[name](groups), ROOT / "docs/images" / name, ("png",))


if __name__ == "__main__":
    main()
