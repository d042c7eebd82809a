"""Records that wait on disk, so that they can be written in another order than they were read."""

import array
import json
from typing import IO, Any


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._ends = file, array.array("q", [0])

    def add(self, record: dict[str, Any]) -> None:
        """A cell that JSON has no type for, such as a workbook's date, becomes text."""
        written = self._file.write(json.dumps(record, default=str).encode())
        self._ends.append(self._ends[-1] + written)

    def __getitem__(self, position: int) -> dict[str, Any]:
        start = self._file.seek(self._ends[position])
        return json.loads(self._file.read(self._ends[position + 1] - start))
