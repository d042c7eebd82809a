"""Predictions, from the keys or columns of somebody else's records."""

import ast
import dataclasses
import json
import math
import re
from collections.abc import Iterable
from typing import Any

from jaxvqa.data.files.fields import (
    ANSWER_COLUMNS,
    CHOICE_COLUMNS,
    ID_COLUMNS,
    PROGRAM_COLUMNS,
    QUESTION_COLUMNS,
    Columns,
    first_present,
    is_blank,
    read_id,
)
from jaxvqa.data.files.questions import normalise_answer
from jaxvqa.data.files.tables import Records
from jaxvqa.errors import InputError
from jaxvqa.replies.completions import CUT_OFF
from jaxvqa.scoring.batch_results import FAILED
from jaxvqa.symbolic.questions import Answer

MAX_REPLY_CHARACTERS = 1 << 21
NUMBERING = "numbering"  # stands for the id column of a numbered list
_LETTERS = "abcdefghij"
_LETTER = re.compile(
    r"(?:.*\b(?:answer|option|choice)(?: is)?:?\s*|\W*)\(?([A-J])(?:[.):].*|\W*)", re.S | re.I
)
_NUMBERED = re.compile(r"\s*(\d{1,9})([.):])\s+(\S.*)")
_SCIENTIFIC = re.compile(r"\s*-?\d\.\d+e[+-]\d\d\s*")  # as NumPy saves numbers
_QUOTED_TRUTHS = ("ground_truth", "gt_answer", "target")


@dataclasses.dataclass(frozen=True)
class PredictionRecord:
    id: int | str | None  # text if it is not a whole number; None if the file has no ids
    reply: str | None  # None if the model gave nothing
    question: str | None = None  # the prompt, where the file repeats it
    fields: dict[str, Any] = dataclasses.field(default_factory=dict, compare=False)  # all of them

    @property
    def truth(self) -> Answer | None:
        """The true answer, where the file repeats it under a name that can mean nothing else."""
        value = self.fields.get(first_present(_QUOTED_TRUTHS, self.fields) or "")
        return None if isinstance(value, list | dict) else normalise_answer(value)

    @property
    def cut_off(self) -> bool:
        return any(self.fields.get(key) in CUT_OFF for key in ("finish_reason", "stop_reason"))

    @property
    def failed(self) -> bool:
        """Whether the call brought no reply, which is not the model's failure to answer."""
        return FAILED in self.fields


@dataclasses.dataclass(frozen=True)
class PredictionFile:
    items: tuple[PredictionRecord, ...]
    answer_column: str | None = None
    id_column: str | None = None  # "doc_id" holds positions in the questions file
    columns: tuple[str, ...] = ()


def read_reply(value: Any, place: str) -> str | None:
    if isinstance(value, str) and len(value) > MAX_REPLY_CHARACTERS:
        raise InputError(f"{place}: a reply has at most {MAX_REPLY_CHARACTERS:,} characters")
    if isinstance(value, str) and value.startswith("[{"):
        value = _literal(value)
    if isinstance(value, list) and value and all(map(_is_scored, value)):
        value = max(value, key=lambda candidate: candidate["score"])  # a classifier's top k
    if isinstance(value, list) and value and all(map(_is_node, value)):
        return json.dumps(value)
    if isinstance(value, list) and value[:1] == ["scene"]:
        return " ".join(map(str, value))
    while isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else None
    if isinstance(value, list):
        raise InputError(f"{place}: {len(value)} answers to one question; keep one")
    if isinstance(value, dict):
        key = first_present(("content", *ANSWER_COLUMNS, "label"), value)
        if key is None:
            raise InputError(f"{place}: the answer is an object with no 'answer' or 'content'")
        return read_reply(value[key], place)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if is_blank(value) or (isinstance(value, float) and math.isnan(value)):
        return None
    return f"{float(value):f}" if _SCIENTIFIC.fullmatch(str(value)) else str(value)


def _is_scored(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("score"), int | float)


def _is_node(value: Any) -> bool:
    return isinstance(value, dict) and ("function" in value or "inputs" in value)


def _literal(text: str) -> Any:
    """What a cell holds that was written from a Python list; other text stays as it is."""
    try:
        return ast.literal_eval(text) if len(text) < 10_000 else text
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return text


def reply_in(record: dict[str, Any], column: str, place: str) -> str | None:
    """A reply such as "B" is replaced by that choice of the record."""
    if column in PROGRAM_COLUMNS and isinstance(record.get(column), list):
        return json.dumps(record[column], default=str)
    reply = read_reply(record.get(column), place)
    choices = record.get(first_present(CHOICE_COLUMNS, record) or "")
    choices = _literal(choices) if isinstance(choices, str) else choices
    if not isinstance(choices, list):
        choices = [record.get(letter) for letter in _LETTERS] if "b" in record else []
    if choices and reply and len(reply) < 200 and (letter := _LETTER.fullmatch(reply)):
        chosen = choices[_LETTERS.index(letter[1].lower()) :][:1]
        return read_reply(chosen, place) or reply
    return reply


def from_records(records: Records, columns: Columns) -> PredictionFile:
    if not records:
        return PredictionFile(())
    names = tuple(dict.fromkeys(name for _, record in records for name in record))
    # Chosen once for the file: a record that lacks its prediction must not fall back on the truth.
    answer, id_column = columns.answer(names), first_present(ID_COLUMNS, names)
    if answer is None:
        raise InputError(f"{records[0][0]}: {columns.absent(names)}")
    question = first_present(QUESTION_COLUMNS, names)
    items = tuple(
        PredictionRecord(
            id=read_id(record.get(id_column)) if id_column else None,
            reply=reply_in(record, answer, place),
            question=_quoted(record, question),
            fields=record,
        )
        for place, record in records
    )
    return PredictionFile(items, answer, id_column, names)


def _quoted(record: dict[str, Any], column: str | None) -> str | None:
    """A "prompt" or an "input" that asks nothing may be an instruction, or an image's path."""
    text = record.get(column or "")
    quotes = isinstance(text, str) and text.strip() and (column == "question" or "?" in text)
    return text if quotes else None


def in_order(values: Iterable[tuple[str, Any]]) -> PredictionFile:
    replies = [read_reply(value, place) for place, value in values]
    return _numbered(replies) or PredictionFile(tuple(PredictionRecord(None, r) for r in replies))


def _numbered(replies: list[str | None]) -> PredictionFile | None:
    """Lines such as "1. three" or "7: yes". An answer may begin "5. There are", but not in step."""
    lines = [_NUMBERED.fullmatch(reply) for reply in replies if reply]
    found = [line for line in lines if line]
    numbers = [int(line[1]) for line in found]
    if len(found) < max(2, len(lines)) or len(set(numbers)) < len(numbers):
        return None
    if max(numbers) - min(numbers) >= len(numbers) and any(line[2] != ":" for line in found):
        return None
    items = tuple(PredictionRecord(int(line[1]), line[3]) for line in found)
    return PredictionFile(items, id_column=NUMBERING)


def from_pairs(pairs: Iterable[tuple[str, Any, Any]]) -> PredictionFile:
    return PredictionFile(
        tuple(PredictionRecord(read_id(key), read_reply(v, place)) for place, key, v in pairs)
    )
