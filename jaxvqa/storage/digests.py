"""Files and folders by their content."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from jaxvqa.errors import os_errors
from jaxvqa.storage.files import cache_folder, file_digest, read_text, write_text

_WORTH_REMEMBERING = 64 << 20  # bytes


def content_digest(files: Iterable[Path]) -> str:
    """The SHA-256 of some files' names and contents, wherever they lie.

    Large ones, such as CLEVR's images, are read again only once one of them has been touched.
    """
    paths = list(files)
    with os_errors("cannot read an input"):
        stats = [path.stat() for path in paths]
    state = [
        (p.resolve(), s.st_size, s.st_mtime_ns, s.st_ctime_ns)
        for p, s in zip(paths, stats, strict=True)
    ]
    memo = cache_folder() / "digests" / value_digest(state)
    if memo.exists():
        return read_text(memo)
    digest = value_digest([(path.name, file_digest(path)) for path in paths])
    if sum(stat.st_size for stat in stats) > _WORTH_REMEMBERING:
        write_text(memo, digest)
    return digest


def folder_digest(folder: Path) -> str:
    """`content_digest` of the files in and below a folder, but for hidden ones."""
    return content_digest(sorted(filter(Path.is_file, folder.rglob("[!.]*"))))


def value_digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
