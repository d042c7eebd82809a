"""Predictions in a table, with a header or without."""

from typing import Any

from jaxvqa.data.files.fields import Columns, column_name, is_blank, is_number, read_id
from jaxvqa.data.files.sheets import Row
from jaxvqa.data.files.tables import under_header
from jaxvqa.errors import InputError
from jaxvqa.scoring.prediction_records import PredictionFile, from_pairs, from_records, in_order


def from_rows(rows: list[Row], columns: Columns) -> PredictionFile:
    if (records := under_header(rows, columns)) is not None:
        return from_records(records, columns)
    filled = [row for row in rows if not all(map(is_blank, row[1]))]
    used = sorted({n for _, cells in filled for n, c in enumerate(cells) if not is_blank(c)})

    def cell(cells: list[Any], column: int) -> Any:
        return cells[used[column]] if used[column] < len(cells) else None

    if len(used) == 1:
        rows = rows[: rows.index(filled[-1]) + 1]
        return in_order((place, cell(cells, 0)) for place, cells in rows)
    place, first = filled[0]
    if len(used) != 2 or not is_number(cell(first, 0)):
        raise InputError(f"{place}: {columns.absent(map(column_name, first))}")
    pairs = [(place, read_id(cell(cells, 0)), cell(cells, 1)) for place, cells in filled]
    # pandas heads unnamed columns 0 and 1, which is a prediction only if no other has the id 0.
    if (pairs[0][1], read_id(pairs[0][2])) == (0, 1) and any(key == 0 for _, key, _ in pairs[1:]):
        del pairs[0]
    return from_pairs(pairs)
