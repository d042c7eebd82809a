"""Scores anybody's predictions against a questions file."""

import collections
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from jaxvqa.errors import InputError, located
from jaxvqa.evaluation.hop_counts import by_hop_order, hop_label
from jaxvqa.evaluation.intervals import Accuracy
from jaxvqa.scoring.answer_keys import AnswerKey, Id, read_answer_key
from jaxvqa.scoring.free_text import HEURISTIC, RULES, find_answer, find_statement
from jaxvqa.scoring.matching import by_split, match, quotes_another
from jaxvqa.scoring.mentions import answer_type
from jaxvqa.scoring.prediction_files import read_predictions
from jaxvqa.scoring.prediction_records import PredictionFile, PredictionRecord, reply_in
from jaxvqa.storage import fields
from jaxvqa.storage.files import PathLike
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

    @property
    def accuracy(self) -> Accuracy:
        return Accuracy.of(verdict.status == "correct" for verdict in self.verdicts)

    @property
    def majority(self) -> float:
        """The accuracy of always giving the most common answer."""
        answers = collections.Counter(verdict.question.answer for verdict in self.verdicts)
        return max(answers.values()) / len(self.verdicts)

    @property
    def by_hops(self) -> dict[int | None, Accuracy]:
        outcomes = collections.defaultdict(list)
        for verdict in self.verdicts:
            outcomes[verdict.question.hops].append(verdict.status == "correct")
        return {hops: Accuracy.of(outcomes[hops]) for hops in sorted(outcomes, key=by_hop_order)}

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
        return {
            **self.accuracy.to_json(),
            "majority": self.majority,
            "by_hops": {hop_label(hops): each.to_json() for hops, each in self.by_hops.items()},
            **{name: len(ids) for name, ids in problems.items()},
            **{f"{name}_ids": list(ids) for name, ids in problems.items()},
            "by_rule": {rule: rules[rule] for rule in RULES},
            "other_splits": self.other_splits,
            "answer_column": self.answer_column,
            "id_column": self.id_column,
        }


def score_files(
    questions_path: PathLike,
    predictions_path: PathLike,
    answer_column: str | None = None,
    *,
    id_column: str | None = None,
    split: str | None = None,
    strict: bool = False,
) -> Score:
    """Scores a file of predictions, or refuses it if it can be read in two ways.

    Args:
        answer_column, id_column: the predictions' replies and ids; "order" stands for no ids.
        split: the one split to score, where either file has several.
        strict: leaves unparsed a reply whose answer only the heuristic for reasoning finds.
    """
    key = read_answer_key(questions_path)
    file = read_predictions(predictions_path, answer_column)
    with located(predictions_path):
        same = Path(questions_path).samefile(predictions_path)
        if same and not answer_column and file.answer_column in fields.TRUTH_COLUMNS:
            raise InputError("this is the questions file; name its replies with --answer_column")
        result, answered = _score(key, file, id_column, split, strict)
        if answer_column is None:
            _check_replies(result, answered, file, strict)
    return result


def score(questions: Sequence[Question], predictions: PredictionFile) -> Score:
    """Judges the predictions; each question needs an answer and its own `question_index`."""
    return _score(AnswerKey(questions, [{}] * len(questions)), predictions)[0]


def _score(
    whole: AnswerKey,
    file: PredictionFile,
    id_column: str | None = None,
    split: str | None = None,
    strict: bool = False,
) -> tuple[Score, list[tuple[Question, PredictionRecord]]]:
    pairs: list[tuple[Question, PredictionRecord | None]] = []
    duplicate: list[int] = []
    unknown: list[Id] = []
    used, left_out = None, len(file.items)
    for key, items in by_split(whole, file.items, split):
        matching, first = match(key, file, items, id_column), dict[int, PredictionRecord]()
        used, left_out = matching.column or used, left_out - len(items)
        for item, position, own in zip(
            matching.items, matching.positions, matching.ids, strict=True
        ):
            if position is None:
                unknown.append(f"doc_id {own}" if used == "doc_id" else own)
            elif position in first:
                duplicate.append(key.questions[position].question_index)
            else:
                first[position] = item
        pairs += [(question, first.get(at)) for at, question in enumerate(key.questions)]
    answered = [(question, item) for question, item in pairs if item]
    result = Score(
        verdicts=tuple(_judge(question, item, strict) for question, item in pairs),
        duplicate_ids=tuple(dict.fromkeys(duplicate)),
        unknown_ids=tuple(unknown),
        mismatched_ids=tuple(q.question_index for q, item in answered if quotes_another(item, q)),
        answer_column=file.answer_column,
        id_column=used,
        other_splits=left_out,
    )
    return result, answered


def _check_replies(
    result: Score,
    answered: list[tuple[Question, PredictionRecord]],
    file: PredictionFile,
    strict: bool,
) -> None:
    """Refuses a file in which another column could be the replies, and would score otherwise."""
    rivals = fields.all_present(fields.REPLY_COLUMNS, file.columns)[1:]
    if file.answer_column in fields.TRUTH_COLUMNS and result.accuracy.correct == len(answered):
        rivals = [name for name in file.columns if not fields.is_familiar(name)]
    for column in rivals:
        try:
            replies = [reply_in(item.fields, column, column) for _, item in answered]
        except InputError:
            continue  # it holds lists or objects, which are no replies
        verdicts = [
            _judge(question, PredictionRecord(None, reply), strict)
            for (question, _), reply in zip(answered, replies, strict=True)
        ]
        correct = sum(verdict.status == "correct" for verdict in verdicts)
        if correct != result.accuracy.correct and any(v.rule for v in verdicts):
            raise InputError(
                f"the replies could be under {file.answer_column!r} or {column!r}, which score "
                "differently; say which with --answer_column"
            )


def _judge(question: Question, prediction: PredictionRecord | None, strict: bool) -> Verdict:
    if question.answer is None:
        raise InputError(f"question {question.question_index} has no answer to score against")
    if prediction is None:
        return Verdict(question, "missing")
    reply, wanted = prediction.reply or "", answer_type(question.answer)
    found, rule = find_statement(reply, wanted, question.text)
    if found is None or (rule == HEURISTIC and (strict or prediction.cut_off)):
        return Verdict(question, "unparsed", prediction.reply)
    # A truth from outside CLEVR's words gets the reply's treatment, so that equal texts agree.
    truth = question.answer if wanted else find_answer(str(question.answer), None)
    return Verdict(question, "correct" if found == truth else "wrong", reply, found, rule)
