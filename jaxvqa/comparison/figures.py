"""A comparison's figures."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxvqa.comparison.tables import Result, gaps_by_name, label, majorities
from jaxvqa.evaluation.figures import (
    MAJORITY,
    MAJORITY_STYLE,
    add_legend,
    literal,
    panels,
    style_of,
)
from jaxvqa.evaluation.shortcuts import SHORTCUTS


def accuracy_figure(result: Result) -> Figure:
    models = result["models"]
    columns = {
        split: {name: m["splits"][split] for name, m in models.items() if split in m["splits"]}
        for split in result["splits"]
    }
    figure, axes = _intervals(result, columns, "accuracy")
    centres, rates = np.arange(len(columns)), list(majorities(result).values())
    axes.hlines(rates, centres - 0.42, centres + 0.42, label=MAJORITY, **MAJORITY_STYLE)
    axes.set(ylabel="Answer accuracy", ylim=(-0.04, 1.04))
    return add_legend(figure, _note(result))


def gap_figure(result: Result) -> Figure:
    gaps = gaps_by_name(result)
    minus = "\n− " if len(gaps) > 2 else " − "
    columns = {minus.join(splits): models for splits, models in gaps.items()}
    figure, axes = _intervals(result, columns, "value")
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(ylabel="Generalization gap")
    return add_legend(figure, _note(result))


def _intervals(
    result: Result, columns: Mapping[str, Mapping[str, Result]], key: str
) -> tuple[Figure, Axes]:
    """In each column, each model's figure with its interval, and beside it those of its seeds."""
    models = result["models"]
    longest = max(len(line) for name in columns for line in name.split("\n"))
    room = max(1 + 0.16 * len(models), 0.085 * longest)  # inches for each column
    figure, [[axes]] = panels(1, 1, width := max(5.5, len(columns) * room), 3.2)
    offsets = np.linspace(-0.36, 0.36, len(models) + 2)[1:-1]
    beside = 0.075 * len(columns) / width
    for number, name in enumerate(models):
        rows = {at + offsets[number]: c[name] for at, c in enumerate(columns.values()) if name in c}
        if not rows:
            continue
        values = np.array([row[key] for row in rows.values()])
        errors = abs(np.array([row["interval"] for row in rows.values()]).T - values)
        options: dict = style_of(number) | {"linestyle": "none", "capsize": 2, "markersize": 6}
        axes.errorbar(list(rows), values, errors, label=literal(label(result, name)), **options)
        if models[name]["seeds"] > 1:
            seeds = [(at + beside, each) for at, row in rows.items() for each in row["by_seed"]]
            across, up = np.transpose(seeds)
            axes.scatter(across, up, s=7, color=options["color"], alpha=0.6, linewidth=0)
    axes.set_xticks(range(len(columns)), map(literal, columns))
    axes.set(xlim=(-0.5, len(columns) - 0.5))
    return figure, axes


def _note(result: Result) -> str:
    if any(model["seeds"] > 1 for model in result["models"].values()):
        return "Bars are 95% intervals, which allow for scenes and seeds. Small dots are seeds."
    return "Bars are 95% intervals, with the scene as the unit."


def diagnosis_figure(result: Result) -> Figure:
    """A bar of wrong answers for each model and split, divided among its causes."""
    rows = {
        f"{model}, {split} ({row['diagnosed']} wrong)": row["causes"]
        for model, record in result["models"].items()
        for split, row in record["splits"].items()
        if row["diagnosed"]
    }
    figure, [[axes]] = panels(1, 1, 7, 0.9 + 0.3 * len(rows))
    axes.grid(False)
    places, filled = np.arange(len(rows)), np.zeros(len(rows))
    for number, (name, words) in enumerate(SHORTCUTS.items()):
        if (shares := np.array([causes.get(name, 0) for causes in rows.values()])).any():
            axes.barh(places, shares, 0.65, filled, color=style_of(number)["color"], label=words)
            filled = filled + shares
    if rows:
        axes.barh(places, 1 - filled, 0.65, filled, color="0.88", label="No cause stands out")
    axes.set_yticks(places, map(literal, rows))
    axes.set(xlim=(0, 1), xlabel="Share of wrong answers", title="" if rows else "None to diagnose")
    axes.invert_yaxis()
    return add_legend(
        figure, "A cause is a shortcut that stands out once the others are allowed for."
    )


FIGURES = {"accuracy": accuracy_figure, "gaps": gap_figure, "diagnosis": diagnosis_figure}
