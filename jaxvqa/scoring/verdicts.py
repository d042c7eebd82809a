"""Scores anybody's predictions against a questions file."""

import collections
import dataclasses
import re
from collections.abc import Sequence
from typing import Any, Literal

from jaxvqa.errors import InputError, located
from jaxvqa.evaluation.hop_counts import by_hop_order, hop_count, hop_label
from jaxvqa.evaluation.intervals import Accuracy
from jaxvqa.scoring.free_text import find_answer
from jaxvqa.scoring.mentions import answer_type
from jaxvqa.scoring.prediction_files import read_predictions
from jaxvqa.scoring.prediction_records import PredictionFile, PredictionRecord
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.json_records import parse_records
from jaxvqa.symbolic.question_files import question_despite_program
from jaxvqa.symbolic.questions import Answer, Question

Status = Literal["correct", "wrong", "unparsed", "missing"]


@dataclasses.dataclass(frozen=True)
class Verdict:
    question: Question
    status: Status
    reply: str | None = None
    found: Answer | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "question_index": self.question.question_index,
            "question": self.question.text,
            "hops": self.question.hops,
            "status": self.status,
            "truth": self.question.answer,
            "found": self.found,
            "reply": self.reply,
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
        problems = self.problems
        return {
            **self.accuracy.to_json(),
            "majority": self.majority,
            "by_hops": {hop_label(hops): each.to_json() for hops, each in self.by_hops.items()},
            **{name: len(ids) for name, ids in problems.items()},
            **{f"{name}_ids": list(ids) for name, ids in problems.items()},
            "answer_column": self.answer_column,
            "id_column": self.id_column,
        }


def score_files(
    questions_path: PathLike, predictions_path: PathLike, answer_column: str | None = None
) -> Score:
    questions = _answer_key(questions_path)
    predictions = read_predictions(predictions_path, answer_column)
    with located(predictions_path):
        return score(questions, predictions)


def score(questions: Sequence[Question], predictions: PredictionFile) -> Score:
    """Judges the predictions; each question needs an answer and its own `question_index`."""
    asked = {question.question_index for question in questions}
    first: dict[int, PredictionRecord] = {}
    duplicate, unknown = {}, []
    for index, prediction in _with_question_indices(questions, predictions):
        if isinstance(index, str) or index not in asked:
            unknown.append(index)
        elif index in first:
            duplicate[index] = True
        else:
            first[index] = prediction
    pairs = [(question, first.get(question.question_index)) for question in questions]
    return Score(
        verdicts=tuple(_judge(*pair) for pair in pairs),
        duplicate_ids=tuple(duplicate),
        unknown_ids=tuple(unknown),
        mismatched_ids=tuple(
            question.question_index
            for question, prediction in pairs
            if prediction and prediction.question
            if _letters(question.text) not in _letters(prediction.question)
        ),
        answer_column=predictions.answer_column,
        id_column=predictions.id_column,
    )


def _answer_key(path: PathLike) -> list[Question]:
    seen = set()

    def parse(record: Any, position: int) -> Question:
        # Scoring looks at no image, so a file need not name one.
        placed = record | {"image_index": 0} if isinstance(record, dict) else record
        question, _ = question_despite_program(placed, position)
        if question.answer is None:
            raise InputError("it has no 'answer' to score against")
        if question.question_index in seen:
            raise InputError(f"question_index {question.question_index} is used twice")
        seen.add(question.question_index)
        return dataclasses.replace(question, program=None, hops=hop_count(question))

    return list(parse_records(path, "questions", parse))


def _with_question_indices(
    questions: Sequence[Question], predictions: PredictionFile
) -> list[tuple[int | str, PredictionRecord]]:
    items, indices = predictions.items, [question.question_index for question in questions]
    if predictions.id_column == "doc_id":
        at: dict[object, int] = dict(enumerate(indices))
        return [(at.get(item.id, f"doc_id {item.id}"), item) for item in items]
    if identified := [(item.id, item) for item in items if item.id is not None]:
        return identified
    if len(items) > len(questions):
        # Blank lines may be spacing; any other surplus shifts every answer after it.
        items = tuple(item for item in items if item.reply is not None)
        if len(items) != len(questions):
            raise InputError(
                f"{len(predictions.items)} answers without ids for {len(questions)} questions; "
                "write one answer a line, or give each a question_index"
            )
    return list(zip(indices, items, strict=False))


def _judge(question: Question, prediction: PredictionRecord | None) -> Verdict:
    if question.answer is None:
        raise InputError(f"question {question.question_index} has no answer to score against")
    if prediction is None:
        return Verdict(question, "missing")
    reply = prediction.reply or ""
    wanted = answer_type(question.answer)
    found = find_answer(reply, wanted, question.text)
    if found is None:
        return Verdict(question, "unparsed", prediction.reply)
    # A truth from outside CLEVR's words gets the reply's treatment, so that equal texts agree.
    truth = question.answer if wanted else find_answer(str(question.answer), None)
    return Verdict(question, "correct" if found == truth else "wrong", reply, found)


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text.lower())
