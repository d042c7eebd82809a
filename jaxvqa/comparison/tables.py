"""A comparison's tables."""

from collections.abc import Callable, Mapping
from typing import Any

from jaxvqa.comparison.causes import MIN_MISTAKES
from jaxvqa.evaluation.shortcuts import SHORTCUTS
from jaxvqa.evaluation.tables import Table

Result = Mapping[str, Any]  # what `compare` returns
PROBLEMS = ("unparsed", "missing", "duplicate", "unknown", "mismatched")


def label(result: Result, model: str) -> str:
    """A model that was given the annotated scenes must not pass for one that saw images."""
    about = result["models"][model]
    state = ", unfinished" if about.get("unfinished") else ""
    return f"{model} (from {about['input']}{state})" if about["input"] else model


def majorities(result: Result) -> dict[str, float]:
    found = {k: v["majority"] for m in result["models"].values() for k, v in m["splits"].items()}
    return {split: found[split] for split in result["splits"]}


def _accuracy(result: Result) -> Table:
    def cell(row: Result | None) -> str:
        if row is None:
            return ""
        return "{:.3f} ({:.3f} to {:.3f})".format(row["accuracy"], *row["interval"])

    rows = [
        [
            label(result, name),
            *(cell(model["splits"].get(split)) for split in result["splits"]),
            ", ".join(f"{model[each]} {each}" for each in PROBLEMS if model[each]) or "none",
        ]
        for name, model in result["models"].items()
    ]
    rows.append(["Majority baseline", *(f"{m:.3f}" for m in majorities(result).values()), ""])
    return Table(["Accuracy (95% interval)", *result["splits"], "Problems"], rows)


def _pairs(result: Result) -> Table:
    rows = [
        [*pair["models"], pair["split"], f"{pair['difference']:.3f}", _p(pair["p"])]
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
        if row["wrong"]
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
    "pairs": _pairs,
    "diagnosis": _diagnosis,
}
