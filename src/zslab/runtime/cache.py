"""A bounded store of computed values on disk, shared safely between processes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile

from filelock import FileLock, Timeout

from zslab.runtime import storage
from zslab.runtime.digest import code_version, digest

T = TypeVar("T")


@dataclass(frozen=True)
class Cache:
    """With no folder, nothing is kept. Past `max_bytes`, the least recently used entries go."""

    folder: Path | None = None
    max_bytes: int = 0

    def fetch(self, kind: type[T], key: object, compute: Callable[[], T]) -> T:
        """The value stored under the content of `key`, computed by one process if it is absent.

        `key` must hold everything that the value depends on, except zslab's own code.
        """
        if self.folder is None:
            return compute()
        entry = self.folder / f"{kind.__name__}-{digest(code_version(), key)}.zslab"
        entry.mkdir(parents=True, exist_ok=True)
        file = entry / "value.npz"
        with FileLock(entry / "lock"):
            with suppress(OSError, BadZipFile, EOFError, KeyError, ValueError):  # absent or damaged
                value = storage.load(file, kind)
                file.touch()
                return value
            value = compute()
            storage.save(file, value)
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
