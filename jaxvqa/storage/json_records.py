"""Streams the records of a JSON file in constant memory, whichever way it is laid out."""

import contextlib
import io
import itertools
import json
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO, TypeVar

from jaxvqa.errors import InputError, located
from jaxvqa.storage.files import PathLike, atomic_path, open_text

MAX_RECORD_CHARACTERS = 1 << 24
_CHUNK = 1 << 20
_PART = 256  # records
_WHOLE = re.compile(r"\s*([0-9]{1,18})(\.0*)?\s*")
_FENCE = re.compile(r"```\w*")  # Text pasted from a chat keeps it.
_SPACE = re.compile(r"\s*")

Parsed = TypeVar("Parsed")


def read_records(path: PathLike, key: str) -> Iterator[Any]:
    """The items of `{key: [...]}`, of a bare list, or of a JSON Lines file.

    A large object that maps ids to records comes in parts, each of which is such an object.
    """
    with open_text(path) as stream, located(path):
        cursor = _Cursor(stream)
        if not cursor.peek():
            raise InputError("the file is empty")
        while start := cursor.peek():
            if start == "[":
                yield from _items(cursor)
            elif start == "{":
                yield from _wrapped_items_or_record(cursor, key)
            elif not cursor.skip(_FENCE):
                raise cursor.error(f"expected a list or an object of {key}, not {start!r}")


def json_values(text: str) -> Iterator[tuple[int, int, Any]]:
    """Each value at the top level of a text, with the line on which it starts and its length."""
    # Replies that are written out by hand or by a shell have line breaks within their quotes.
    cursor, line, counted = _Cursor(io.StringIO(), text, strict=False), 1, 0
    while cursor.peek():
        line, counted = line + text.count("\n", counted, cursor.at), cursor.at
        value = cursor.value()
        yield line, cursor.at - counted, value


def parse_records(
    path: PathLike,
    key: str,
    parse: Callable[[Any, int], Parsed],
    read: Callable[[PathLike, str], Iterable[Any]] = read_records,
) -> Iterator[Parsed]:
    """`parse(record, position)` of each record, with file and record added to any error."""
    position = -1
    for position, record in enumerate(read(path, key)):
        with located(f"{path}: record {position}"):
            parsed = parse(record, position)
        yield parsed
    if position < 0:
        raise InputError(f"{path}: the file holds no {key}")


@contextlib.contextmanager
def record_writer(
    path: PathLike, key: str, info: dict[str, Any]
) -> Iterator[Callable[[Any], object]]:
    """Yields a function that adds a record to `{"info": ..., key: [...]}`, a record a line."""
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8") as stream:
        stream.write(f'{{"info": {json.dumps(info)}, "{key}": [')
        separators = itertools.chain(["\n"], itertools.repeat(",\n"))
        yield lambda record: stream.write(next(separators) + json.dumps(record))
        stream.write("\n]}\n")


def write_records(path: PathLike, key: str, records: Iterable[Any], info: dict[str, Any]) -> None:
    with record_writer(path, key, info) as add:
        for record in records:
            add(record)


def whole_number(value: Any, name: str) -> int:
    """An index that may have been saved as 7, 7.0 or "7"."""
    if type(value) is int and value >= 0:
        return value
    if value is None:
        raise InputError(f"{name!r} is missing")
    if not (match := _WHOLE.fullmatch(str(value))):
        raise InputError(f"{name} is {value!r}, which is not a whole number")
    return int(match[1])


def plain_word(value: Any) -> str:
    """One spelling for "metal", " Metal." and their full-width forms."""
    return sys.intern(unicodedata.normalize("NFKC", str(value)).strip().lower().removesuffix("."))


def _items(cursor: "_Cursor") -> Iterator[Any]:
    for _ in cursor.separated("[", "]"):
        yield cursor.value()


def _wrapped_items_or_record(cursor: "_Cursor", key: str) -> Iterator[Any]:
    record, wraps, is_parted = {}, False, False
    for _ in cursor.separated("{", "}"):
        if cursor.peek() != '"':
            raise cursor.error("Expecting a name in double quotes")
        name = cursor.value()
        cursor.expect(":")
        if name == key and cursor.peek() == "[":
            wraps = True
            yield from _items(cursor)
        elif name in ("questions", "scenes") and cursor.peek() == "[":
            raise InputError(f"expected {key}, but this file holds {name}")
        else:
            record[name] = cursor.value()
            if len(record) == _PART and all(isinstance(each, dict) for each in record.values()):
                yield record
                record, is_parted = {}, True
    if not wraps and (record or not is_parted):
        yield record


class _Cursor:
    """A window on a text stream that knows its line and column.

    ijson would refuse files that Python writes, with NaN in them, and cannot say where an error is.
    """

    def __init__(self, stream: TextIO, text: str = "", strict: bool = True) -> None:
        self._stream = stream
        self._decoder = json.JSONDecoder(strict=strict)
        self._text, self.at = text, 0
        self._line, self._column = 1, 1

    def _place(self, at: int) -> tuple[int, int]:
        newline = self._text.rfind("\n", 0, at)
        column = self._column + at if newline < 0 else at - newline
        return self._line + self._text.count("\n", 0, at), column

    def _read_more(self) -> bool:
        more = self._stream.read(_CHUNK)
        if more:
            self._line, self._column = self._place(self.at)
            self._text, self.at = self._text[self.at :] + more, 0
        return bool(more)

    def error(self, cause: str, at: int | None = None) -> InputError:
        line, column = self._place(self.at if at is None else at)
        return InputError(f"line {line}, column {column}: invalid JSON: {cause}")

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._text, self.at)
            self.at = space.end() if space else self.at
            if self.at < len(self._text) or not self._read_more():
                return self._text[self.at : self.at + 1]

    def skip(self, pattern: re.Pattern[str]) -> bool:
        match = pattern.match(self._text, self.at)
        self.at = match.end() if match else self.at
        return bool(match)

    def expect(self, characters: str) -> str:
        found = self.peek()
        if not found:
            raise self.error("the file ends too early; it may have been cut off")
        if found not in characters:
            raise self.error("Expecting " + " or ".join(map(repr, characters)))
        self.at += 1
        return found

    def separated(self, opening: str, closing: str) -> Iterator[None]:
        """Stops at each member of a bracketed, comma-separated list."""
        self.expect(opening)
        if self.peek() == closing:
            self.at += 1
            return
        yield
        while self.expect("," + closing) == ",":
            yield

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self.at)
            except json.JSONDecodeError as error:
                # The window may simply end inside the value.
                fits = len(self._text) - self.at < MAX_RECORD_CHARACTERS
                if fits and self._read_more():
                    continue
                limit = "" if fits else f" (or a record exceeds {MAX_RECORD_CHARACTERS} characters)"
                raise self.error(error.msg + limit, error.pos) from None
            except (RecursionError, ValueError):
                raise self.error("nested too deeply, or a number is too long") from None
            # A number near the window's end may go on beyond it.
            if end + 3 < len(self._text) or not self._read_more():
                self.at = end
                return value
