"""Reading text as people save it, and writing outputs that are whole or absent."""

import contextlib
import hashlib
import io
import json
import math
import os
import platform
import re
import shutil
import uuid
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer
import psutil

from jaxvqa.errors import InputError, os_errors

PathLike = str | os.PathLike[str]
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp")
_HOST = hashlib.sha256(platform.node().encode()).hexdigest()[:6]


@contextlib.contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """Opens JSON, which is UTF-8, UTF-16 or UTF-32, with or without a mark."""
    with os_errors(path):
        raw = Path(path).open("rb")  # noqa: SIM115
    with io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4])) as stream:
        try:
            yield stream
        except UnicodeError as error:
            raise InputError(f"{path}: not UTF-8 or UTF-16 text; save it as UTF-8") from error


def read_text(path: PathLike) -> str:
    """A whole text file, in Unicode or in the legacy encoding of Excel's plain "CSV"."""
    data = read_bytes(path)
    # One sample of one character: judging a text by its looks, the library misreads valid Unicode.
    encodings = [json.detect_encoding(data).removesuffix("-sig"), "cp1252", "latin_1"]
    matches = charset_normalizer.from_bytes(
        data, 1, 1, threshold=math.inf, cp_isolation=encodings, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: match.encoding == "latin_1")  # which any bytes are
    if not match.encoding.startswith("utf"):
        warnings.warn(f"{path}: not UTF-8 or UTF-16; reading it as Windows-1252", stacklevel=2)
    return re.sub(r"\r\n?", "\n", str(match))


def read_json(path: PathLike, unique_keys: bool = False) -> Any:
    """A whole JSON document; a syntax error is reported with its line and column."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(table := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f"{path}: the key {key!r} is repeated")
        return table

    try:
        with open_text(path) as stream:
            return json.load(stream, object_pairs_hook=unique if unique_keys else None)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}: line {error.lineno}, column {error.colno}: invalid JSON: {error.msg}"
        ) from error
    except RecursionError:
        raise InputError(f"{path}: JSON is nested too deeply") from None


def read_bytes(path: PathLike, size: int = -1) -> bytes:
    with os_errors(path), Path(path).open("rb") as stream:
        return stream.read(size)


def file_digest(path: PathLike) -> str:
    """A file's SHA-256; or that of the digests of the JSON files in and below a folder."""
    if Path(path).is_dir():
        digests = map(file_digest, sorted(Path(path).rglob("[!.]*.json*")))
        return hashlib.sha256(" ".join(digests).encode()).hexdigest()
    with os_errors(path), Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yields a temporary path that replaces `path` if the block succeeds.

    The block makes a file or a folder there. A folder only replaces an empty one.
    """
    target = Path(path)
    if target.is_symlink():
        target = target.resolve()
    temporary = _temporary_for(target)
    try:
        with os_errors(f"cannot write {path}"):
            target.parent.mkdir(parents=True, exist_ok=True)
            for abandoned in filter(_is_abandoned, target.parent.glob(f".partial-{_HOST}-*")):
                _remove(abandoned)
            yield temporary
            temporary.replace(target)
    finally:
        _remove(temporary)


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yields an empty folder, whose files move into `folder` only once all of them are written."""
    temporary = _temporary_for(folder / "files")
    try:
        with os_errors(f"cannot write in {folder}"):
            temporary.mkdir(parents=True)
            yield temporary
            for file in temporary.iterdir():
                file.replace(folder / file.name)
    except InputError as error:
        raise InputError(str(error).replace(str(temporary), str(folder))) from error
    finally:
        _remove(temporary)


def _temporary_for(target: Path) -> Path:
    name = f".partial-{_HOST}-{os.getpid()}-{uuid.uuid4().hex[:6]}-{target.name[-200:]}"
    return target.parent / name


def _is_abandoned(temporary: Path) -> bool:
    """Whether the process on this machine that was writing it is gone, as after SIGKILL."""
    writer = temporary.name.split("-")[2]
    return writer.isdigit() and not psutil.pid_exists(int(writer))


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with contextlib.suppress(OSError):
        path.unlink()


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as temporary:
        # JSON can hold half of a surrogate pair, which UTF-8 cannot.
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def cache_folder() -> Path:
    """Where generated data and compiled code are kept."""
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("JAXVQA_CACHE") or Path(home) / "jaxvqa")
