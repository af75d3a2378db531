"""A bounded store of computed values on disk, shared safely between processes."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from zslab.runtime import storage
from zslab.runtime.arrays import Array, texts
from zslab.runtime.code import code_digest
from zslab.runtime.digest import digest
from zslab.runtime.files import atomic

_TREE = "TREE"  # No array's name has capitals.


@dataclass(frozen=True)
class Rows:
    hashes: Array
    values: Array


@dataclass(frozen=True)
class Cache:
    """Values on disk, under a hash of their inputs and of the code that computes them.

    With no folder, nothing is kept. Past `max_bytes`, the least recently used entries go. A value
    from before `fresh_from`, a time in nanoseconds, is computed again.
    """

    folder: Path | None = None
    max_bytes: int = 0
    fresh_from: int = 0

    def fetch[T](self, kind: type[T], key: object, compute: Callable[[], T]) -> T:
        """The value stored under the content of `key`, computed by one process if it is absent.

        `key` must hold all the data and settings that the value depends on. The module that
        defines `compute`, and all that it imports, count too.
        """
        return self._revise(kind, key, compute, lambda old: compute() if old is None else old)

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

        rows = self._revise(Rows, key, compute, complete)
        row_of = {item: row for row, item in enumerate(rows.hashes)}
        return rows.values[[row_of[item] for item in hashes]]

    def entry(self, name: str, key: object) -> Path:
        """A folder for the files of one value. Whoever uses them holds the "lock" inside it."""
        assert self.folder
        entry = self.folder / f"{name}-{digest(key)}.zslab"
        entry.mkdir(parents=True, exist_ok=True)
        return entry

    def evict(self) -> None:
        """Delete the least recently used files that nobody is using, down to `max_bytes`."""
        files = []
        for file in self.folder.glob("*.zslab/*.*") if self.folder else ():
            with suppress(FileNotFoundError):
                files.append((file.stat(), file))
        excess = sum(status.st_size for status, _ in files) - self.max_bytes
        for status, file in sorted(files, key=lambda item: item[0].st_mtime_ns):
            if excess > 0 or ".partial" in file.name:
                with suppress(Timeout), FileLock(file.parent / "lock", timeout=0):
                    file.unlink(missing_ok=True)
                    excess -= status.st_size

    def _revise[T](
        self, kind: type[T], key: object, code: Any, update: Callable[[T | None], T]
    ) -> T:
        """Replace the stored value, or None, by what `update` makes of it, under its lock."""
        if self.folder is None:
            return update(None)
        module = getattr(code, "func", code).__module__
        file = self.entry(kind.__name__, (code_digest(module), key)) / "value.npz"
        with FileLock(file.parent / "lock"):
            stored = None
            with suppress(*storage.DAMAGE):  # An absent file is among these.
                stored = _load(file) if file.stat().st_mtime_ns >= self.fresh_from else None
            if (value := update(stored)) is stored:
                return value
            with suppress(storage.NotStorable, OSError):  # A full disk must not lose the value.
                _save(file, value)
        self.evict()
        return value


def _load(file: Path) -> Any:
    with np.load(file, allow_pickle=False) as arrays:
        value = storage.unpack(json.loads(arrays[_TREE].tobytes()), dict(arrays), storage.Naming())
    _mark_used(file)
    return value


def _save(file: Path, value: object) -> None:
    tree, arrays = storage.pack(value, storage.Naming())
    arrays[_TREE] = np.frombuffer(json.dumps(tree).encode(), np.uint8)
    with atomic(file) as scratch, scratch.open("wb") as target:
        np.savez(target, **arrays)  # type: ignore[arg-type]
    _mark_used(file)


def _mark_used(file: Path) -> None:
    os.utime(file, ns=(time.time_ns(),) * 2)  # This is finer than the file system's own clock.
