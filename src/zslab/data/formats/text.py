"""Text files, compressed or not."""

import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from xopen import xopen

from zslab.data.formats import limits
from zslab.data.formats.damage import reading
from zslab.runtime.errors import UserError

_HEAD_CHARACTERS = 1 << 18
# How some files start, as text, and what to do about each.
_NOT_READ = {
    "\ufffd{0,2}\0?([^\0]\0){3}": "UTF-16 text. Save it again as UTF-8",
    "7z\ufffd+'|Rar!\x1a": "a .7z or .rar archive. Unpack it, and name the file that it holds",
    "(?s:.{257})ustar[\0 ]": "a tar archive. End its name in .tar or .tar.gz, or unpack it",
    "PK\3\4": "a workbook or an archive, inside another. Unpack the outer one",
    "\ufffdHDF": "HDF5, which is read only as a BIOM table of counts, and not gzipped",
    "[^\0]{0,199}\0|%PDF": (
        "a binary file, of a kind that is not read here. Export it as FASTA or a table, or save "
        "an .xls as .xlsx. Features go in an .npz, for dataset=features"
    ),
}


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    """Bytes that are not UTF-8 pass, so that they matter only in cells that are used."""
    with xopen(path, "rb", threads=0) as raw:
        yield io.TextIOWrapper(raw, "utf-8-sig", "replace", newline)


def inspect(path: Path, most_bytes: float = limits.FILE_BYTES, is_wide: bool = False) -> str:
    """Refuse a damaged or oversized file before it is parsed, and return how it starts.

    A table that `is_wide` may have rows up to `limits.ROW_BYTES`.
    """
    limits.check_file(path)
    size, unbroken, compressed = 0, 0, path.stat().st_size
    limits.check_size(path, compressed, compressed, most_bytes)
    with reading(path, "text"):
        with open_text(path, newline="") as file:
            head = file.read(_HEAD_CHARACTERS)
        is_fasta = head.lstrip().startswith(">")
        with xopen(path, "rb", threads=0) as raw:
            while block := raw.read(limits.LINE_BYTES):
                size += len(block)
                limits.check_size(path, size, compressed, most_bytes)
                breaks = (b">",) if is_fasta else (b"\n", b"\r")
                is_broken = len(block) < limits.LINE_BYTES or any(mark in block for mark in breaks)
                unbroken = 0 if is_broken else unbroken + len(block)
                is_row = is_wide and not is_fasta and any(mark in block for mark in b"\t,; ")
                most = limits.ROW_BYTES if is_row else limits.LINE_BYTES
                if unbroken >= most:
                    raise UserError(
                        f"{path} has a line or record of over {most >> 20} MiB, "
                        f"the limit. A read may have {limits.READ_BASES:,} bases."
                    )
    for start, kind in _NOT_READ.items():
        if re.match(start, head):
            raise UserError(f"{path} is {kind}.")
    if not head.strip():
        raise UserError(f"{path} is empty.")
    return head


def readable(text: str, path: Path, place: str) -> str:
    if text.isascii():
        return text
    if "\ufffd" in text:
        raise UserError(f"{path}, {place}: {text[:60]!r} is not UTF-8. Save the file as UTF-8.")
    return unicodedata.normalize("NFC", text)  # macOS may store an accent apart from its letter
