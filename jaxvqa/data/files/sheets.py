"""The rows of a table, from delimited text, a workbook or parquet."""

import csv
import io
import zipfile
from collections.abc import Iterator
from typing import Any

from jaxvqa.errors import InputError
from jaxvqa.storage.files import PathLike

MAX_CELL_CHARACTERS = 1 << 24
MAX_WORKBOOK_BYTES = 1 << 30  # unpacked

Row = tuple[str, list[Any]]  # where the row is, as in "line 7", and its cells


def delimited_rows(text: str, delimiter: str, *, quoted: bool = True) -> Iterator[Row]:
    """Rows of CSV; a quote left open is an error, since it would swallow the rows after it."""
    # The default of 128 KiB is less than a base64 image or a long chain of thought.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            yield f"line {line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: a quoted cell is not closed properly ({error})") from None


def workbook_sheets(path: PathLike) -> dict[str, list[Row]]:
    """The rows of each sheet of an xlsx file, with formulas as their last computed values."""
    import openpyxl  # Slow to import, and most predictions are text.

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_WORKBOOK_BYTES >> 30} GiB")
        # Given a stream, openpyxl does not insist on the file's extension.
        with open(path, "rb") as stream:  # noqa: PTH123
            sheets = {}
            for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some writers record them wrongly.
                sheets[sheet.title] = [
                    (f"row {number}", list(cells))
                    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1)
                ]
            return sheets
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InputError(f"not a readable xlsx workbook: {error}") from None


def parquet_rows(path: PathLike) -> list[Row]:
    """The column names of a parquet file and then its rows, without any images."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        names = [name for name in pq.read_schema(path).names if name not in ("image", "mask")]
        records = pq.read_table(path, columns=names).to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"not a readable parquet file: {error}") from None
    rows = [(f"row {number}", list(record.values())) for number, record in enumerate(records, 1)]
    return [("the schema", names), *rows]
