"""The records of a sweep, gathered over seeds."""

import dataclasses
import json
import re
import statistics
from collections.abc import Iterable
from typing import Any

from jaxvqa.sweeps.runs import FROM_PIXELS, Record

ANSWERS, PROGRAMS = "answer_accuracy", "program_accuracy"
MODELS = {
    "nsvqa": "NS-VQA",
    "nsvqa_original": "NS-VQA, original schedule",
    "nsvqa_small": "NS-VQA, narrow",
    "recursive": "Recursive",
    "clip": "CLIP",
    "clip_small": "CLIP, small, from scratch",
    "vilt": "ViLT",
    "vilt_small": "ViLT, small, from scratch",
    "question_only": "Question only",
}
# Overrides that a label mentions.
_NOTES = (
    ("model.tokenizer", "original", "original tokenizer"),
    ("data.strict", True, "strict splits"),
)
_NAME = re.compile(r"(.*)_(\dhop|1to3hops|no_red_cubes)")


@dataclasses.dataclass(frozen=True)
class Group:
    """The seeds of one config, answering from one kind of input."""

    config: str
    overrides: dict[str, Any]
    input: str  # "scenes", "pixels" or "none"
    records: list[Record]

    @property
    def model(self) -> str:
        return match[1] if (match := _NAME.fullmatch(self.config)) else self.config

    @property
    def trained_on(self) -> str:
        return match[2] if (match := _NAME.fullmatch(self.config)) else ""

    @property
    def label(self) -> str:
        notes = [note for key, value, note in _NOTES if self.overrides.get(key) == value]
        return ", ".join([MODELS.get(self.model, self.model), *notes])

    def values(self, split: str, metric: str = ANSWERS) -> list[float]:
        found = (record["splits"].get(split, {}).get(metric) for record in self.records)
        return [value for value in found if value is not None]

    def cell(self, split: str, metric: str = ANSWERS) -> str:
        """The mean and, over several seeds, the standard deviation."""
        if not (values := self.values(split, metric)):
            return ""
        spread = f" ± {statistics.stdev(values):.3f}" if len(values) > 1 else ""
        return f"{statistics.mean(values):.3f}{spread}"

    def splits_by_hops(self) -> dict[int, str]:
        """The test split for each number of hops; a strict one only where there is no other."""
        names = sorted(self.records[0]["splits"], key=len, reverse=True)
        found = {int(m[1]): name for name in names if (m := re.match(r"test_(\d+)hop", name))}
        return dict(sorted(found.items()))


def gather(records: Iterable[Record]) -> list[Group]:
    groups: dict[tuple[str, str, str], Group] = {}
    for record in records:
        stated = record.get("input", "pixels")
        views = {"scenes" if "scenes" in stated else stated: record}
        if record["config"].startswith("question_only"):
            views = {"none": record}
        if FROM_PIXELS in record:
            views["pixels"] = record | {"splits": record[FROM_PIXELS]}
        overrides = record.get("overrides", {})
        for source, view in views.items():
            key = (record["config"], json.dumps(overrides, sort_keys=True), source)
            groups.setdefault(key, Group(key[0], overrides, source, [])).records.append(view)
    order = {model: place for place, model in enumerate(MODELS)}
    return sorted(
        groups.values(), key=lambda g: (order.get(g.model, len(order)), g.input != "scenes")
    )
