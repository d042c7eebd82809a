"""Features on disk, so that a frozen network computes each of them once."""

import contextlib
import hashlib
import io
import json
import sqlite3
import zipfile
from collections.abc import Iterator, Mapping

import diskcache
import numpy as np
from numpy.lib.npyio import NpzFile

from jaxvqa.errors import InputError, os_errors
from jaxvqa.storage.files import cache_folder


class FeatureStore:
    """Named arrays by key. `recipe` is JSON: all that decides the features, besides the key."""

    def __init__(self, recipe: object) -> None:
        digest = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:16]
        self._folder = cache_folder() / "features" / digest
        with self._errors():
            self._entries = diskcache.Cache(self._folder, timeout=600, eviction_policy="none")

    def __contains__(self, key: str) -> bool:
        with self._errors():
            return key in self._entries

    def read(self, key: str, name: str) -> np.ndarray:
        with self._errors():
            return NpzFile(io.BytesIO(self._entries[key]))[name]

    def write(self, entries: Mapping[str, Mapping[str, np.ndarray]]) -> None:
        with self._errors(), self._entries.transact():
            for key, arrays in entries.items():
                # A zip file, whose checksums show any damage.
                np.savez(archive := io.BytesIO(), **arrays)  # type: ignore[arg-type]
                self._entries[key] = archive.getvalue()

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with os_errors(f"cannot use {self._folder}"):
                yield
        except (sqlite3.Error, zipfile.BadZipFile, KeyError) as error:
            cause = f"{self._folder} is damaged or full ({error})"
            raise InputError(f"{cause}; delete it, and it will be made again") from error
