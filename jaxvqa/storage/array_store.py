"""Arrays on disk by name, for when there are too many to hold in memory."""

import contextlib
import functools
import json
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from jaxvqa.errors import InputError, os_errors

_TABLE = (
    "CREATE TABLE IF NOT EXISTS arrays "
    "(name TEXT PRIMARY KEY, dtype TEXT, shape TEXT, checksum INTEGER, data BLOB)"
)


class ArrayStore:
    """An SQLite file, so each `put` is whole or absent, and threads and processes can share it."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()

    def __contains__(self, name: str) -> bool:
        with self._database() as database:
            return bool(database.execute("SELECT 1 FROM arrays WHERE name = ?", [name]).fetchall())

    def get(self, name: str) -> np.ndarray:
        with self._database() as database:
            query = "SELECT dtype, shape, checksum, data FROM arrays WHERE name = ?"
            [(dtype, shape, checksum, data)] = database.execute(query, [name]).fetchall()
            if zlib.crc32(data) != checksum:
                raise sqlite3.DatabaseError("an array fails its checksum")
        return np.frombuffer(data, dtype).reshape(json.loads(shape))

    def put(self, arrays: Iterable[tuple[str, np.ndarray]]) -> None:
        rows = [
            (
                name,
                array.dtype.str,
                json.dumps(array.shape),
                zlib.crc32(data := array.tobytes()),
                data,
            )
            for name, array in arrays
        ]
        with self._database() as database, database:
            database.executemany("INSERT OR IGNORE INTO arrays VALUES (?, ?, ?, ?, ?)", rows)

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                yield self._connection
        except sqlite3.OperationalError as error:
            raise InputError(f"cannot use {self._path}: {error}") from error
        except sqlite3.DatabaseError as error:
            cause = f"{self._path} is damaged ({error})"
            raise InputError(f"{cause}; delete it, and it will be made again") from error

    @functools.cached_property
    def _connection(self) -> sqlite3.Connection:
        with os_errors(f"cannot use {self._path}"):
            self._path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self._path, timeout=600, check_same_thread=False)
        connection.execute("PRAGMA page_size = 65536")
        connection.execute(_TABLE)
        return connection
