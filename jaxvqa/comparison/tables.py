"""A comparison's tables."""

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from jaxvqa.comparison.causes import MIN_MISTAKES
from jaxvqa.evaluation.breakdown import GROUPINGS
from jaxvqa.evaluation.shortcuts import SHORTCUTS
from jaxvqa.evaluation.tables import Table

Result = Mapping[str, Any]  # what `compare` returns
PROBLEMS = ("unparsed", "missing", "duplicate", "unknown", "mismatched")


class _Rival(NamedTuple):
    """A cell that is set in bold if it has the most merit in its contest."""

    text: str
    contest: Hashable
    merit: float


def label(result: Result, model: str) -> str:
    """A model that was given the annotated scenes must not pass for one that saw images."""
    about = result["models"][model]
    state = ", unfinished" if about.get("unfinished") else ""
    return f"{model} (from {about['input']}{state})" if about["input"] else model


def majorities(result: Result) -> dict[str, float]:
    found = {k: v["majority"] for m in result["models"].values() for k, v in m["splits"].items()}
    return {split: found[split] for split in result["splits"]}


def gaps_by_name(result: Result) -> dict[tuple[str, str], dict[str, Result]]:
    """For each reference and other split, the gaps of the models that have one."""
    gaps: dict[tuple[str, str], dict[str, Result]] = defaultdict(dict)
    for split in result["splits"]:
        for name, model in result["models"].items():
            if gap := model["gaps"].get(split):
                gaps[" and ".join(gap["reference"]), split][name] = gap
    return gaps


def _table(
    headings: Sequence[str],
    rows: Sequence[Sequence[str | _Rival]],
    uninformative: Sequence[int] = (),
) -> Table:
    contests: dict[Hashable, dict[tuple[int, int], float]] = defaultdict(dict)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if isinstance(cell, _Rival):
                contests[cell.contest][row, column] = round(cell.merit, 3)  # as it is printed
    best = {
        place
        for merits in contests.values()
        for place, merit in merits.items()
        if merit == max(merits.values()) > min(merits.values())
    }
    texts = [[cell.text if isinstance(cell, _Rival) else cell for cell in cells] for cells in rows]
    return Table(headings, texts, best, uninformative)


def _mean(value: float, spread: float | None) -> str:
    return f"{value:z.3f}" if spread is None else f"{value:z.3f} ± {spread:.3f}"


def _accuracy_cell(row: Result | None, contest: Hashable) -> str | _Rival:
    if row is None:
        return ""
    mean, (low, high) = _mean(row["accuracy"], row.get("spread")), row["interval"]
    return _Rival(f"{mean} ({low:.3f} to {high:.3f})", contest, row["accuracy"])


def _accuracy(result: Result) -> Table:
    seeds = {name: str(model.get("seeds", 1)) for name, model in result["models"].items()}
    rows = [
        [
            label(result, name),
            seeds[name],
            *(_accuracy_cell(model["splits"].get(split), split) for split in result["splits"]),
            ", ".join(f"{model[each]} {each}" for each in PROBLEMS if model[each]) or "none",
        ]
        for name, model in result["models"].items()
    ]
    has_problems = any(row[-1] != "none" for row in rows)
    rows.append(["Majority baseline", "", *(f"{m:.3f}" for m in majorities(result).values()), ""])
    headings = ["Accuracy (95% interval)", "Seeds", *result["splits"], "Problems"]
    headings, rows = _without_lone_seeds(headings, rows)
    return _table(headings, rows, [] if has_problems else [len(headings) - 1])


