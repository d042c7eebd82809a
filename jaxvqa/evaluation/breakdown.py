"""Accuracy by the number of hops, and by the type of question."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any

from jaxvqa.evaluation.intervals import Accuracy
from jaxvqa.evaluation.tables import Table
from jaxvqa.symbolic.questions import Answer, Question

# By a program's last operator. CLEVR-Math's arithmetic gives counts too.
_TYPES = {
    **dict.fromkeys(("count", "addition", "subtraction"), "count"),
    "exist": "exist",
    **dict.fromkeys(("equal_integer", "less_than", "greater_than"), "compare_integer"),
    "equal_among": "other",
}
_BY_VERB = {"query": "query_attribute", "equal": "compare_attribute"}
_TYPE_ORDER = ("count", "exist", "compare_integer", *_BY_VERB.values(), "other", "none")


def question_type(question: Question) -> str:
    """As its file says; or else one of CLEVR's five, "other", or "none" if it has no program."""
    if question.type:
        return question.type
    if not question.program:
        return "none"
    verb = (last := question.program[-1].operator).partition("_")[0]
    return _TYPES.get(last) or next((v for k, v in _BY_VERB.items() if verb.endswith(k)), "other")


class Tally:
    """The accuracy on some questions, beside the majority baseline."""

    def __init__(self) -> None:
        self._outcomes: list[tuple[int, bool]] = []
        self._truths: Counter[Answer | None] = Counter()

    def add(self, question: Question, right: bool) -> None:
        self._outcomes.append((question.image_index, right))
        self._truths[question.answer] += 1

    def to_json(self) -> dict[str, Any]:
        majority = max(self._truths.values()) / self._truths.total()
        return Accuracy.of(self._outcomes).to_json() | {"majority": majority}


GROUPINGS: dict[str, Callable[[Question], str]] = {
    "by_hops": lambda question: str(question.hops).lower(),
    "by_type": question_type,
}


def in_order(groups: Collection[str]) -> list[str]:
    """CLEVR's types in their usual order; or else numbers by size, then words, then "none"."""
    if all(name in _TYPE_ORDER for name in groups):
        return sorted(groups, key=_TYPE_ORDER.index)
    return sorted(groups, key=lambda n: (n == "none", len(n) if n.isdecimal() else math.inf, n))


class Breakdown:
    def __init__(self) -> None:
        self.overall = Tally()
        self._groups: dict[str, dict[str, Tally]] = {key: defaultdict(Tally) for key in GROUPINGS}

    def add(self, question: Question, right: bool) -> None:
        if question.answer is not None:
            self.overall.add(question, right)
            for key, group_of in GROUPINGS.items():
                self._groups[key][group_of(question)].add(question, right)

    def to_json(self) -> dict[str, Any]:
        return {
            key: {name: tallies[name].to_json() for name in in_order(tallies)}
            for key, tallies in self._groups.items()
        }


def by_hops(records: Mapping[int | None, Any]) -> dict[str, Any]:
    """Each record's JSON, in order of hops, with questions that have none last."""
    order = sorted(records, key=lambda hops: (hops is None, hops))
    return {str(hops).lower(): records[hops].to_json() for hops in order}


def accuracy_table(heading: str, tallies: Mapping[str, Mapping[str, Any]]) -> Table:
    rows = [
        [
            name,
            *(str(row[key]) for key in ("count", "correct")),
            f"{row['accuracy']:.1%}",
            " to ".join(f"{end:.1%}" for end in row["interval"]),
            f"{row['majority']:.1%}",
        ]
        for name, row in tallies.items()
    ]
    return Table([heading, "questions", "correct", "accuracy", "95% interval", "majority"], rows)


def describe_breakdown(result: Mapping[str, Any]) -> list[str]:
    """The table by hops and that by type, unless all the questions are alike in that respect."""
    parts = {heading: result.get(f"by_{heading}", {}) for heading in ("hops", "type")}
    return [accuracy_table(name, rows).text() for name, rows in parts.items() if len(rows) > 1]
