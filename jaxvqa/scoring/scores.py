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
from jaxvqa.scoring.answer_keys import AnswerVocabulary, SceneOf
from jaxvqa.scoring.prediction_records import PredictionRecord
from jaxvqa.scoring.written_programs import find_program
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.questions import Answer, Question

Status = Literal["correct", "wrong", "unparsed", "missing"]
NO_SCENE = "there is no scene to run it on"
PROGRAM = "program"  # as a rule: the answer is what the reply's program gives on the scene


@dataclasses.dataclass(frozen=True)
class Verdict:
    question: Question
    status: Status
    reply: str | None = None
    found: Answer | None = None
    rule: str | None = None  # the one of `RULES` that found it, or `PROGRAM`
    program: Tokens | None = None  # the reply's
    error: str | None = None  # why that program has no answer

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
            "question_id": self.question.id,
            "program": self.program,
            "error": self.error,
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
    failed_ids: tuple[int, ...] = ()  # of the missing, those whose every call to an API failed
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
            "failed": self.failed_ids,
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
            "programs": sum(verdict.program is not None for verdict in self.verdicts),
            "failed_programs": sum(verdict.error is not None for verdict in self.verdicts),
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
    scene_of: SceneOf = lambda _: None,
) -> Verdict:
    if question.answer is None:
        raise InputError(f"question {question.question_index} has no answer to score against")
    if prediction is None:
        return Verdict(question, "missing")
    said, world = (prediction.reply or "").removeprefix(prediction.question or ""), vocabulary.world
    program, prose = find_program(said, question.text, world)
    found, rule = find_statement(prose, vocabulary.wanted(question), question.text)
    if rule == HEURISTIC and (strict or prediction.cut_off):
        found = None
    verdict = functools.partial(Verdict, question, reply=prediction.reply)
    # An answer that the model states beside its program is the model's answer.
    if program and (found is None or rule == HEURISTIC) and not prediction.cut_off:
        if scene := scene_of(question):
            verdict, rule = functools.partial(verdict, program=program.tokens), PROGRAM
            try:
                found = program.run(scene)
            except ProgramError as error:
                return verdict("unparsed", error=str(error))
        elif found is None:
            return verdict("unparsed", program=program.tokens, error=NO_SCENE)
    if found is None:
        return verdict("unparsed")
    return verdict("correct" if found == question.answer else "wrong", found=found, rule=rule)
