"""The records of a sweep, gathered over seeds."""

import dataclasses
import json
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from jaxvqa.sweeps.runs import FROM_PIXELS, Record

ANSWERS, PROGRAMS, EQUIVALENT = "answer_accuracy", "program_accuracy", "equivalent_programs"
MAJORITY_RATE = "majority_rate"
MODELS = {
    "nsvqa": "NS-VQA",
    "nsvqa_original": "NS-VQA, original schedule",
    "nsvqa_small": "NS-VQA, narrow",
    "chart": "Chart parser",
    "recursive": "Role tagger",
    "concepts": "Concept learner",
    "clip": "CLIP",
    "clip_small": "CLIP, small, from scratch",
    "vilt": "ViLT",
    "vilt_small": "ViLT, small, from scratch",
    "clip_frozen": "Frozen CLIP",
    "vilt_frozen": "Frozen ViLT",
    "siglip": "SigLIP, linear head",
    "siglip_frozen": "Frozen SigLIP, linear head",
    "siglip_fusion": "SigLIP, fusion head",
    "siglip_fusion_frozen": "Frozen SigLIP, fusion head",
    "question_only": "Question only",
}
_INPUTS = {"annotated scenes": "scenes", "the questions alone": "none"}


@dataclasses.dataclass(frozen=True)
class Group:
    """The seeds of one config, answering from one kind of input."""

    config: str
    overrides: dict[str, Any]
    input: str  # "scenes", "pixels" or "none"
    records: list[Record]
    namesakes: bool = False  # whether another config has the same label and training split

    @property
    def model(self) -> str:
        return self.records[0]["model"]

    @property
    def trained_on(self) -> str:
        return self.records[0]["trained_on"]

    @property
    def hops(self) -> int | None:
        """How many hops training had, if it was on one of the paper's hop splits."""
        return int(match[1]) if (match := re.fullmatch(r"(\d+)hop", self.trained_on)) else None

    @property
    def label(self) -> str:
        parts = [MODELS.get(self.model, self.model), *self.records[0]["notes"]]
        return ", ".join([*parts, self.config] if self.namesakes else parts)

    @property
    def changes(self) -> str:
        return " ".join(f"{key}={value}" for key, value in sorted(self.overrides.items()))

    def values(self, split: str, metric: str = ANSWERS) -> list[float]:
        metrics = (record["splits"].get(split, {}) for record in self.records)
        found = (({EQUIVALENT: each.get(PROGRAMS)} | each).get(metric) for each in metrics)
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
    found: dict[tuple[str, str, str], Group] = {}
    for record in records:
        views = {_INPUTS.get(record["input"]) or record["input"]: record}
        if FROM_PIXELS in record:
            views["pixels"] = record | {"splits": record[FROM_PIXELS]}
        overrides = record.get("overrides", {})
        for source, view in views.items():
            key = (record["config"], json.dumps(overrides, sort_keys=True), source)
            found.setdefault(key, Group(key[0], overrides, source, [])).records.append(view)
    configs = Counter(
        key[:2] for key in {(g.label, g.trained_on, g.config) for g in found.values()}
    )
    groups = [
        dataclasses.replace(g, namesakes=configs[g.label, g.trained_on] > 1) for g in found.values()
    ]
    order = {model: place for place, model in enumerate(MODELS)}
    return sorted(groups, key=lambda g: (order.get(g.model, len(order)), g.input != "scenes"))


def distinct_labels(groups: Sequence[Group]) -> list[tuple[str, Group]]:
    """Each group under its label, with its overrides where that label's runs differ in them.

    So runs that share a row or a line always share their overrides, whatever they trained on.
    """
    variants = Counter(label for label, _ in {(group.label, group.changes) for group in groups})
    return [
        (f"{g.label}, {g.changes}" if g.changes and variants[g.label] > 1 else g.label, g)
        for g in groups
    ]
