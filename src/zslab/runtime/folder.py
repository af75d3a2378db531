"""A folder of results, in which zslab replaces and deletes only what it wrote."""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from zslab.runtime.errors import UserError
from zslab.runtime.files import (
    atomic,
    dump_table,
    has_content,
    remove_abandoned,
    sha256,
    text_options,
)

_LOCK = ".zslab-lock"
_ANY_CONTENT = "any"
_SUBFOLDER = "folder"


class FolderInUse(UserError):
    """Another command holds the folder."""


@dataclass(frozen=True)
class Folder:
    """A folder that may hold the user's files too.

    A hidden ledger has a JSON line for each file that zslab wrote, with its checksum, so a file
    that the user has since edited counts as theirs. A line is added before its file appears, so
    that a killed command leaves nothing that the ledger lacks. Files that are in different
    ledgers share a folder without clearing each other.
    """

    path: Path
    ledger: str = ".zslab-files"

    @property
    def has_ledger(self) -> bool:
        return (self.path / self.ledger).exists()

    def names(self) -> list[str]:
        """The files and subfolders that zslab wrote here, and has not cleared."""
        ledger = self._entries()
        return [name for name in ledger if any(isinstance(item, str) for item in ledger[name])]

    def is_whole(self) -> bool:
        """Whether all that zslab wrote here is as it was written."""
        ledger = self._entries()
        return all(
            Folder(self.path / name).is_whole() if _SUBFOLDER in ledger[name] else self.owns(name)
            for name in self.names()
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other commands out of the folder, or raise `FolderInUse` if one is in it."""
        if self.path.is_file():
            raise UserError(f"{self.path} is a file. Name a folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / _LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise FolderInUse(
                f"Another zslab command is writing to {self.path}. "
                "Wait for it to end, or choose another folder."
            ) from None
        try:
            remove_abandoned(self.path)
            yield
        finally:
            lock.release()

    def check(self, names: Iterable[str]) -> None:
        """Raise `UserError` if writing any of these files would lose something of the user's."""
        for name in names:
            if has_content(self.path / name) and not self.owns(name):
                raise UserError(
                    f"{self.path / name} would be replaced, and zslab did not write it as it is. "
                    "Move it away, or choose another folder."
                )

    def owns(self, name: str) -> bool:
        """Whether the file is there, as zslab wrote it."""
        contents, file = self._entries().get(name, ()), self.path / name
        return file.is_file() and (_ANY_CONTENT in contents or sha256(file) in contents)

    @contextmanager
    def open(self, name: str, mode: str = "w", internal: bool = False) -> Iterator[IO[Any]]:
        """Write a file atomically. An `internal` one stays zslab's even if it is damaged."""
        self.check([name])
        with atomic(self.path / name) as scratch:
            with scratch.open(mode, **text_options(mode)) as file:
                for permissions in self._entries().get(name, ()):
                    if isinstance(permissions, int):
                        scratch.chmod(permissions)
                yield file
            if scratch.is_file():
                self._note(name, _ANY_CONTENT if internal else sha256(scratch))

    def write_text(self, name: str, text: str) -> None:
        with self.open(name) as file:
            file.write(text)

    def write_json(self, name: str, value: object) -> None:
        self.write_text(name, json.dumps(value, indent=2, ensure_ascii=False) + "\n")

    def write_table(
        self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]
    ) -> None:
        with self.open(name) as file:
            dump_table(file, Path(name), header, rows)

    def subfolder(self, name: str) -> Folder:
        """A folder with a ledger of its own, which is cleared and copied along with this one."""
        self._note(name, _SUBFOLDER)
        return Folder(self.path / name)

    def adopt(self, names: Iterable[str]) -> None:
        """Enter in the ledger those of these files that exist, which zslab is known to own."""
        for name in names:
            if (self.path / name).is_file():
                self._note(name, sha256(self.path / name))

    @contextmanager
    def adopting(self, name: str) -> Iterator[None]:
        """Adopt the files that a library adds to this subfolder for zslab within the block."""
        before = set((self.path / name).rglob("*"))
        try:
            yield
        finally:
            for file in set((self.path / name).rglob("*")) - before:
                with suppress(OSError):
                    if file.is_file():
                        self._note(file.relative_to(self.path).as_posix(), _ANY_CONTENT)

    def clear(self, keep: Collection[str] = (), for_good: bool = False) -> None:
        """Delete what zslab wrote, except the files and subfolders that are named in `keep`.

        Unless the folder is cleared `for_good`, a file that is written again gets its old mode.
        An internal file that is in use, as a loaded model's arrays are on Windows, goes next time.
        """
        lines: list[tuple[str, str | int]] = []
        is_cleared = True
        for name, contents in self._entries().items():
            path = self.path / name
            if name in keep:
                lines += ((name, content) for content in contents)
                continue
            if _SUBFOLDER in contents:
                Folder(path).clear(for_good=True)
                is_left = Folder(path).has_ledger
            elif self.owns(name):
                mode = path.stat().st_mode & 0o777
                is_left = not _remove_if_free(path, is_urgent=_ANY_CONTENT not in contents)
                lines += [(name, mode)] * (not is_left)
            else:  # It was cleared before, and its mode is still wanted.
                is_left = False
                lines += ((name, mode) for mode in contents[-1:] if isinstance(mode, int))
            if is_left:
                lines += ((name, content) for content in contents)
                is_cleared = False
            for parent in Path(name).parents[:-1]:
                _remove_if_empty(self.path / parent)
        if for_good and is_cleared:
            (self.path / self.ledger).unlink(missing_ok=True)
            _remove_if_free(self.path / _LOCK)
            _remove_if_empty(self.path)
        elif self.has_ledger:
            with atomic(self.path / self.ledger) as scratch:
                scratch.write_text("".join(json.dumps(line) + "\n" for line in lines), "ascii")

    def copy_to(self, target: Folder) -> None:
        """Copy what zslab wrote here, in the order in which it was written."""
        for name, contents in self._entries().items():
            if _SUBFOLDER in contents:
                Folder(self.path / name).copy_to(target.subfolder(name))
            elif self.owns(name):
                with (
                    (self.path / name).open("rb") as source,
                    target.open(name, "wb", _ANY_CONTENT in contents) as copy,
                ):
                    shutil.copyfileobj(source, copy)

    def _entries(self) -> dict[str, list[str | int]]:
        """What is known of each name: its checksums, or the mode of a file that was cleared."""
        ledger: dict[str, list[str | int]] = {}
        for line in (self.path / self.ledger).read_bytes().splitlines() if self.has_ledger else ():
            with suppress(ValueError, TypeError):  # A full disk may have cut a line short.
                name, content = json.loads(line)
                ledger[name] = [*ledger.pop(name, ()), content]
        return {name: contents for name, contents in ledger.items() if _is_inside(Path(name))}

    def _note(self, name: str, content: str) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / self.ledger).open("a", encoding="ascii") as ledger:
            ledger.write("\n" + json.dumps([name, content]))


def _is_inside(name: Path) -> bool:
    return bool(name.parts) and not name.anchor and ".." not in name.parts


def _remove_if_free(file: Path, is_urgent: bool = False) -> bool:
    """Whether the file is gone. Windows deletes none that is open or memory-mapped."""
    try:
        file.unlink(missing_ok=True)
    except PermissionError:
        if is_urgent:
            raise
        return False
    return True


def _remove_if_empty(folder: Path) -> None:
    remove_abandoned(folder)
    with suppress(OSError):
        folder.rmdir()
