"""A comparison's figures."""

import numpy as np
from matplotlib.figure import Figure

from jaxvqa.comparison.tables import Result, explanations, label, majorities
from jaxvqa.evaluation.figures import (
    MAJORITY,
    MAJORITY_STYLE,
    add_legend,
    literal,
    panels,
    style_of,
)
from jaxvqa.evaluation.shortcuts import EXPLANATIONS


def accuracy_figure(result: Result) -> Figure:
    splits, models = result["splits"], result["models"]
    figure, [[axes]] = panels(1, 1, max(5.5, len(splits) * (1 + 0.12 * len(models))), 3.2)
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
    return add_legend(figure, "Bars are Wilson's 95% intervals.")


def diagnosis_figure(result: Result) -> Figure:
    names, splits = explanations(result), result["splits"]
    models = {
        name: model["splits"]
        for name, model in result["models"].items()
        if any(row["diagnosed"] for row in model["splits"].values())
    }
    figure, grid = panels(len(models), len(splits), 2.4, 0.9 + 0.22 * len(names), margin=1.7)
    for row, (model, records) in zip(grid, models.items(), strict=False):
        colour = style_of(list(result["models"]).index(model))["color"]
        for axes, split in zip(row, splits, strict=True):
            count = records[split]["diagnosed"] if split in records else 0
            about = f"{count} wrong" if split in records else "not answered"
            axes.set_title(literal(f"{model}\n{split}, {about}"), fontsize=9)
            axes.grid(False)
            if count:
                shares, chance = (
                    [records[split][key][name] for name in names]
                    for key in ("explained_by", "explained_if_shuffled")
                )
                axes.barh(range(len(names)), shares, 0.65, color=colour)
                axes.plot(chance, range(len(names)), "k|", ms=9, mew=2, label="Shuffled answers")
            axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6))
            axes.set_yticks(range(len(names)), [EXPLANATIONS[name] for name in names])
            axes.set_xlabel("Share of wrong answers")
            axes.label_outer()
    if not models:
        grid[0][0].set_title("No answer is wrong")
    return add_legend(
        figure, "Bars are the share that each shortcut gives; several may give one answer."
    )
