"""Predictions, and how to find them among the keys or columns of somebody else's records."""

import dataclasses
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from jaxvqa.errors import InputError, did_you_mean
from jaxvqa.storage.json_records import whole_number

# In order of preference. Harnesses keep the truth under "answer" and the model's reply beside it.
ANSWER_COLUMNS = (
    *("prediction", "predicted_answer", "pred_answer", "predicted", "pred", "model_answer"),
    *("filtered_resps", "resps", "response", "model_response", "model_output", "output"),
    *("completion", "generated_text", "generation", "reply", "answer", "text"),
)
ID_COLUMNS = ("question_index", "question_id", "qid", "doc_id", "index", "idx", "id")
_QUESTION_COLUMNS = ("question", "prompt", "input")


@dataclasses.dataclass(frozen=True)
class PredictionRecord:
    id: int | str | None  # text if it is not a whole number; None if the file has no ids
    reply: str | None  # None if the model gave nothing
    question: str | None = None  # the prompt, where the file repeats it


@dataclasses.dataclass(frozen=True)
class PredictionFile:
    items: tuple[PredictionRecord, ...]
    answer_column: str | None = None
    id_column: str | None = None  # "doc_id" holds positions in the questions file


def column_name(cell: Any) -> str:
    """One spelling for "Question Index", "questionIndex" and "question_index"."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(cell)[:100])
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def first_present(choices: Iterable[str], names: Iterable[str]) -> str | None:
    present = set(names)
    return next((n for choice in choices for n in (choice, choice + "s") if n in present), None)


@dataclasses.dataclass(frozen=True)
class Columns:
    """Recognises the columns of a table or the keys of a record."""

    requested: str | None

    def answer(self, names: Iterable[str]) -> str | None:
        return first_present(
            [column_name(self.requested)] if self.requested else ANSWER_COLUMNS, names
        )

    def header_strength(self, cells: Sequence[Any]) -> int:
        """How much a row looks like the header; a title such as "Predictions" looks less so."""
        names = [column_name(cell) for cell in cells if not is_blank(cell)]
        answers = (4 if len(names) > 1 else 2) if self.answer(names) else 0
        return answers + (2 if first_present(ID_COLUMNS, names) else 0)

    def absent(self, names: Iterable[str]) -> str:
        names = [name for name in names if name]
        shown = ", ".join(names[:12])
        if self.requested:
            return f"no column {self.requested!r}{did_you_mean(self.requested, names)} in: {shown}"
        return f"no column of answers in: {shown}; call it 'prediction' or pass --answer_column"


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def read_id(value: Any) -> int | str:
    try:
        return whole_number(value, "id")
    except InputError:
        return "(blank)" if is_blank(value) else str(value).strip()[:60]


def read_reply(value: Any, place: str) -> str | None:
    while isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else None
    if isinstance(value, list):
        raise InputError(f"{place}: {len(value)} answers to one question; keep one")
    if isinstance(value, dict):
        key = first_present(("content", *ANSWER_COLUMNS), value)
        if key is None:
            raise InputError(f"{place}: the answer is an object with no 'answer' or 'content'")
        return read_reply(value[key], place)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if is_blank(value) or (isinstance(value, float) and math.isnan(value)):
        return None
    return str(value)


def from_records(records: list[tuple[str, dict[str, Any]]], columns: Columns) -> PredictionFile:
    if not records:
        return PredictionFile(())
    names = list(dict.fromkeys(name for _, record in records for name in record))
    # Chosen once for the file: a record that lacks its prediction must not fall back on the truth.
    answer, id_column = columns.answer(names), first_present(ID_COLUMNS, names)
    if answer is None:
        raise InputError(f"{records[0][0]}: {columns.absent(names)}")
    question = first_present(_QUESTION_COLUMNS, names) or ""
    items = tuple(
        PredictionRecord(
            id=read_id(record.get(id_column)) if id_column else None,
            reply=read_reply(record.get(answer), place),
            question=asked if isinstance(asked := record.get(question), str) else None,
        )
        for place, record in records
    )
    return PredictionFile(items, answer, id_column)


def in_order(values: Iterable[tuple[str, Any]]) -> PredictionFile:
    return PredictionFile(
        tuple(PredictionRecord(None, read_reply(value, place)) for place, value in values)
    )


def from_pairs(pairs: Iterable[tuple[str, Any, Any]]) -> PredictionFile:
    return PredictionFile(
        tuple(PredictionRecord(read_id(key), read_reply(v, place)) for place, key, v in pairs)
    )
