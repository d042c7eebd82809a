"""The look that all figures share: fit for print, and for readers who are colour-blind."""

import textwrap
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxvqa.storage.files import atomic_path

MAJORITY = "Majority baseline"
MAJORITY_STYLE: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1.4}
# Okabe and Ito's palette without the yellow that vanishes on white, and then two dark colours.
_OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#666666")
_COLOURS = (*_OKABE_ITO, "#332288", "#882255")
_MARKERS = "os^DvPX<>"
_CHARACTERS_AN_INCH = 14


def style_of(number: int) -> dict[str, Any]:
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


def literal(text: str) -> str:
    """matplotlib reads "$x$" as mathematics, and leaves "_label" out of legends."""
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def panels(
    rows: int, columns: int, width: float, height: float, margin: float = 0.5
) -> tuple[Figure, list[list[Axes]]]:
    """A grid of at least one panel; `width` and `height` are each panel's, in inches."""
    rows, columns = max(rows, 1), max(columns, 1)
    figure = Figure(figsize=(margin + width * columns, height * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    return figure, grid.tolist()


def add_legend(figure: Figure, note: str) -> Figure:
    """One legend below all the panels, under a note that says how to read them."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    labels = sorted(entries, key=lambda label: label == MAJORITY)
    room = int(figure.get_figwidth() * _CHARACTERS_AN_INCH)
    columns = max(1, min(4, room // (max(map(len, labels), default=0) + 8)))
    note = textwrap.fill(note, room)
    figure.legend(
        [entries[label] for label in labels],
        labels,
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=9,
        title=note,
        title_fontsize=9,
    )
    lines = -(-len(labels) // columns) + note.count("\n") + 1
    figure.set_figheight(figure.get_figheight() + 0.2 * lines + 0.15)
    return figure


def save_figure(
    figure: Figure, stem: Path, suffixes: tuple[str, ...] = ("png", "pdf")
) -> list[Path]:
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in suffixes]
    # Many publishers refuse the Type 3 fonts that matplotlib embeds by default.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        for path, suffix in zip(paths, suffixes, strict=True):
            with atomic_path(path) as temporary:
                figure.savefig(temporary, format=suffix, dpi=130)
    return paths
