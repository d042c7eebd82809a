"""Records in a table: which format, which delimiter, which sheet and which row is the header."""

import itertools
import re
from typing import Any

from jaxvqa.data.files.fields import (
    ID_COLUMNS,
    UNNAMED,
    Columns,
    column_name,
    first_present,
    is_blank,
    is_number,
    read_id,
)
from jaxvqa.data.files.sheets import Row, delimited_rows, parquet_rows, workbook_sheets
from jaxvqa.errors import InputError, located
from jaxvqa.storage.files import PathLike, read_bytes

Records = list[tuple[str, dict[str, Any]]]  # each with where it is, as in "line 7"
TABLE_SUFFIXES = (".csv", ".tsv")
_FENCED = re.compile(r"\s*```\w*\n(.*)\n```\s*", re.S)
_DELIMITERS = ",\t;|"
_HEADER_ROWS = 30  # how far down a header is looked for


def unfenced(text: str) -> str:
    """Text pasted from a chat keeps its code fence. Line numbers count from inside it."""
    return fenced[1] if (fenced := _FENCED.fullmatch(text)) else text


def split_table(text: str, is_table: bool, columns: Columns) -> list[Row] | None:
    """The rows of a text under the delimiter that makes sense of it; None for plain lines."""
    text = re.sub(r'\A"?sep=."?(?=\n)', "", text)  # Excel's hint
    head = [line for line in text.split("\n", 10 * _HEADER_ROWS)[:-1] or [text] if line.strip()]

    def fit(delimiter: str) -> tuple[int, bool]:
        rows = [line.split(delimiter) for line in head[:_HEADER_ROWS]]
        starts_with_ids = len(rows[0]) > 1 and is_number(rows[0][0].strip('"'))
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
        if not starts_with_ids or sum(map(is_number, ids)) < len(pairs):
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


def binary_rows(path: PathLike, columns: Columns) -> list[Row] | None:
    """The rows of a workbook or a parquet file; None if the file is neither."""
    head = read_bytes(path, 4)
    if head == b"\xd0\xcf\x11\xe0" or head[:2] == b"\x1f\x8b":
        raise InputError(f"{path}: xls and gzip files are not read; save it as xlsx or plain text")
    with located(path):
        if head == b"PK\x03\x04":
            return best_sheet(workbook_sheets(path), columns)
        return parquet_rows(path) if head == b"PAR1" else None


def best_sheet(sheets: dict[str, list[Row]], columns: Columns) -> list[Row]:
    strengths = {
        title: max((columns.header_strength(cells) for _, cells in rows[:_HEADER_ROWS]), default=0)
        for title, rows in sheets.items()
        if not all(is_blank(cell) for _, cells in rows for cell in cells)
    }
    best = [title for title, strength in strengths.items() if strength == max(strengths.values())]
    if len(best) > 1:
        raise InputError(f"the sheets {best} could each hold the table; keep one")
    return sheets[best[0]] if best else []


def under_header(rows: list[Row], columns: Columns) -> Records | None:
    """The rows below the header, by its names; None if no row looks like a header."""
    filled = [at for at, (_, cells) in enumerate(rows) if not all(map(is_blank, cells))]
    if not filled:
        return []
    # The lowest of equals, because a title stands above the header; but not a repeated header.
    top = {tuple(map(column_name, rows[at][1])): at for at in reversed(filled[:_HEADER_ROWS])}
    start = max(top.values(), key=lambda at: (columns.header_strength(rows[at][1]), at))
    place, header = rows[start]
    if not columns.header_strength(header):
        return None
    names = [f"{UNNAMED}_{n}" if is_blank(c) else column_name(c) for n, c in enumerate(header)]
    while is_blank(header[len(names) - 1]):
        names.pop()
    wanted, has_ids = columns.answer(names), first_present(ID_COLUMNS, names) is not None
    if wanted is None:
        raise InputError(f"{place}: {columns.absent(names)}")
    if names.count(wanted) > 1:
        raise InputError(f"{place}: two columns are called {wanted!r}")
    records = []
    for place, cells in rows[start + 1 : filled[-1] + 1]:
        # Without ids, an empty row is an empty answer and keeps the later ones in place.
        if cells == header or (has_ids and all(map(is_blank, cells))):
            continue
        if not all(map(is_blank, cells[len(header) :])):
            raise InputError(
                f"{place}: {len(cells)} cells under a header of {len(header)}; "
                "put quotes round text that holds the delimiter"
            )
        records.append((place, dict(itertools.zip_longest(names, cells[: len(names)]))))
    return records
