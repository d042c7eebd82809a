"""Questions that wait on disk, so that they can be written in another order than they were read."""

import array
import json
from typing import IO, Any

from jaxvqa.symbolic.questions import Question

# A cell that JSON has no type for, such as a workbook's date, becomes text.
_ENCODER = json.JSONEncoder(default=str, check_circular=False)


class Spool:
    """Holds each question with its record. Only the record keeps the program."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._ends = file, array.array("q", [0])

    def add(self, question: Question, record: dict[str, Any]) -> None:
        text = _ENCODER.encode([vars(question) | {"program": None}, record])
        self._ends.append(self._ends[-1] + self._file.write(text.encode()))

    def __getitem__(self, position: int) -> tuple[Question, dict[str, Any]]:
        start = self._file.seek(self._ends[position])
        fields, record = json.loads(self._file.read(self._ends[position + 1] - start))
        return Question(**fields), record
