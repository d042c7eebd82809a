"""Weighs the executor's answers about a photograph against those that training found common."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxvqa.models.photographs.execution import referent
from jaxvqa.symbolic.programs import Program
from jaxvqa.symbolic.questions import Answer
from jaxvqa.worlds.gqa import likeness, words

Answers = Mapping[Answer, float]  # probabilities, the likeliest first
Counts = Mapping[str, Mapping[str, int]]  # of each answer, in each context

LEVELS = 5  # of context
FEATURES = 6 + LEVELS
_CANDIDATES = 12  # from the executor, and again from the counts
_BACKING_OFF = 3.0  # a context's counts are smoothed by so many answers from the next broader one
_UNLIKELY = 1e-4
# How far the executor is trusted without training: its probabilities are raised to the first
# power and scaled to add up to the second. They were set on GQA's testdev questions, but for
# counting, which those never ask for.
_TRUST = {"name": (1.5, 0.8), "choice": (1.5, 0.9), "position": (1.5, 1), "count": (1, 0.6)}
_TRUST |= {"attribute": (1, 1), "existence": (0.25, 1), "quality": (0.5, 1), "comparison": (0.6, 1)}


def kind_of(program: Program) -> str:
    match (last := program[-1]).operator:
        case "query":
            is_side = last.values[0] in words.POSITIONS
            return "name" if last.values == ("name",) else "position" if is_side else "attribute"
        case "which" | "which_relation":
            return "position" if set(_offered(program)) <= words.SIDES.keys() else "choice"
        case "belongs" if program[last.inputs[1]].values[:1] in [(s,) for s in words.SIDES]:
            return "position"
        case "belongs" | "both_belong":
            return "quality"
        case "exist" | "both" | "either":
            return "existence"
    return "count" if last.operator == "count" else "comparison"


def calibrated(program: Program, answers: Answers) -> Answers:
    """The same order, with probabilities that are nearer to how often such answers are right."""
    power, total = _TRUST[kind_of(program)]
    weights = np.array([*answers.values()]).clip(_UNLIKELY**2) ** power
    return dict(zip(answers, (total * weights / weights.sum()).tolist(), strict=True))


def _offered(program: Program) -> list[str]:
    """The only answers that the question allows, if it names them."""
    if program[-1].operator == "compare":
        return [referent(program, at).noun for at in program[-1].inputs]
    return [node.values[0] for node in program if node.operator == "option"]


def contexts(program: Program) -> list[str]:
    """What a question asks, ever more narrowly: "query[color]", then that of a "car", and so on."""
    last, offered = program[-1], sorted(_offered(program))
    noun, link, other = likeness.form(referent(program, last.inputs[0]).noun), "", ""
    for node in program:
        if node.operator in ("relate", "converse"):
            verb, place = likeness.relation(*node.values)
            link = f"{node.operator} {place or verb}"
            other = likeness.form(referent(program, *node.inputs).noun)
    asked = " ".join([last.token, *offered])
    if last.operator == "belongs":
        asked += f" {program[last.inputs[1]].token}"
    broadest = last.token if offered or last.inputs[1:] else f"{last.token} {bool(noun)}"
    narrowest = (asked, noun, link, other)
    parts = [(broadest,), *(narrowest[:size] for size in range(1, LEVELS))]
    return ["|".join((str(level), *part)) for level, part in enumerate(parts)]


def count_answers(asked: Iterable[tuple[Program, Answer]]) -> dict[str, Counter[str]]:
    counts = defaultdict[str, Counter[str]](Counter)
    for program, answer in asked:
        for context in contexts(program):
            counts[context][str(answer)] += 1
    return dict(counts)


def prior(program: Program, counts: Counts) -> Answers:
    """What to answer without a look at the picture."""
    offered = _offered(program)
    found = dict.fromkeys(offered, 1 / max(len(offered), 1))
    for context in contexts(program):
        own = {k: n for k, n in counts.get(context, {}).items() if not offered or k in offered}
        total = sum(own.values()) + _BACKING_OFF
        found = {
            k: (own.get(k, 0) + _BACKING_OFF * found.get(k, 0)) / total for k in {**found, **own}
        }
    is_count = program[-1].operator == "count"
    ordered = sorted(found.items(), key=lambda each: -each[1])
    return {int(k) if is_count and k.isdecimal() else k: chance for k, chance in ordered}


def features(
    program: Program, answers: Answers, seen: Mapping[str, float], counts: Counts
) -> tuple[list[Answer], Float[np.ndarray, "candidates+1 features"]]:
    """The candidates, and a row for each. The last row stands for any other answer."""
    blind, kind = prior(program, counts), kind_of(program)
    is_open = kind in ("name", "attribute", "count")
    usual = list(blind)[:_CANDIDATES] if is_open else []
    candidates = list(dict.fromkeys([*list(answers)[:_CANDIDATES], *usual]))
    levels = [counts.get(context, {}) for context in contexts(program)]
    rows = [
        [
            math.log(answers.get(each, 0) + _UNLIKELY),
            answers.get(each, 0),
            math.log(blind.get(each, 0) + _UNLIKELY),
            max(seen.get(str(each), -6), -6) / 2 if kind == "name" else each == "yes",
            each not in answers,
            *(math.log1p(level.get(str(each), 0)) for level in levels),
            0,
        ]
        for each in candidates
    ]
    return candidates, np.array([*rows, [0] * (FEATURES - 1) + [1]], float)


@dataclasses.dataclass(frozen=True)
class Reranker:
    """A log-linear model, with `FEATURES` weights for each kind of question that training had."""

    counts: Counts
    weights: Mapping[str, Sequence[float]]

    def __call__(self, program: Program, answers: Answers, seen: Mapping[str, float]) -> Answers:
        if (weights := self.weights.get(kind_of(program))) is None:
            return calibrated(program, answers)
        candidates, rows = features(program, answers, seen, self.counts)
        chances = softmax(rows @ weights)[:-1].tolist()
        return dict(sorted(zip(candidates, chances, strict=True), key=lambda each: -each[1]))
