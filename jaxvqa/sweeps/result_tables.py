"""The tables that a sweep can ask for by name."""

import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence

from jaxvqa.evaluation.tables import Table
from jaxvqa.sweeps.groups import (
    ANSWERS,
    EQUIVALENT,
    MAJORITY_RATE,
    PROGRAMS,
    Group,
    distinct_labels,
)
from jaxvqa.symbolic.clevr import PAPER_PAIR

# Tables 3 and 4 of the paper: for each training split, the accuracy on each test split.
PAPER: dict[str, dict[str, tuple[float, ...]]] = {
    "nsvqa": {
        "1hop": (1.0, 0.0, 0.0),
        "2hop": (0.48, 1.0, 0.03),
        "3hop": (0.20, 0.82, 1.0),
        "no_red_cubes": (1.0, 0.42),
    },
    "clip": {
        "1hop": (0.50, 0.20, 0.0),
        "2hop": (0.11, 0.31, 0.29),
        "3hop": (0.05, 0.21, 0.33),
        "no_red_cubes": (0.30, 0.20),
    },
    "vilt": {
        "1hop": (0.61, 0.04, 0.04),
        "2hop": (0.21, 0.52, 0.11),
        "3hop": (0.05, 0.23, 0.52),
        "no_red_cubes": (0.61, 0.44),
    },
}
HOP_SPLITS = {f"test_{hops}hop": f"{hops}-hop" for hops in (1, 2, 3)}
PAPER_HELD_OUT = f"{' '.join(PAPER_PAIR)}s"
HELD_OUT_SPLITS = {"test_iid": f"No {PAPER_HELD_OUT}", "test_held_out": PAPER_HELD_OUT.capitalize()}


def _beside_paper(groups: Sequence[Group], splits: dict[str, str]) -> Table:
    rows = []
    for label, group in distinct_labels(groups):
        model = group.model.removesuffix("_small").removesuffix("_original")
        paper = PAPER.get(model, {}).get(group.trained_on)
        row = [label, group.input, group.trained_on, str(len(group.records))]
        for place, split in enumerate(splits):
            row += [group.cell(split), f"{paper[place]:.2f}" if paper else ""]
        rows.append(row)
    headings = [heading for name in splits.values() for heading in (name, "Paper")]
    return Table(["Model", "Input", "Trained on", "Seeds", *headings], rows)


def _table3(groups: Sequence[Group]) -> Table:
    return _beside_paper([g for g in groups if g.hops], HOP_SPLITS)


def _table4(groups: Sequence[Group]) -> Table:
    return _beside_paper(
        [g for g in groups if g.trained_on.startswith("no_red_cubes")], HELD_OUT_SPLITS
    )


def _hops_in_a_world(groups: Sequence[Group]) -> Table:
    """Table 3 for any world: answer accuracy, and then program accuracy."""
    rows = [
        [
            group.label,
            trained_on[0],
            str(len(group.records)),
            *(group.cell(split) for split in HOP_SPLITS),
            *(group.cell(split, PROGRAMS).partition(" ")[0] for split in HOP_SPLITS),
        ]
        for group in sorted(groups, key=lambda group: (group.model == "chart", group.label))
        if group.values("test_1hop") and (trained_on := re.search(r"\d+hop", group.trained_on))
    ]
    programs = (f"Programs, {name}" for name in HOP_SPLITS.values())
    return Table(["Model", "Trained on", "Seeds", *HOP_SPLITS.values(), *programs], rows)


def _headline(groups: Sequence[Group]) -> Table:
    """Answer accuracy after training on one hop, from pixels where that was measured."""
    models: dict[str, dict[str, dict[str, Group]]] = defaultdict(lambda: defaultdict(dict))
    for label, group in distinct_labels(groups):
        if group.trained_on in ("1hop", "no_red_cubes"):
            models[label][group.input][group.trained_on] = group
    columns = dict.fromkeys(HOP_SPLITS, "1hop") | {"test_held_out": "no_red_cubes"}
    rows = []
    for label, by_input in models.items():
        # A parser is shown from scenes if only they fill its row.
        source = max(by_input, key=lambda each: (len(by_input[each]), each == "pixels"))
        runs = by_input[source]
        seeds = " and ".join(dict.fromkeys(str(len(group.records)) for group in runs.values()))
        cells = (runs[on].cell(split) if on in runs else "" for split, on in columns.items())
        rows.append([label, source, seeds, *(cell.partition(" ")[0] for cell in cells)])
    return Table(
        ["Model", "Input", "Seeds", *HOP_SPLITS.values(), f"Unseen {PAPER_HELD_OUT}"], rows
    )


