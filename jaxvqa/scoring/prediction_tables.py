"""Predictions in a table: which delimiter, which sheet and which row is the header."""

import itertools
import re
from typing import Any

from jaxvqa.errors import InputError
from jaxvqa.scoring.prediction_records import (
    ID_COLUMNS,
    Columns,
    PredictionFile,
    column_name,
    first_present,
    from_pairs,
    from_records,
    in_order,
    is_blank,
    read_id,
)
from jaxvqa.scoring.sheets import Row, delimited_rows

_DELIMITERS = ",\t;|"
_HEADER_ROWS = 30  # how far down a header is looked for


def split_table(text: str, is_table: bool, columns: Columns) -> list[Row] | None:
    """The rows of a text under the delimiter that makes sense of it; None for plain lines."""
    text = re.sub(r'\A"?sep=."?(?=\n)', "", text)  # Excel's hint
    head = [line for line in text.split("\n", 10 * _HEADER_ROWS)[:-1] or [text] if line.strip()]

    def fit(delimiter: str) -> tuple[int, bool]:
        rows = [line.split(delimiter) for line in head[:_HEADER_ROWS]]
        starts_with_ids = len(rows[0]) > 1 and isinstance(read_id(rows[0][0].strip('"')), int)
        return max(map(columns.header_strength, rows)), starts_with_ids

    if not head:
        return None
    delimiter = max(_DELIMITERS, key=fit)
    strength, starts_with_ids = fit(delimiter)
    if not is_table and strength < 4:
        # Lines of prose have commas too, so only a lone header or a column of ids makes a table.
        lines = list(delimited_rows(text, "\t", quoted=False))
        if columns.answer([column_name(head[0])]):
            return [(place, ["\t".join(cells)]) for place, cells in lines]
        pairs = [line.split(delimiter) for line in text.split("\n") if line.strip()]
        ids = {read_id(pair[0]) for pair in pairs if len(pair) == 2}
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


def from_workbook(sheets: dict[str, list[Row]], columns: Columns) -> PredictionFile:
    strengths = {
        title: max((columns.header_strength(cells) for _, cells in rows[:_HEADER_ROWS]), default=0)
        for title, rows in sheets.items()
        if not all(is_blank(cell) for _, cells in rows for cell in cells)
    }
    best = [title for title, strength in strengths.items() if strength == max(strengths.values())]
    if len(best) > 1:
        raise InputError(f"the sheets {best} could each hold the predictions; keep one")
    return from_rows(sheets[best[0]] if best else [], columns)


def from_rows(rows: list[Row], columns: Columns) -> PredictionFile:
    filled = [row for row in rows if not all(map(is_blank, row[1]))]
    if not filled:
        return PredictionFile(())
    # The lowest of equals, because a title stands above the header; but not a repeated header.
    top = {tuple(map(column_name, row[1])): row for row in reversed(filled[:_HEADER_ROWS])}
    header = max(top.values(), key=lambda row: (columns.header_strength(row[1]), rows.index(row)))
    if not columns.header_strength(header[1]):
        return _without_header(rows[: rows.index(filled[-1]) + 1], filled, columns)
    names = ["" if is_blank(cell) else column_name(cell) for cell in header[1]]
    answer, has_ids = columns.answer(names), first_present(ID_COLUMNS, names) is not None
    if answer is None:
        raise InputError(f"{header[0]}: {columns.absent(names)}")
    if names.count(answer) > 1:
        raise InputError(f"{header[0]}: two columns are called {answer!r}")
    records = []
    for place, cells in rows[rows.index(header) + 1 : rows.index(filled[-1]) + 1]:
        # Without ids, an empty row is an empty answer and keeps the later ones in place.
        if cells == header[1] or (has_ids and all(map(is_blank, cells))):
            continue
        if not all(map(is_blank, cells[len(names) :])):
            raise InputError(
                f"{place}: {len(cells)} cells under a header of {len(names)}; "
                "put quotes round text that holds the delimiter"
            )
        records.append((place, dict(itertools.zip_longest(names, cells[: len(names)]))))
    return from_records(records, columns)


def _without_header(rows: list[Row], filled: list[Row], columns: Columns) -> PredictionFile:
    used = sorted({n for _, cells in filled for n, c in enumerate(cells) if not is_blank(c)})

    def cell(cells: list[Any], column: int) -> Any:
        return cells[used[column]] if used[column] < len(cells) else None

    if len(used) == 1:
        return in_order((place, cell(cells, 0)) for place, cells in rows)
    place, first = filled[0]
    if len(used) == 2 and isinstance(read_id(cell(first, 0)), int):
        return from_pairs((place, cell(cells, 0), cell(cells, 1)) for place, cells in filled)
    raise InputError(f"{place}: {columns.absent(map(column_name, first))}")
