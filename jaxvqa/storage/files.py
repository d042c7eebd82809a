"""Reading text as people save it, and writing outputs that are whole or absent."""

import codecs
import contextlib
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from jaxvqa.errors import InputError

PathLike = str | os.PathLike[str]

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if len(head) >= 2 and (head[0] == 0) != (head[1] == 0):
        return "utf-16-be" if head[0] == 0 else "utf-16-le"
    return "utf-8-sig"


@contextlib.contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """Opens UTF-8, UTF-16 or UTF-32 text, with or without a mark and with any line ending."""
    try:
        with Path(path).open("rb") as raw:
            encoding = _encoding(raw.read(4))
        stream = Path(path).open(encoding=encoding)  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    with stream:
        try:
            yield stream
        except UnicodeError as error:
            raise InputError(f"{path}: not UTF-8 or UTF-16 text; save it as UTF-8") from error


def read_text(path: PathLike) -> str:
    with open_text(path) as stream:
        return stream.read()


def read_json(path: PathLike) -> Any:
    """A whole JSON document; a syntax error is reported with its line and column."""
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}: line {error.lineno}, column {error.colno}: invalid JSON: {error.msg}"
        ) from error
    except RecursionError:
        raise InputError(f"{path}: JSON is nested too deeply") from None


def read_bytes(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def file_digest(path: PathLike) -> str:
    """The file's SHA-256."""
    try:
        with Path(path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def refuse_overwrite(output: Path | None, inputs: Iterable[Path | None]) -> None:
    if output and any(path and path.resolve() == output.resolve() for path in inputs):
        raise InputError(f"{output}: this output would overwrite an input")


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yields a temporary path that replaces `path` if the block succeeds.

    The block makes a file or a folder there. A folder only replaces an empty one.
    """
    target = Path(path)
    if target.is_symlink():
        target = target.resolve()
    temporary = target.parent / f".partial-{uuid.uuid4().hex[:8]}-{target.name}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary, ignore_errors=True)
        elif temporary.exists():
            temporary.unlink()


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")
