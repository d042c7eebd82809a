"""Other people's predictions, in whichever form their tools saved them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxvqa.data.files.fields import (
    ID_COLUMNS,
    Columns,
    column_name,
    first_present,
    is_number,
    may_identify,
    with_column_names,
)
from jaxvqa.data.files.tables import TABLE_SUFFIXES, binary_rows, split_table, unfenced
from jaxvqa.errors import InputError, located
from jaxvqa.scoring.batch_results import unwrapped
from jaxvqa.scoring.logs import ROW, nested_row
from jaxvqa.scoring.prediction_records import PredictionFile, from_pairs, from_records, in_order
from jaxvqa.scoring.prediction_tables import from_rows
from jaxvqa.storage.files import PathLike, read_text
from jaxvqa.storage.json_records import MAX_RECORD_CHARACTERS, json_values

_FROM_THE_ROW = ("question_index", "question_id", "question")
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[\[\]{"\d-]|null|true|false))')


def read_predictions(path: PathLike, answer_column: str | None = None) -> PredictionFile:
    """Reads JSON, JSON Lines, CSV, TSV, xlsx, parquet, or text with one answer a line."""
    rows = binary_rows(path, columns := Columns(answer_column))
    text = unfenced(read_text(path)) if rows is None else ""
    with located(path):
        if rows is None:
            predictions = _from_text(text, Path(path).suffix.lower(), columns)
        else:
            predictions = from_rows(rows, columns)
        if not predictions.items:
            raise InputError("the file holds no predictions")
        if answer_column and predictions.answer_column is None:
            raise InputError(f"the file has no header, so no column {answer_column!r}")
    return predictions


def _from_text(text: str, suffix: str, columns: Columns) -> PredictionFile:
    if not text.strip():
        raise InputError("the file is empty")
    if "\0" in text:
        raise InputError("not a text file")
    if _JSON_START.match(text) or suffix in (".json", ".jsonl", ".ndjson"):
        return _from_json(list(_placed_values(text)), columns)
    if (rows := split_table(text, suffix in TABLE_SUFFIXES, columns)) is not None:
        return from_rows(rows, columns)
    return in_order((f"line {n}", line) for n, line in enumerate(text.rstrip().split("\n"), 1))


def _placed_values(text: str) -> Iterator[tuple[str, Any]]:
    for line, length, value in json_values(text):
        if length > MAX_RECORD_CHARACTERS and _is_one_record(value):
            raise InputError(f"line {line}: a record exceeds {MAX_RECORD_CHARACTERS:,} characters")
        yield f"line {line}", value


def _is_one_record(value: Any) -> bool:
    return isinstance(value, dict) and not isinstance(
        value.get(first_present(ID_COLUMNS, value) or "", []), list | dict
    )


def _from_json(values: list[tuple[str, Any]], columns: Columns) -> PredictionFile:
    if len(values) == 1 and isinstance(document := values[0][1], dict | list):
        if isinstance(document, list):
            values = [(f"item {n}", value) for n, value in enumerate(document)]
        elif (inner := _unwrap(document, columns)) is not None:
            return inner
    if not any(isinstance(value, dict) for _, value in values):
        if values and all(isinstance(v, list) and len(v) == 2 for _, v in values):
            return from_pairs((place, key, reply) for place, (key, reply) in values)
        return in_order(values)
    records = []
    for place, value in values:
        if not isinstance(value, dict):
            raise InputError(f"{place}: expected a JSON object like the others")
        record = unwrapped(with_column_names(value))
        if row := nested_row(record):
            # The row's truth must not become a column, where it could pass for the reply.
            lifted = {name: row[name] for name in _FROM_THE_ROW if name in row} | {ROW: row}
            record |= {k: v for k, v in lifted.items() if isinstance(record.get(k, {}), dict)}
        elif nested := {k: v for k, v in record.items() if isinstance(v, dict)}:
            fields = ((column_name(f"{k} {n}"), v) for k in nested for n, v in nested[k].items())
            record = {name: value for name, value in fields if may_identify(name)} | record
        records.append((place, record))
    return from_records(records, columns)


def _unwrap(document: dict[str, Any], columns: Columns) -> PredictionFile | None:
    """The predictions inside one JSON object, or None if it is itself one prediction."""
    named = unwrapped(with_column_names(document))
    answer, id_column = columns.answer(named), first_present(ID_COLUMNS, named)
    by_text = not (answer or id_column) and not any(isinstance(v, list) for v in named.values())
    if document and (by_text or all(map(is_number, document))):
        if all(isinstance(value, dict) for value in document.values()):
            keyed = [(f"key {k}", {"id": k} | v) for k, v in document.items()]
            return _from_json([("", [record for _, record in keyed])], columns)
        return from_pairs([(f"key {key}", key, value) for key, value in document.items()])
    if answer and id_column:
        ids, replies = named[id_column], named[answer]
        # A data frame, saved column by column.
        if isinstance(ids, dict) and isinstance(replies, dict):
            ids, replies = list(ids.values()), [replies.get(key) for key in ids]
        if not (isinstance(ids, list) and isinstance(replies, list)):
            return None
        if len(ids) != len(replies):
            raise InputError(f"{len(ids)} values of {id_column!r} but {len(replies)} of {answer!r}")
        rows = [(f"item {n}", list(pair)) for n, pair in enumerate(zip(ids, replies, strict=True))]
        return from_rows([("", [id_column, answer]), *rows], columns)
    lists = [key for key, value in named.items() if isinstance(value, list)]
    key = answer or first_present(("result", "sample", "log", "data"), named)
    key = key or (lists[0] if len(lists) == 1 else None)
    if key and isinstance(named[key], list | dict):
        return _from_json([(repr(key), named[key])], columns)
    return None
