"""Which field of somebody else's record is the id, the truth or the reply."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any

from jaxvqa.errors import InputError, did_you_mean
from jaxvqa.storage.json_records import whole_number
from jaxvqa.symbolic.declarations import snake_case

# Each in order of preference.
ID_COLUMNS = ("question_index", "question_id", "qid", "custom_id", "doc_id", "index", "idx", "id")
QUESTION_COLUMNS = ("question", "problem", "prompt", "input")
IMAGE_COLUMNS = ("image_filename", "image_path", "image_name", "file_name", "filename", "image")
SCENE_COLUMNS = ("image_id", "scene_id", "img_id", *IMAGE_COLUMNS, "img", "scene")
TRUTH_COLUMNS = ("answer", "label", "ground_truth", "gt_answer", "target", "solution")
CHOICE_COLUMNS = ("choices", "options")
REPLY_COLUMNS = (
    *("prediction", "predicted_answer", "pred_answer", "predicted", "pred", "model_answer"),
    *("filtered_resps", "response", "model_response", "model_output", "output"),
    *("completion", "generated_text", "generation", "reply", "predict"),
)
PROGRAM_COLUMNS = ("predicted_program", "pred_program", "program")
# These hold the reply only where nothing better does: harnesses keep the truth under "answer".
ANSWER_COLUMNS = (*REPLY_COLUMNS, "resps", "answer", "text", *PROGRAM_COLUMNS)
_ABOUT = ("split", "hops", "program", "error", "confidence", "doubtful", "doubts", "template")
_CONTENT = {
    *QUESTION_COLUMNS,
    *TRUTH_COLUMNS,
    *CHOICE_COLUMNS,
    *ANSWER_COLUMNS,
    *_ABOUT,
    *"abcdefghij",
}
_ID_WORDS = ("id", "uid", "uuid", "idx", "index", "no", "key")
_ZERO_LED = re.compile(r"\s*0[0-9]+\s*")
UNNAMED = "unnamed"  # a column with no heading, as pandas writes its index


def column_name(cell: Any) -> str:
    """One spelling for "Question Index", "questionIndex" and "question_index"."""
    return snake_case(str(cell)[:100])


def with_column_names(record: dict[Any, Any]) -> dict[str, Any]:
    return dict(zip(_names(tuple(record)), record.values(), strict=True))


@functools.lru_cache(maxsize=256)
def _names(keys: tuple[Any, ...]) -> tuple[str, ...]:
    """The records of a file nearly always have the same keys."""
    return tuple(map(column_name, keys))


def all_present(choices: Iterable[str], names: Iterable[str]) -> list[str]:
    present = set(names)
    return [name for choice in choices for name in (choice, choice + "s") if name in present]


def first_present(choices: Iterable[str], names: Iterable[str]) -> str | None:
    return next(iter(all_present(choices, names)), None)


def may_identify(name: str) -> bool:
    """Whether a column of an unfamiliar name might say which question a row is for."""
    return name.startswith(UNNAMED) or name.rpartition("_")[2] in _ID_WORDS


def is_content(name: str) -> bool:
    """Whether a column is known to hold something other than an id."""
    return name in _CONTENT


def is_familiar(name: str) -> bool:
    """Whether a column is known to hold something other than a model's reply."""
    others = (*ID_COLUMNS, *QUESTION_COLUMNS, *IMAGE_COLUMNS, *TRUTH_COLUMNS, *CHOICE_COLUMNS)
    # A "solution" is the truth in one trainer's files, and the reply in another's.
    return name != "solution" and (name in (*others, *_ABOUT) or may_identify(name))


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def read_id(value: Any) -> int | str:
    """A number, unless it is written with leading zeros: "07" and "7" may be two questions."""
    if isinstance(value, str) and _ZERO_LED.fullmatch(value):
        return value.strip()
    return without_zeros(value)


def without_zeros(value: Any) -> int | str:
    try:
        return whole_number(value, "id")
    except InputError:
        return "(blank)" if is_blank(value) else str(value).strip()


def is_number(cell: Any) -> bool:
    return isinstance(without_zeros(cell), int)


@dataclasses.dataclass(frozen=True)
class Columns:
    """Recognises the column that a table is read for: the `requested` one, or one of `names`."""

    requested: str | None
    names: tuple[str, ...] = ANSWER_COLUMNS

    def answer(self, names: Iterable[str]) -> str | None:
        return first_present([column_name(self.requested)] if self.requested else self.names, names)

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