def _other_hops(groups: Sequence[Group]) -> Table:
    """What a sequence parser's right answers are worth at lengths that training did not have."""
    rows = [
        [
            f"{label}, {group.trained_on}",
            f"{hops}hop",
            group.cell(split := f"test_{hops}hop"),
            group.cell(split, PROGRAMS),
            group.cell(split, "right_from_wrong_program"),
            group.cell(f"{split}_strict"),
        ]
        for label, group in distinct_labels(groups)
        if group.input == "scenes" and group.hops and group.model not in ("chart", "recursive")
        for hops in (1, 2, 3)
        if hops != group.hops
    ]
    headings = ["Answers", "Programs", "Right answers from wrong programs", "Answers, strict split"]
    return Table(["Model, trained on", "Tested on", *headings], rows)


def _mean_and_worst(values: Sequence[float]) -> str:
    """The worst seed is given where it is below the mean."""
    if not values:
        return ""
    mean, worst = f"{statistics.mean(values):.3f}", f"{min(values):.3f}"
    return mean if mean == worst else f"{mean} ({worst})"


def _by_hops(groups: Sequence[Group]) -> Table:
    """Program accuracy."""
    parsers = [group for group in groups if group.input == "scenes" and group.splits_by_hops()]
    columns = sorted({hops for group in parsers for hops in group.splits_by_hops()})

    def cell(group: Group, hops: int) -> str:
        return _mean_and_worst(group.values(group.splits_by_hops().get(hops, ""), PROGRAMS))

    rows = [[g.config, str(len(g.records)), *(cell(g, hops) for hops in columns)] for g in parsers]
    return Table(["Config", "Seeds", *(f"{hops}-hop" for hops in columns)], rows)


def _by_split(groups: Sequence[Group]) -> Table:
    """Answer accuracy, with a column for each parser's config."""
    groups = [group for group in groups if group.input == "scenes"]
    splits = dict.fromkeys(split for group in groups for split in group.records[0]["splits"])
    rows = [[split, *(_mean_and_worst(g.values(split)) for g in groups)] for split in splits]
    return Table(["Split", *(f"{g.config} {g.changes}".strip() for g in groups)], rows)


def _held_out(groups: Sequence[Group]) -> Table:
    """Answer accuracy within training's distribution and outside it, and programs outside it."""
    held_out = distinct_labels([group for group in groups if group.values("test_held_out")])
    splits = list(dict.fromkeys(group.trained_on for _, group in held_out))
    rows = [
        [
            group.config.partition(":")[2] or group.trained_on,
            label,
            str(len(group.records)),
            *(_mean_and_worst(group.values(split)) for split in HELD_OUT_SPLITS),
            _mean_and_worst(group.values("test_held_out", EQUIVALENT)),
            _mean_and_worst(group.values("test_held_out", MAJORITY_RATE)),
        ]
        for label, group in sorted(held_out, key=lambda each: splits.index(each[1].trained_on))
    ]
    headings = ["In distribution", "Held out", "Held-out programs", "Majority baseline"]
    return Table(["Split", "Model", "Seeds", *headings], rows)


def _every_split(groups: Sequence[Group]) -> Table:
    rows = [
        [
            group.config,
            group.changes,
            group.input,
            split,
            str(len(group.records)),
            *(group.cell(split, metric) for metric in (ANSWERS, PROGRAMS, "majority_rate")),
        ]
        for group in groups
        for split in group.records[0]["splits"]
    ]
    headings = ["Config", "Overrides", "Input", "Split", "Seeds", "Answers", "Programs", "Majority"]
    return Table(headings, rows)


def _study(key: str, splits: dict[str, str]) -> Callable[[Sequence[Group]], Table]:
    """Program accuracy against the value that the study gives to one key of the config."""

    def table(groups: Sequence[Group]) -> Table:
        rows = [
            [
                series(group),
                str(group.overrides[key]),
                str(len(group.records)),
                *(group.cell(split, PROGRAMS) for split in splits),
            ]
            for group in groups
            if key in group.overrides
        ]
        return Table(["Parser", key, "Seeds", *splits.values()], rows)

    return table


def series(group: Group) -> str:
    return f"{group.label}, with search" if group.overrides.get("search.steps") else group.label


TABLES: dict[str, Callable[[Sequence[Group]], Table]] = {
    "table3": _table3,
    "table4": _table4,
    "hops_in_a_world": _hops_in_a_world,
    "headline": _headline,
    "other_hops": _other_hops,
    "by_hops": _by_hops,
    "by_split": _by_split,
    "held_out": _held_out,
    "every_split": _every_split,
    "shots": _study("data.shots", HELD_OUT_SPLITS),
    "programs": _study("supervised.programs", HOP_SPLITS),
    "curricula": _study("curriculum", HOP_SPLITS | {"test_5hop": "5-hop"}),
}
