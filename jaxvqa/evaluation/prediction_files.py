"""Other people's predictions, in whichever form their tools saved them."""

import dataclasses
import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxvqa.errors import InputError, did_you_mean
from jaxvqa.evaluation.sheets import Row, delimited_rows, parquet_rows, workbook_sheets
from jaxvqa.files import PathLike, read_text
from jaxvqa.json_records import whole_number

# In order of preference. Harnesses keep the truth under "answer" and the model's reply beside it.
ANSWER_COLUMNS = (
    *("prediction", "predicted_answer", "pred_answer", "predicted", "pred", "model_answer"),
    *("filtered_resps", "resps", "response", "model_response", "model_output", "output"),
    *("completion", "generated_text", "generation", "reply", "answer", "text"),
)
ID_COLUMNS = ("question_index", "question_id", "qid", "doc_id", "index", "idx", "id")
_QUESTION_COLUMNS = ("question", "prompt", "input")
_DELIMITERS = ",\t;|"
_HEADER_ROWS = 30  # how far down a header is looked for
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[\[\]{"\d-]|null|true|false))')
_FENCED = re.compile(r"\s*```\w*\n(.*)\n```\s*", re.S)
_SPACE = re.compile(r"\s*")


@dataclasses.dataclass(frozen=True)
class Prediction:
    id: int | str | None  # text if it is not a whole number; None if the file has no ids
    reply: str | None  # None if the model gave nothing
    question: str | None = None  # the prompt, where the file repeats it


@dataclasses.dataclass(frozen=True)
class Predictions:
    items: tuple[Prediction, ...]
    answer_column: str | None = None
    id_column: str | None = None  # "doc_id" holds positions in the questions file


def read_predictions(path: PathLike, answer_column: str | None = None) -> Predictions:
    """Reads JSON, JSON Lines, CSV, TSV, xlsx, parquet, or text with one answer a line."""
    try:
        with Path(path).open("rb") as stream:
            head = stream.read(4)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if head == b"\xd0\xcf\x11\xe0" or head[:2] == b"\x1f\x8b":
        raise InputError(f"{path}: xls and gzip files are not read; save it as xlsx or plain text")
    text = None if head in (b"PK\x03\x04", b"PAR1") else read_text(path)
    columns = _Columns(answer_column)
    try:
        if text is not None:
            predictions = _from_text(text, Path(path).suffix.lower(), columns)
        elif head == b"PAR1":
            predictions = _from_rows(parquet_rows(path), columns)
        else:
            predictions = _from_workbook(workbook_sheets(path), columns)
        if not predictions.items:
            raise InputError("the file holds no predictions")
        if answer_column and predictions.answer_column is None:
            raise InputError(f"the file has no header, so no column {answer_column!r}")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return predictions


def _name(cell: Any) -> str:
    """One spelling for "Question Index", "questionIndex" and "question_index"."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(cell)[:100])
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def _first(choices: Iterable[str], names: Iterable[str]) -> str | None:
    present = set(names)
    return next((n for choice in choices for n in (choice, choice + "s") if n in present), None)


@dataclasses.dataclass(frozen=True)
class _Columns:
    """Recognises the columns of a table or the keys of a record."""

    requested: str | None

    def answer(self, names: Iterable[str]) -> str | None:
        return _first([_name(self.requested)] if self.requested else ANSWER_COLUMNS, names)

    def header_strength(self, cells: Sequence[Any]) -> int:
        """How much a row looks like the header; a title such as "Predictions" looks less so."""
        names = [_name(cell) for cell in cells if not _is_blank(cell)]
        has_id = _first(ID_COLUMNS, names) is not None
        return 2 * has_id + 2 * (self.answer(names) is not None) * (1 + (len(names) > 1))

    def absent(self, names: Iterable[str]) -> str:
        names = [name for name in names if name]
        shown = ", ".join(names[:12])
        if self.requested:
            return f"no column {self.requested!r}{did_you_mean(self.requested, names)} in: {shown}"
        return f"no column of answers in: {shown}; call it 'prediction' or pass --answer_column"


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _id(value: Any) -> int | str:
    try:
        return whole_number(value, "id")
    except InputError:
        return "(blank)" if _is_blank(value) else str(value).strip()[:60]


def _reply(value: Any, place: str) -> str | None:
    while isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else None
    if isinstance(value, list):
        raise InputError(f"{place}: {len(value)} answers to one question; keep one")
    if isinstance(value, dict):
        key = _first(("content", *ANSWER_COLUMNS), value)
        if key is None:
            raise InputError(f"{place}: the answer is an object with no 'answer' or 'content'")
        return _reply(value[key], place)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if _is_blank(value) or (isinstance(value, float) and math.isnan(value)):
        return None
    return str(value)


def _from_records(records: list[tuple[str, dict[str, Any]]], columns: _Columns) -> Predictions:
    if not records:
        return Predictions(())
    names = list(dict.fromkeys(name for _, record in records for name in record))
    # Chosen once for the file: a record that lacks its prediction must not fall back on the truth.
    answer, id_column = columns.answer(names), _first(ID_COLUMNS, names)
    if answer is None:
        raise InputError(f"{records[0][0]}: {columns.absent(names)}")
    question = _first(_QUESTION_COLUMNS, names) or ""
    items = tuple(
        Prediction(
            id=_id(record.get(id_column)) if id_column else None,
            reply=_reply(record.get(answer), place),
            question=asked if isinstance(asked := record.get(question), str) else None,
        )
        for place, record in records
    )
    return Predictions(items, answer, id_column)


def _in_order(values: Iterable[tuple[str, Any]]) -> Predictions:
    return Predictions(tuple(Prediction(None, _reply(value, place)) for place, value in values))


def _from_text(text: str, suffix: str, columns: _Columns) -> Predictions:
    # Text pasted from a chat keeps its code fence. Line numbers count from inside it.
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    if not text.strip():
        raise InputError("the file is empty")
    if "\0" in text:
        raise InputError("not a text file")
    if _JSON_START.match(text) or suffix in (".json", ".jsonl", ".ndjson"):
        return _from_json(list(_json_values(text)), columns)
    if (rows := _split(text, suffix in (".csv", ".tsv"), columns)) is not None:
        return _from_rows(rows, columns)
    return _in_order((f"line {n}", line) for n, line in enumerate(text.rstrip().split("\n"), 1))


def _json_values(text: str) -> Iterator[tuple[str, Any]]:
    decoder, at, line = json.JSONDecoder(strict=False), 0, 1
    while (space := _SPACE.match(text, at)) and (start := space.end()) < len(text):
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise InputError(f"{place}: invalid JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise InputError(f"line {line}: nested too deeply, or a number is too long") from None
        yield f"line {line}", value
        line += text.count("\n", start, at)


def _from_json(values: list[tuple[str, Any]], columns: _Columns) -> Predictions:
    if len(values) == 1 and isinstance(document := values[0][1], dict | list):
        if isinstance(document, list):
            values = [(f"item {n}", value) for n, value in enumerate(document)]
        elif (inner := _unwrap(document, columns)) is not None:
            return inner
    if not any(isinstance(value, dict) for _, value in values):
        if values and all(isinstance(v, list) and len(v) == 2 for _, v in values):
            return _from_pairs((place, key, reply) for place, (key, reply) in values)
        return _in_order(values)
    records = []
    for place, value in values:
        if not isinstance(value, dict):
            raise InputError(f"{place}: expected a JSON object like the others")
        record = {_name(key): item for key, item in value.items()}
        # lmms-eval's older samples files keep the dataset's row under "doc".
        if isinstance(doc := record.get("doc"), dict):
            record |= {key: doc[key] for key in ("question_index", "question") if key in doc}
        records.append((place, record))
    return _from_records(records, columns)


def _unwrap(document: dict[str, Any], columns: _Columns) -> Predictions | None:
    """The predictions inside one JSON object, or None if it is itself one prediction."""
    if document and all(isinstance(_id(key), int) for key in document):
        if all(isinstance(value, dict) for value in document.values()):
            keyed = [(f"key {k}", {"question_index": k} | v) for k, v in document.items()]
            return _from_json([("", [record for _, record in keyed])], columns)
        return _from_pairs([(f"key {key}", key, value) for key, value in document.items()])
    named = {_name(key): value for key, value in document.items()}
    answer, id_column = columns.answer(named), _first(ID_COLUMNS, named)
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
        return _from_rows([("", [id_column, answer]), *rows], columns)
    lists = [key for key, value in named.items() if isinstance(value, list)]
    key = answer or _first(("result", "sample", "log", "data"), named)
    key = key or (lists[0] if len(lists) == 1 else None)
    if key and isinstance(named[key], list | dict):
        return _from_json([(repr(key), named[key])], columns)
    return None


def _from_pairs(pairs: Iterable[tuple[str, Any, Any]]) -> Predictions:
    return Predictions(tuple(Prediction(_id(key), _reply(v, place)) for place, key, v in pairs))


def _split(text: str, is_table: bool, columns: _Columns) -> list[Row] | None:
    """The rows of a text under the delimiter that makes sense of it; None for plain lines."""
    text = re.sub(r'\A"?sep=."?(?=\n)', "", text)  # Excel's hint
    head = [line for line in text.split("\n", 10 * _HEADER_ROWS)[:-1] or [text] if line.strip()]

    def fit(delimiter: str) -> tuple[int, bool]:
        rows = [line.split(delimiter) for line in head[:_HEADER_ROWS]]
        starts_with_ids = len(rows[0]) > 1 and isinstance(_id(rows[0][0].strip('"')), int)
        return max(map(columns.header_strength, rows)), starts_with_ids

    if not head:
        return None
    delimiter = max(_DELIMITERS, key=fit)
    strength, starts_with_ids = fit(delimiter)
    if not is_table and strength < 4:
        # Lines of prose have commas too, so only a lone header or a column of ids makes a table.
        lines = list(delimited_rows(text, "\t", quoted=False))
        if columns.answer([_name(head[0])]):
            return [(place, ["\t".join(cells)]) for place, cells in lines]
        pairs = [line.split(delimiter) for line in text.split("\n") if line.strip()]
        ids = {_id(pair[0]) for pair in pairs if len(pair) == 2}
        if not starts_with_ids or sum(isinstance(key, int) for key in ids) < len(pairs):
            return None
    if is_table and not strength and not starts_with_ids:
        delimiter = max(_DELIMITERS, key=head[0].count)
    try:
        return list(delimited_rows(text, delimiter))
    except InputError:
        if delimiter != "\t":
            raise
        # Tab-separated files are often written without any quoting.
        return list(delimited_rows(text, delimiter, quoted=False))


def _from_workbook(sheets: dict[str, list[Row]], columns: _Columns) -> Predictions:
    strengths = {
        title: max((columns.header_strength(cells) for _, cells in rows[:_HEADER_ROWS]), default=0)
        for title, rows in sheets.items()
        if not all(_is_blank(cell) for _, cells in rows for cell in cells)
    }
    best = [title for title, strength in strengths.items() if strength == max(strengths.values())]
    if len(best) > 1:
        raise InputError(f"the sheets {best} could each hold the predictions; keep one")
    return _from_rows(sheets[best[0]] if best else [], columns)


def _from_rows(rows: list[Row], columns: _Columns) -> Predictions:
    filled = [row for row in rows if not all(map(_is_blank, row[1]))]
    if not filled:
        return Predictions(())
    # The lowest of equals, because a title stands above the header; but not a repeated header.
    top = {tuple(map(_name, row[1])): row for row in reversed(filled[:_HEADER_ROWS])}
    header = max(top.values(), key=lambda row: (columns.header_strength(row[1]), rows.index(row)))
    if not columns.header_strength(header[1]):
        return _without_header(rows[: rows.index(filled[-1]) + 1], filled, columns)
    names = ["" if _is_blank(cell) else _name(cell) for cell in header[1]]
    answer, has_ids = columns.answer(names), _first(ID_COLUMNS, names) is not None
    if answer is None:
        raise InputError(f"{header[0]}: {columns.absent(names)}")
    if names.count(answer) > 1:
        raise InputError(f"{header[0]}: two columns are called {answer!r}")
    records = []
    for place, cells in rows[rows.index(header) + 1 : rows.index(filled[-1]) + 1]:
        # Without ids, an empty row is an empty answer and keeps the later ones in place.
        if cells == header[1] or (has_ids and all(map(_is_blank, cells))):
            continue
        if not all(map(_is_blank, cells[len(names) :])):
            raise InputError(
                f"{place}: {len(cells)} cells under a header of {len(names)}; "
                "put quotes round text that holds the delimiter"
            )
        records.append((place, dict(itertools.zip_longest(names, cells[: len(names)]))))
    return _from_records(records, columns)


def _without_header(rows: list[Row], filled: list[Row], columns: _Columns) -> Predictions:
    used = sorted({n for _, cells in filled for n, c in enumerate(cells) if not _is_blank(c)})

    def cell(cells: list[Any], column: int) -> Any:
        return cells[used[column]] if used[column] < len(cells) else None

    if len(used) == 1:
        return _in_order((place, cell(cells, 0)) for place, cells in rows)
    place, first = filled[0]
    if len(used) == 2 and isinstance(_id(cell(first, 0)), int):
        return _from_pairs((place, cell(cells, 0), cell(cells, 1)) for place, cells in filled)
    raise InputError(f"{place}: {columns.absent(map(_name, first))}")
