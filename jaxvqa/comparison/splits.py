"""One split of a comparison, with the models that answer it."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jaxvqa.comparison.benchmark import Benchmark
from jaxvqa.comparison.estimates import Outcomes
from jaxvqa.comparison.mistakes import Mistakes
from jaxvqa.comparison.seeds import Scores
from jaxvqa.comparison.significance import paired_p
from jaxvqa.evaluation.breakdown import GROUPINGS, in_order
from jaxvqa.symbolic.questions import Question

Groups = dict[str, dict[str, list[int]]]  # such as "by_hops", then "2": its questions' positions


class ComparedSplit:
    def __init__(self, benchmark: Benchmark, name: str, models: Mapping[str, Scores]) -> None:
        self.name = name
        self.models = {model: s.splits[name] for model, s in models.items() if name in s.splits}
        self.questions = next(iter(self.models.values())).questions
        held_out = benchmark.held_out_in(name, self.questions)
        self.groups = groups_of(self.questions) | {"by_held_out": held_out}
        self.mistakes = Mistakes(benchmark, name, self.models)

    def summary(self, model: str) -> dict[str, Any]:
        record = summary(self.models[model], self.groups)
        wrong = record["count"] - sum(record[key] for key in ("correct", "unparsed", "missing"))
        own = {key: value for key, value in record.items() if not key.endswith("splits")}
        return own | {"wrong": wrong} | self.mistakes.diagnosis(model)

    def pairs(self) -> Iterator[dict[str, Any]]:
        for names in itertools.combinations(self.models, 2):
            first, second = (self.models[name].outcomes for name in names)
            yield {
                "models": list(names),
                "split": self.name,
                "scenes": len(np.unique(first.scenes)),
                "difference": float(first.right.mean() - second.right.mean()),
                "p_uncorrected": paired_p(first, second),
            }


def groups_of(questions: Sequence[Question]) -> Groups:
    groups: Groups = {}
    for key, group_of in GROUPINGS.items():
        positions = defaultdict(list)
        for at, question in enumerate(questions):
            positions[group_of(question)].append(at)
        groups[key] = {name: positions[name] for name in in_order(positions)}
    return groups


def summary(scores: Scores, groups: Groups) -> dict[str, Any]:
    """What `score` reports, for all the seeds' answers, with intervals that allow for the seeds."""
    record = {k: v for k, v in scores.total().to_json().items() if not k.endswith("_ids")}

    def tally(positions: list[int]) -> dict[str, Any]:
        truths = Counter(scores.questions[at].answer for at in positions)
        majority = max(truths.values()) / len(positions)
        return _accuracy(scores.outcomes.at(positions)) | {"majority": majority}

    tallies = {key: {name: tally(at) for name, at in each.items()} for key, each in groups.items()}
    return record | _accuracy(scores.outcomes) | tallies


def _accuracy(outcomes: Outcomes) -> dict[str, Any]:
    accuracy, estimate = outcomes.accuracy(), outcomes.estimate()
    interval = list(estimate.widened(accuracy.interval))
    return accuracy.to_json() | {"interval": interval} | estimate.seeds_json()
