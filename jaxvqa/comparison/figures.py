"""A comparison's figures."""

import numpy as np
from matplotlib.figure import Figure

from jaxvqa.comparison.tables import Result, label, majorities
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
    splits, models = result["splits"], result["models"]
    room = max(1 + 0.12 * len(models), 0.085 * max(map(len, splits)))  # inches for each split
    figure, [[axes]] = panels(1, 1, max(5.5, len(splits) * room), 3.2)
    offsets = np.linspace(-0.36, 0.36, len(models) + 2)[1:-1]
    for number, (name, model) in enumerate(models.items()):
        places = [splits.index(split) + offsets[number] for split in model["splits"]]
        values = np.array([row["accuracy"] for row in model["splits"].values()])
        errors = abs(np.array([row["interval"] for row in model["splits"].values()]).T - values)
        options: dict = style_of(number) | {"linestyle": "none", "capsize": 2, "markersize": 6}
        axes.errorbar(places, values, errors, label=literal(label(result, name)), **options)
    centres, rates = np.arange(len(splits)), list(majorities(result).values())
    axes.hlines(rates, centres - 0.42, centres + 0.42, label=MAJORITY, **MAJORITY_STYLE)
    axes.set_xticks(centres, map(literal, splits))
    axes.set(ylabel="Answer accuracy", ylim=(-0.04, 1.04), xlim=(-0.5, len(splits) - 0.5))
    return add_legend(figure, "Bars are 95% intervals, with the scene as the unit.")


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
