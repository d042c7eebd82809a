"""A comparison's tables."""

from collections.abc import Callable, Mapping
from typing import Any

from jaxvqa.evaluation.shortcuts import EXPLANATIONS
from jaxvqa.evaluation.tables import Table

Result = Mapping[str, Any]  # what `compare` returns
PROBLEMS = ("unparsed", "missing", "duplicate", "unknown", "mismatched")


def label(result: Result, model: str) -> str:
    """A model that was given the annotated scenes must not pass for one that saw images."""
    source = result["models"][model]["input"]
    return f"{model} (from {source})" if source else model


def majorities(result: Result) -> dict[str, float]:
    found = {k: v["majority"] for m in result["models"].values() for k, v in m["splits"].items()}
    return {split: found[split] for split in result["splits"]}


def explanations(result: Result) -> list[str]:
    """Those that give some model's answers, or that chance would have give them."""
    rows = [row for model in result["models"].values() for row in model["splits"].values()]
    return [name for name in EXPLANATIONS if any(r["explained_if_shuffled"][name] for r in rows)]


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
    rows.append(["Commonest answer", *(f"{m:.3f}" for m in majorities(result).values()), ""])
    return Table(["Accuracy (95% interval)", *result["splits"], "Problems"], rows)


def _pairs(result: Result) -> Table:
    rows = [
        [*pair["models"], pair["split"], f"{pair['difference']:.3f}", _p(pair["p"])]
        for pair in result["pairs"]
    ]
    return Table(["First", "Second", "Split", "First less second", "p, corrected"], rows)


def _p(value: float) -> str:
    return f"{value:.4f}" if value >= 1e-4 else "below 0.0001"


def _diagnosis(result: Result) -> Table:
    names = explanations(result)
    rows = [
        [
            model,
            split,
            str(row["wrong"]) if row["diagnosed"] == row["wrong"] else _sample(row),
            *(
                f"{row['explained_by'][n]:.2f} ({row['explained_if_shuffled'][n]:.2f})"
                for n in names
            ),
        ]
        for model, record in result["models"].items()
        for split, row in record["splits"].items()
        if row["diagnosed"]
    ]
    headings = ["Share (if shuffled)", "Split", "Wrong answers"]
    return Table([*headings, *(EXPLANATIONS[name] for name in names)], rows)


def _sample(row: Result) -> str:
    return f"{row['diagnosed']} of {row['wrong']}"


TABLES: dict[str, Callable[[Result], Table]] = {
    "accuracy": _accuracy,
    "pairs": _pairs,
    "diagnosis": _diagnosis,
}
