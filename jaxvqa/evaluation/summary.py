"""A run's results as text for a terminal."""

from collections.abc import Mapping
from typing import Any

from jaxvqa.evaluation.breakdown import describe_breakdown
from jaxvqa.evaluation.tables import Table

_CURVE = "accuracy_by_coverage"
_HEADINGS = {
    "count": "count",
    "answer_accuracy": "answers",
    "program_accuracy": "programs",
    "equivalent_programs": "equivalent programs",
    "failed_programs": "failed",
    "right_from_wrong_program": "right by a wrong program",
    "majority_rate": "majority",
    "scene_accuracy": "whole scenes",
    "unparsed": "unparsed",
    "undoubted": "undoubted",
    "undoubted_accuracy": "accuracy if undoubted",
    "calibration_error": "calibration error",
}


def describe_splits(results: Mapping[str, Any]) -> str:
    """One row for each split, under a line that says what the answers were drawn from."""
    splits = results["splits"]
    if not splits:
        return "No test split."
    if any("equivalent_programs" in metrics for metrics in splits.values()):
        splits = {k: {"equivalent_programs": m["program_accuracy"]} | m for k, m in splits.items()}
    keys = [key for key in _HEADINGS if any(m.get(key) is not None for m in splits.values())]
    if not any("answer_accuracy" in metrics for metrics in splits.values()):
        keys = [k for k, v in next(iter(splits.values())).items() if isinstance(v, int | float)]
    rows = [[name, *(_cell(metrics.get(key)) for key in keys)] for name, metrics in splits.items()]
    table = Table(["split", *(_HEADINGS.get(key, key) for key in keys)], rows).text()
    if curves := {k: m[_CURVE] for k, m in splits.items() if _CURVE in m}:
        parts = [f"{float(part):.0%}" for part in next(iter(curves.values()))]
        rows = [[name, *map(_cell, curve.values())] for name, curve in curves.items()]
        table += f"\n\nAccuracy of the most confident:\n{Table(['split', *parts], rows).text()}"
    table = "\n\n".join(
        [table, *describe_breakdown(results), *filter(None, [results.get("verdict")])]
    )
    return f"From {results['input']}:\n{table}" if "input" in results else table


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
