"""Writing files so that no reader meets half of one, and no name becomes a formula."""

import csv
import hashlib
import os
import re
import shutil
import socket
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import IO, Any

import psutil

from zslab.runtime.errors import UserError

_STANDARD_OUTPUT = Path("/dev/stdout")  # On Windows it is only a name.
_HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_SCRATCH = re.compile(rf"\.zslab-{_HOST}-(\d+)-\w+\.partial.*")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path`, and takes its mode, if the block succeeds."""
    if path.exists() and not path.is_file():  # A pipe or a device is written to, not replaced.
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(path.parent)
    scratch = path.with_name(f".zslab-{_HOST}-{os.getpid()}-{uuid.uuid4().hex[:12]}.partial")
    try:
        if path.exists():
            scratch.touch(0o600)  # The file that it replaces may be private.
        yield scratch
        with suppress(FileNotFoundError):
            shutil.copymode(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def remove_abandoned(folder: Path, pattern: str = "") -> None:
    """Delete the scratch files of killed processes. `pattern` selects subfolders, as "**/"."""
    for file in folder.glob(f"{pattern}.zslab-*.partial*"):
        if (found := _SCRATCH.fullmatch(file.name)) and not psutil.pid_exists(int(found[1])):
            with suppress(OSError):  # It may be another user's.
                file.unlink()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_content(path: Path) -> bool:
    """Whether writing to `path` would lose anything: not so for an empty file or a pipe."""
    return path.is_dir() or (path.is_file() and path.stat().st_size > 0)


def open_descriptor(path: Path) -> int | None:
    """The descriptor that the shell has opened on `path`, as with /dev/stdout or /dev/fd/3."""
    if path == _STANDARD_OUTPUT:
        return 1
    named = [int(path.name)] if path.parent.name == "fd" and path.name.isdecimal() else []
    for descriptor in (1, 2, *named):
        with suppress(OSError):
            # Windows gives every device and pipe the inode 0.
            if (status := path.stat()).st_ino and os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None


def output_path(name: str | PathLike[str]) -> Path:
    """The file that a user named, where ``-`` is standard output."""
    return _STANDARD_OUTPUT if str(name) == "-" else Path(name)


def text_options(mode: str) -> dict[str, Any]:
    """The arguments of `open` that give a file the same bytes on every system."""
    return {} if "b" in mode else {"encoding": "utf-8", "newline": ""}


@contextmanager
def open_output(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """Write a file atomically, or to the descriptor that the shell has opened on it."""
    text = text_options(mode)
    if (descriptor := open_descriptor(path)) is not None:
        # Opening it again would truncate a log that the shell is appending to.
        with open(descriptor, mode, closefd=False, **text) as file:
            yield file
        return
    with atomic(path) as scratch, scratch.open(mode, **text) as file:
        yield file


def has_header(path: Path, header: Sequence[str]) -> bool:
    """Whether a file starts as a table that zslab wrote with this header would."""
    expected = (_delimiter(path).join(header) + "\n").encode()
    with path.open("rb") as file:
        return file.read(len(expected)) == expected


def check_table_target(path: Path, header: Sequence[str]) -> None:
    """Refuse to replace anything but an earlier table with this very header."""
    if path.suffix.lower() in (".xlsx", ".xls", ".gz", ".zip"):
        raise UserError(f"{path}: tables are written as text. End its name in .tsv or .csv.")
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file, such as answers.tsv.")
    if has_content(path) and open_descriptor(path) is None and not has_header(path, header):
        raise UserError(
            f"{path} exists, and is not a table of this kind that zslab wrote. "
            "Choose another name, or delete it first."
        )


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table where a user asked for it. `rows` may be a stream."""
    check_table_target(path, header)
    with open_output(path) as file:
        dump_table(file, path, header, rows)


def dump_table(
    file: IO[str], name: Path, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write a TSV, or a CSV if `name` ends in .csv."""
    writer = csv.writer(file, delimiter=_delimiter(name), lineterminator="\n")
    writer.writerow(map(_inert, header))
    # Most cells are empty, numbers or words, which need no closer look.
    writer.writerows(
        [
            _inert(cell) if isinstance(cell, str) and cell and not cell[0].isalnum() else cell
            for cell in row
        ]
        for row in rows
    )


def read_table(path: Path) -> list[dict[str, str]]:
    """The rows of a table that zslab wrote."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=_delimiter(path)))


def as_number(text: str) -> int | float | str:
    """A setting's value as a number if it is one, so that a table does not quote its sign."""
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        return text
    return int(text) if text.lstrip("-+").isdecimal() else float(text)


def _delimiter(path: Path) -> str:
    return "," if path.suffix.lower() == ".csv" else "\t"


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + cell
    return cell
