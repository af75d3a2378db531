"""A bounded store of computed values on disk, shared safely between processes."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from filelock import FileLock, Timeout

from zslab.runtime import storage
from zslab.runtime.arrays import Array, texts
from zslab.runtime.digest import code_version, digest

T = TypeVar("T")


@dataclass(frozen=True)
class Rows:
    hashes: Array
    values: Array


@dataclass(frozen=True)
class Cache:
    """With no folder, nothing is kept. Past `max_bytes`, the least recently used entries go."""

    folder: Path | None = None
    max_bytes: int = 0

    def fetch(self, kind: type[T], key: object, compute: Callable[[], T]) -> T:
        """The value stored under the content of `key`, computed by one process if it is absent.

        `key` must hold everything that the value depends on, except zslab's own code.
        """
        return self.revise(kind, key, lambda stored: compute() if stored is None else stored)

    def fetch_rows(self, key: object, items: Array, compute: Callable[[Array], Array]) -> Array:
        """A row for each item, computing only those that no earlier call under `key` has."""
        if self.folder is None:
            return compute(items)
        hashes = texts(map(digest, items))

        def complete(stored: Rows | None) -> Rows:
            known = set(() if stored is None else stored.hashes)
            new = [row for row, item in enumerate(hashes) if item not in known]
            if stored is None:
                return Rows(hashes, compute(items))
            if not new:
                return stored
            values = np.concatenate([stored.values, compute(items[new])])
            return Rows(np.concatenate([stored.hashes, hashes[new]]), values)

        rows = self.revise(Rows, key, complete)
        row_of = {item: row for row, item in enumerate(rows.hashes)}
        return rows.values[[row_of[item] for item in hashes]]

    def revise(self, kind: type[T], key: object, update: Callable[[T | None], T]) -> T:
        """Replace the stored value, or None, by what `update` makes of it, under its lock."""
        if self.folder is None:
            return update(None)
        entry = self.folder / f"{kind.__name__}-{digest(code_version(), key)}.zslab"
        entry.mkdir(parents=True, exist_ok=True)
        file = entry / "value.npz"
        with FileLock(entry / "lock"):
            stored = None
            with suppress(*storage.DAMAGE):  # or absent
                stored = storage.load(file, kind)
                _mark_used(file)
            if (value := update(stored)) is stored:
                return value
            storage.save(file, value)
            _mark_used(file)
        self._evict(self.folder)
        return value

    def _evict(self, folder: Path) -> None:
        files = []
        # The pattern also finds what a killed writer left, and nothing of the user's.
        for file in folder.glob("*.zslab/*.*"):
            with suppress(FileNotFoundError):
                files.append((file.stat(), file))
        excess = sum(status.st_size for status, _ in files) - self.max_bytes
        for status, file in sorted(files, key=lambda item: item[0].st_mtime_ns):
            if excess <= 0:
                break
            with suppress(Timeout), FileLock(file.parent / "lock", timeout=0):
                file.unlink(missing_ok=True)
                excess -= status.st_size


def _mark_used(file: Path) -> None:
    os.utime(file, ns=(time.time_ns(),) * 2)  # finer than the file system's own clock
