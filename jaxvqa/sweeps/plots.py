"""The plots that a sweep can ask for by name."""

import statistics
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxvqa.evaluation.figures import (
    MAJORITY,
    MAJORITY_STYLE,
    add_legend,
    literal,
    panels,
    style_of,
)
from jaxvqa.sweeps.groups import ANSWERS, MAJORITY_RATE, PROGRAMS, Group, distinct_labels
from jaxvqa.sweeps.result_tables import HOP_SPLITS, series
from jaxvqa.sweeps.runs import FROM_PIXELS
from jaxvqa.symbolic.clevr import CLEVR

Line = Mapping[int, Sequence[float]]  # for each x, the value of each seed
Points = Mapping[int, tuple[Group, str]]  # for each x, the runs and the split that they are read on
_METRICS = {ANSWERS: "Answer accuracy", PROGRAMS: "Exact programs"}
_BANDS = "Lines are means over seeds, and bands span the worst seed to the best."
_GUESSABLE = 0.5  # where one answer is right more often than this, accuracy shows little
_GUESSABLE_NOTE = " No answer accuracy is drawn where one answer is right over half of the time."


def _draw(axes: Axes, lines: Mapping[str, Line], place: Callable[[int], float] = float) -> None:
    for number, (label, line) in enumerate(lines.items()):
        if not (points := sorted((place(x), values) for x, values in line.items() if values)):
            continue
        xs, seeds = zip(*points, strict=True)
        # Hollow markers of falling size keep lines that coincide apart.
        style: dict = style_of(number) | {"markersize": max(4, 9 - number), "mfc": "none"}
        axes.plot(xs, list(map(np.mean, seeds)), label=literal(label), **style)
        low, high = (list(map(bound, seeds)) for bound in (min, max))
        axes.fill_between(xs, low, high, color=style["color"], alpha=0.15, linewidth=0)
    axes.set_ylim(-0.04, 1.04)


def _majority(points: Iterable[tuple[Group, str]]) -> float:
    rates = [rate for group, split in points for rate in group.values(split, MAJORITY_RATE)]
    return statistics.mean(rates) if rates else np.nan


def _both_metrics(columns: Mapping[str, Mapping[str, Points]], xlabel: str) -> Figure:
    """For each title, a panel of answers with the majority line, above one of programs."""
    figure, grid = panels(len(_METRICS), len(columns), 3.6 if len(columns) > 1 else 5.5, 2.6)
    labels = dict.fromkeys(label for models in columns.values() for label in models)
    note = _BANDS
    for column, (title, models) in enumerate(columns.items()):
        ticks = sorted({x for points in models.values() for x in points})
        majority = {x: _majority(each[x] for each in models.values() if x in each) for x in ticks}
        for row, (metric, name) in enumerate(_METRICS.items()):
            hidden = {x for x in ticks if metric == ANSWERS and majority[x] > _GUESSABLE}
            note = _BANDS + _GUESSABLE_NOTE if hidden else note
            lines = {
                label: {
                    x: group.values(split, metric)
                    for x, (group, split) in models.get(label, {}).items()
                    if x not in hidden
                }
                for label in labels  # all of them, so that each keeps its colour in every panel
            }
            axes = grid[row][column]
            _draw(axes, lines, ticks.index)
            axes.set_xticks(range(len(ticks)), map(str, ticks))
            axes.set(xlabel=xlabel, ylabel=name, xlim=(-0.4, len(ticks) - 0.6))
            axes.label_outer()
        rates = list(majority.values())
        grid[0][column].plot(rates, label=MAJORITY, marker="_", **MAJORITY_STYLE)
        grid[0][column].set_title(title, fontsize=10)
    return add_legend(figure, note)


def _by_label(groups: Sequence[Group]) -> dict[str, dict[int, Group]]:
    """By the hops of training: a parser from annotated scenes, a baseline from its pixels."""
    models: dict[str, dict[int, Group]] = defaultdict(dict)
    for label, group in distinct_labels(groups):
        if group.hops:
            models[label].setdefault(group.hops, group)
    return models


def _by_test_hops(group: Group) -> Points:
    return {hops: (group, split) for hops, split in group.splits_by_hops().items()}


def _hops(groups: Sequence[Group]) -> Figure:
    models = _by_label(groups)
    columns = {
        f"Trained on {hops}-hop questions": {
            label: _by_test_hops(runs[hops]) for label, runs in models.items() if hops in runs
        }
        for hops in sorted({hops for runs in models.values() for hops in runs})
    }
    return _both_metrics(columns, "Hops in the test question")


