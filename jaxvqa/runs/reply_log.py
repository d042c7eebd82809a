"""The file in which a model's replies are kept as they come, so that a run can resume."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from jaxvqa.errors import InputError, os_errors
from jaxvqa.storage.files import read_bytes, write_text
from jaxvqa.symbolic.questions import Question

Line = dict[str, Any]
Key = tuple[str | None, int]  # a question's split and index


class ReplyLog:
    """Replies gather in `PATH.partial`, so that `path` is never mistaken for a finished run."""

    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        self.path, self.partial = path, path.with_name(path.name + ".partial")
        self._settings = settings
        self.lines = self._read(self.path) | self._read(self.partial)
        self._is_open = False

    def find(self, question: Question, shown: Mapping[str, str]) -> Line | None:
        """The reply to a question, which must have been about the same picture or scene."""
        line = self.lines.get((question.split, question.question_index))
        if line and not line.items() >= {"question": question.text, **shown}.items():
            raise InputError(
                f"{self.path} has a reply to another question {question.question_index}, or about "
                "another image or scene; choose other --predictions"
            )
        return line

    def add(self, question: Question, fields: Mapping[str, Any]) -> None:
        line: Line = {"split": question.split, "question_index": question.question_index}
        if question.id is not None:
            line["question_id"] = question.id
        line |= {"question": question.text, "ground_truth": question.answer}
        line |= {**fields, **self._settings}
        if not self._is_open:
            self._write(self.partial)  # without any torn line
            self._is_open = True
        with os_errors(f"cannot write {self.partial}"), self.partial.open("a") as file:
            file.write(json.dumps(line) + "\n")
        self.lines[question.split, question.question_index] = line

    def finish(self) -> None:
        """Replies come in any order, and the finished file has them in one."""
        order = sorted(self.lines, key=lambda key: (key[0] or "", key[1]))
        self.lines = {key: self.lines[key] for key in order}
        self._write(self.path)
        self.partial.unlink(missing_ok=True)

    def _write(self, path: Path) -> None:
        write_text(path, "".join(json.dumps(line) + "\n" for line in self.lines.values()))

    def _read(self, path: Path) -> dict[Key, Line]:
        if not path.exists():
            return {}
        *whole, last = read_bytes(path).split(b"\n")
        lines = {}
        # The last line of a run that was killed may be torn.
        for text in filter(bytes.strip, whole if path == self.partial else [*whole, last]):
            try:
                line = json.loads(text)
                lines[line["split"], line["question_index"]] = line
            except (ValueError, KeyError, TypeError):
                line = {}
            if not {"response", "model"} <= line.keys():
                raise InputError(f"{path} holds something else; choose other --predictions")
            for name, value in self._settings.items():
                # A setting that a line leaves out was not in use.
                if (line.get(name) or None) != (value or None):
                    raise InputError(
                        f"{path} was made with {name} {line.get(name)!r}, not {value!r}; "
                        "choose other --predictions"
                    )
        return lines


@contextlib.contextmanager
def open_log(path: Path, settings: Mapping[str, Any]) -> Iterator[ReplyLog]:
    """The log at `path`, for this run alone."""
    lock = path.with_name(f".{path.name}.lock")
    try:
        with os_errors(f"cannot write {path}"):
            lock.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(lock, timeout=0):
            try:
                yield ReplyLog(path, settings)
            finally:
                lock.unlink(missing_ok=True)
    except filelock.Timeout:
        raise InputError(f"another run is writing {path}") from None