def _gaps(result: Result) -> Table:
    gaps = gaps_by_name(result)
    rows: list[list[str | _Rival]] = []
    for splits, models in gaps.items():
        named = [" − ".join(splits)] if len(gaps) > 1 else []
        for name, gap in models.items():
            accuracies = (
                _Rival(_mean(each["value"], each["spread"]), (splits, side), each["value"])
                for side, each in enumerate(gap["accuracies"])
            )
            value = _Rival(_mean(gap["value"], gap["spread"]), splits, -abs(gap["value"]))
            interval = "{:z.3f} to {:z.3f}".format(*gap["interval"])
            rows.append(
                [label(result, name), str(gap["seeds"]), *named, *accuracies, value, interval]
            )
    sides = next(iter(gaps)) if len(gaps) == 1 else ("Splits (A − B)", "A", "B")
    return _table(*_without_lone_seeds(["Model", "Seeds", *sides, "Gap", "95% interval"], rows))


def _without_lone_seeds(
    headings: list[str], rows: list[list[Any]]
) -> tuple[list[str], list[list[Any]]]:
    """The second column counts seeds, and is dropped unless some model has several."""
    if any(row[1] not in ("", "1") for row in rows):
        return headings, rows
    return headings[:1] + headings[2:], [row[:1] + row[2:] for row in rows]


def _breakdown(key: str, heading: str, result: Result) -> Table:
    rows: list[list[str | _Rival]] = []
    for split in result["splits"]:
        models = [m["splits"].get(split, {}).get(key, {}) for m in result["models"].values()]
        for name, group in max(models, key=len).items():
            cells = (_accuracy_cell(model.get(name), (split, name)) for model in models)
            questions = group["count"] // group["seeds"]
            rows.append([split, name, str(questions), *cells, f"{group['majority']:.3f}"])
    if key in GROUPINGS and len(rows) == len(result["splits"]):
        rows = []  # with one group in each split, they would repeat the table of accuracy
    names = (label(result, name) for name in result["models"])
    headings = ["Split", heading, "Questions", *names, "Majority"]
    return _table(headings, rows, [0] if len(result["splits"]) == 1 else [])


def _pairs(result: Result) -> Table:
    rows = [
        [*pair["models"], pair["split"], f"{pair['difference']:z.3f}", _p(pair["p"])]
        for pair in result["pairs"]
    ]
    return Table(["A", "B", "Split", "Difference (A − B)", "p, corrected"], rows)


def _p(value: float) -> str:
    return f"{value:.4f}" if value >= 1e-4 else "below 0.0001"


def _diagnosis(result: Result) -> Table:
    rows = [
        [model, split, str(row["wrong"]), _sample(row), _causes(row)]
        for model, record in result["models"].items()
        for split, row in record["splits"].items()
        if row["diagnosed"] or row["unrunnable"]
    ]
    return Table(["Model", "Split", "Wrong", "Diagnosed", "Causes, with their shares"], rows)


def _sample(row: Result) -> str:
    text = f"{row['diagnosed']} of {row['wrong']}" if row["diagnosed"] < row["wrong"] else "all"
    return f"{text}; {row['unrunnable']} programs cannot be run" if row["unrunnable"] else text


def _causes(row: Result) -> str:
    if row["diagnosed"] < MIN_MISTAKES:
        return "too few to say"
    named = (f"{SHORTCUTS[name].lower()} {share:.0%}" for name, share in row["causes"].items())
    return "; ".join(named) or "none stands out"


TABLES: dict[str, Callable[[Result], Table]] = {
    "accuracy": _accuracy,
    "gaps": _gaps,
    "pairs": _pairs,
    "by_hops": functools.partial(_breakdown, "by_hops", "Hops"),
    "by_type": functools.partial(_breakdown, "by_type", "Type"),
    "by_held_out": functools.partial(_breakdown, "by_held_out", "Pattern"),
    "diagnosis": _diagnosis,
}
CAPTIONS = {
    "accuracy": "Accuracy",
    "gaps": "Generalization gap",
    "pairs": "Paired tests, with Holm's correction",
    "by_hops": "Accuracy by hops",
    "by_type": "Accuracy by type",
    "by_held_out": "Accuracy by held-out pattern",
    "diagnosis": "Shortcuts that stand out among the wrong answers",
}