def _large_scenes(groups: Sequence[Group]) -> Figure:
    """Configs share a panel only if they share their kind of question, and so a majority line."""
    columns: dict[str, dict[str, Points]] = defaultdict(dict)
    for label, group in distinct_labels(groups):
        if group.input == "scenes" or FROM_PIXELS not in group.records[0]:
            split = group.trained_on.removesuffix("_" + "_".join(CLEVR.attributes))
            title = f"Trained on {split.replace('_', ' ')}"
            columns[textwrap.fill(title, 36)][label] = _by_test_hops(group)
    return _both_metrics(columns, "Hops in the test question")


def _heat_map(groups: Sequence[Group]) -> Figure:
    models = _by_label(groups)
    trained = sorted({hops for runs in models.values() for hops in runs})
    columns = min(len(models), 5) or 1
    figure, grid = panels(-(-len(models) // columns), columns, 2.1, 2.6, margin=1.0)
    every = [axes for row in grid for axes in row]
    for axes, (label, runs) in zip(every, models.items(), strict=False):
        means = np.full((len(trained) + 1, len(HOP_SPLITS)), np.nan)
        for hops, group in runs.items():
            means[trained.index(hops)] = [np.mean(group.values(s) or np.nan) for s in HOP_SPLITS]
        means[-1] = [_majority((group, split) for group in runs.values()) for split in HOP_SPLITS]
        axes.imshow(means, vmin=0, vmax=1, cmap="Blues", aspect="auto")
        for (row, column), mean in np.ndenumerate(means):
            text, color = "" if np.isnan(mean) else f"{mean:.2f}", "w" if mean > 0.6 else "k"
            axes.text(column, row, text, ha="center", va="center", color=color)
        axes.axhline(len(trained) - 0.5, **MAJORITY_STYLE)
        axes.set_xticks(range(3), ["1", "2", "3"])
        rows = [*(f"Trained on {hops}" for hops in trained), MAJORITY.replace(" ", "\n")]
        axes.set_yticks(
            range(len(rows)), rows if every.index(axes) % columns == 0 else [""] * len(rows)
        )
        axes.set_title(literal(textwrap.fill(label, 24)), fontsize=10)
        axes.set_xlabel("Test hops")
        axes.grid(False)
    for axes in every[len(models) :]:
        axes.set_axis_off()
    return add_legend(figure, "Answer accuracy, as the mean over seeds.")


def _study(key: str, xlabel: str, splits: Mapping[str, str]) -> Callable[[Sequence[Group]], Figure]:
    def plot(groups: Sequence[Group]) -> Figure:
        columns: dict[str, dict[str, dict]] = {
            title: defaultdict(dict) for title in splits.values()
        }
        for group in (group for group in groups if key in group.overrides):
            for split, title in splits.items():
                columns[title][series(group)][group.overrides[key]] = group, split
        return _both_metrics(columns, xlabel)

    return plot


def _curricula(groups: Sequence[Group]) -> Figure:
    groups = [group for group in groups if "curriculum" in group.overrides]
    parsers: dict[str, dict[str, dict[int, list[float]]]] = defaultdict(dict)
    for group in groups:
        line = parsers[group.label].setdefault(group.overrides["curriculum"], defaultdict(list))
        for record in group.records:
            for step, score in record["validation"]:
                line[step].append(score)
    figure, [row] = panels(1, len(parsers), 3.9, 3.0)
    majority = _majority((group, split) for group in groups for split in HOP_SPLITS)
    for axes, (label, lines) in zip(row, parsers.items(), strict=False):
        _draw(axes, lines)
        axes.axhline(majority, label=MAJORITY, **MAJORITY_STYLE)
        axes.set(title=literal(label), xlabel="Training steps")
    row[0].set_ylabel("Validation answer accuracy")
    return add_legend(
        figure, f"{_BANDS} The dotted one is the mean of the 1- to 3-hop test splits."
    )


PLOTS: dict[str, Callable[[Sequence[Group]], Figure]] = {
    "hops": _hops,
    "large_scenes": _large_scenes,
    "heat_map": _heat_map,
    "shots": _study(
        "data.shots",
        "Held-out questions let into training",
        {"test_iid": "Other questions", "test_held_out": "Held-out questions"},
    ),
    "programs": _study(
        "supervised.programs",
        "Annotated programs",
        {"test_1hop": "One hop, as in training", "test_3hop": "Three hops"},
    ),
    "curricula": _curricula,
}
