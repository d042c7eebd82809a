"""The plots that a sweep can ask for by name. Bands span the worst seed to the best."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxvqa.sweeps.groups import ANSWERS, PROGRAMS, Group, distinct_labels
from jaxvqa.sweeps.result_tables import HOP_SPLITS, series
from jaxvqa.sweeps.runs import FROM_PIXELS

Line = Mapping[int, Sequence[float]]  # for each x, the value of each seed
_MARKERS = "os^Dvx+*"


def _panels(count: int, width: float = 4.2, height: float = 3.3) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width * max(count, 1), height), dpi=110, layout="constrained")
    return figure, list(figure.subplots(1, max(count, 1), squeeze=False)[0])


def _draw(axes: Axes, lines: Mapping[str, Line], *, spaced_evenly: bool = True) -> None:
    ticks = sorted({x for line in lines.values() for x in line})
    for number, (label, line) in enumerate(lines.items()):
        points = sorted((x, values) for x, values in line.items() if values)
        xs = [ticks.index(x) if spaced_evenly else x for x, _ in points]
        # Hollow markers of falling size keep lines that coincide apart.
        style: dict = {
            "marker": _MARKERS[number % 8],
            "markersize": max(3, 9 - number),
            "mfc": "none",
        }
        (drawn,) = axes.plot(xs, [np.mean(v) for _, v in points], label=label, **style)
        low, high = ([bound(values) for _, values in points] for bound in (min, max))
        axes.fill_between(xs, low, high, color=drawn.get_color(), alpha=0.15, linewidth=0)
    if spaced_evenly:
        axes.set_xticks(range(len(ticks)), map(str, ticks))
    axes.set_ylim(-0.04, 1.04)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    handles, labels = axes.get_legend_handles_labels()
    columns = min(3, int(figure.get_figwidth() / 2.6))
    if handles:
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _by_label(groups: Sequence[Group]) -> dict[str, dict[int, Group]]:
    """By the hops of training: a parser from annotated scenes, a baseline from its pixels."""
    models: dict[str, dict[int, Group]] = defaultdict(dict)
    for label, group in distinct_labels(groups):
        if group.hops:
            models[label].setdefault(group.hops, group)
    return models


def _hops(groups: Sequence[Group]) -> Figure:
    models = _by_label(groups)
    trained = sorted({hops for by_hops in models.values() for hops in by_hops})
    figure, panels = _panels(len(trained), 3.7, 3.9)
    for axes, hops in zip(panels, trained, strict=False):
        lines: dict[str, Line] = {
            label: {} for label in models
        }  # a colour for each, in every panel
        for label, group in (
            (k, by_hops[hops]) for k, by_hops in models.items() if hops in by_hops
        ):
            lines[label] = {h: group.values(name) for h, name in group.splits_by_hops().items()}
        _draw(axes, lines)
        axes.set(title=f"Trained on {hops}-hop questions", xlabel="Hops in the test question")
    panels[0].set_ylabel("Answer accuracy")
    return _with_legend(figure, panels[0])


def _large_scenes(groups: Sequence[Group]) -> Figure:
    figure, panels = _panels(2, height=3.9)
    for axes, metric in zip(panels, (ANSWERS, PROGRAMS), strict=True):
        lines = {
            f"{g.config} {g.changes}".strip(): {
                hops: g.values(name, metric) for hops, name in g.splits_by_hops().items()
            }
            for g in groups
            if g.input == "scenes" or FROM_PIXELS not in g.records[0]
        }
        _draw(axes, lines)
        axes.set(xlabel="Hops in the test question", ylabel=metric.replace("_", " ").capitalize())
    return _with_legend(figure, panels[0])


def _heat_map(groups: Sequence[Group]) -> Figure:
    models = _by_label(groups)
    trained = sorted({hops for by_hops in models.values() for hops in by_hops})
    figure, panels = _panels(len(models), 2.5, 3.0)
    for axes, (label, rows) in zip(panels, models.items(), strict=False):
        means = np.full((len(trained), len(HOP_SPLITS)), np.nan)
        for hops, group in rows.items():
            means[trained.index(hops)] = [np.mean(group.values(s) or np.nan) for s in HOP_SPLITS]
        axes.imshow(means, vmin=0, vmax=1, cmap="Blues")
        for (row, column), mean in np.ndenumerate(means):
            color = "white" if mean > 0.6 else "black"
            axes.text(
                column,
                row,
                "" if np.isnan(mean) else f"{mean:.2f}",
                ha="center",
                va="center",
                color=color,
            )
        axes.set_xticks(range(3), ["1", "2", "3"])
        axes.set_yticks(range(len(trained)), list(map(str, trained)))
        axes.set_title(textwrap.fill(label, 28), fontsize=10)
        axes.set_xlabel("Test hops")
    panels[0].set_ylabel("Training hops")
    return figure


def _study(key: str, xlabel: str, splits: Mapping[str, str]) -> Callable[[Sequence[Group]], Figure]:
    def plot(groups: Sequence[Group]) -> Figure:
        figure, panels = _panels(len(splits), height=3.6)
        for axes, (split, title) in zip(panels, splits.items(), strict=True):
            lines: dict[str, dict[int, list[float]]] = defaultdict(dict)
            for group in (group for group in groups if key in group.overrides):
                lines[series(group)][group.overrides[key]] = group.values(split, PROGRAMS)
            _draw(axes, lines)
            axes.set(title=title, xlabel=xlabel)
        panels[0].set_ylabel("Program accuracy")
        return _with_legend(figure, panels[0])

    return plot


def _curricula(groups: Sequence[Group]) -> Figure:
    parsers: dict[str, dict[str, dict[int, list[float]]]] = defaultdict(dict)
    for group in (group for group in groups if "curriculum" in group.overrides):
        line = parsers[group.label].setdefault(group.overrides["curriculum"], defaultdict(list))
        for record in group.records:
            for step, score in record["validation"]:
                line[step].append(score)
    figure, panels = _panels(len(parsers), height=3.6)
    for axes, (label, lines) in zip(panels, parsers.items(), strict=False):
        _draw(axes, lines, spaced_evenly=False)
        axes.set(title=label, xlabel="Training steps")
    panels[0].set_ylabel("Validation answer accuracy")
    return _with_legend(figure, panels[0])


PLOTS: dict[str, Callable[[Sequence[Group]], Figure]] = {
    "hops": _hops,
    "large_scenes": _large_scenes,
    "heat_map": _heat_map,
    "shots": _study(
        "data.shots",
        "Training questions about red cubes",
        {"test_iid": "Other questions", "test_held_out": "Questions about red cubes"},
    ),
    "programs": _study(
        "supervised.programs",
        "Annotated programs",
        {"test_1hop": "One hop, as in training", "test_3hop": "Three hops"},
    ),
    "curricula": _curricula,
}
