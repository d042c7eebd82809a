"""The verdict on each reply, and the score of all of them."""

import collections
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Literal

from jaxvqa.errors import InputError
from jaxvqa.evaluation.breakdown import Breakdown
from jaxvqa.evaluation.intervals import Accuracy
from jaxvqa.replies.free_text import HEURISTIC, RULES, find_statement
from jaxvqa.scoring.answer_keys import AnswerVocabulary
from jaxvqa.scoring.prediction_records import PredictionRecord
from jaxvqa.symbolic.questions import Answer, Question

Status = Literal["correct", "wrong", "unparsed", "missing"]


@dataclasses.dataclass(frozen=True)
class Verdict:
    question: Question
    status: Status
    reply: str | None = None
    found: Answer | None = None
    rule: str | None = None  # the one of `RULES` that found it

    def to_json(self) -> dict[str, Any]:
        return {
            "question_index": self.question.question_index,
            "question": self.question.text,
            "hops": self.question.hops,
            "status": self.status,
            "truth": self.question.answer,
            "found": self.found,
            "rule": self.rule,
            "reply": self.reply,
            "split": self.question.split,
        }


@dataclasses.dataclass(frozen=True)
class Score:
    """A verdict for every question. Unparsed and missing answers count as wrong."""

    verdicts: tuple[Verdict, ...]
    duplicate_ids: tuple[int, ...]  # answered more than once; the first answer counts
    unknown_ids: tuple[int | str, ...]  # answered, but not asked
    mismatched_ids: tuple[int, ...]  # the prediction quotes another question
    answer_column: str | None
    id_column: str | None
    other_splits: int = 0  # predictions that were left out, being for splits that were not asked
    splits: dict[str, "Score"] = dataclasses.field(default_factory=dict)  # if there are several
    unanswered_splits: tuple[str, ...] = ()  # those of a benchmark that are not in this score

    @functools.cached_property
    def accuracy(self) -> Accuracy:
        return Accuracy.of((v.question.image_index, v.status == "correct") for v in self.verdicts)

    @property
    def problems(self) -> dict[str, Sequence[int | str]]:
        def having(status: Status) -> list[int]:
            return [v.question.question_index for v in self.verdicts if v.status == status]

        return {
            "unparsed": having("unparsed"),
            "missing": having("missing"),
            "duplicate": self.duplicate_ids,
            "unknown": self.unknown_ids,
            "mismatched": self.mismatched_ids,
        }

    def to_json(self) -> dict[str, Any]:
        problems, rules = self.problems, collections.Counter(v.rule for v in self.verdicts)
        breakdown = Breakdown()
        for verdict in self.verdicts:
            breakdown.add(verdict.question, verdict.status == "correct")
        return {
            **breakdown.overall.to_json(),
            **breakdown.to_json(),
            **{name: len(ids) for name, ids in problems.items()},
            **{f"{name}_ids": list(ids) for name, ids in problems.items()},
            "by_rule": {rule: rules[rule] for rule in RULES},
            "other_splits": self.other_splits,
            "answer_column": self.answer_column,
            "id_column": self.id_column,
            "splits": {name: each.to_json() for name, each in self.splits.items()},
            "unanswered_splits": list(self.unanswered_splits),
        }


def judge(
    question: Question,
    prediction: PredictionRecord | None,
    vocabulary: AnswerVocabulary,
    strict: bool = False,
) -> Verdict:
    if question.answer is None:
        raise InputError(f"question {question.question_index} has no answer to score against")
    if prediction is None:
        return Verdict(question, "missing")
    reply = prediction.reply or ""
    said = reply.removeprefix(prediction.question or "")
    found, rule = find_statement(said, vocabulary.wanted(question), question.text)
    if found is None or (rule == HEURISTIC and (strict or prediction.cut_off)):
        return Verdict(question, "unparsed", prediction.reply)
    return Verdict(question, "correct" if found == question.answer else "wrong", reply, found, rule)
