"""How large an input may be. Each limit is far above real use."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile

from zslab.runtime.errors import UserError

READ_BASES = 100_000
LINE_BYTES = 2 << 20
ROW_BYTES = 256 << 20  # of a table of queries or counts, which may have a column for each read
MEMBERS = 100_000  # files in an archive
FILE_BYTES = 8 << 30  # after decompression; query files are streamed, and have no limit
EXPANSION = 400  # decompressed ÷ compressed size, once past EXPANSION_FROM_BYTES
EXPANSION_FROM_BYTES = 64 << 20
BLANK_CELLS = 50_000_000  # within a sheet's rectangle
DIMENSIONS = 32_768  # of a feature or attribute vector
MAGNITUDE = 1e15  # of a number in one, so that sums of squares fit float32


def check_file(path: Path) -> None:
    """Input is read twice, first to measure it, so a pipe will not do."""
    if not path.exists():
        raise UserError(f"{path}: there is no such file.")
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name one file.")
    if not path.is_file():
        raise UserError(f"{path} is a pipe or a device. Save it to a file, gzipped or not.")


def check_size(path: Path, size: int, compressed: int, most: float = FILE_BYTES) -> None:
    if size > most:
        raise UserError(f"{path} holds more than {FILE_BYTES >> 30} GiB, the limit. Split it.")
    if size > max(EXPANSION_FROM_BYTES, EXPANSION * compressed):
        raise UserError(f"{path} expands more than {EXPANSION}-fold, the limit. Is it real data?")


def check_members(path: Path, count: int) -> None:
    if count > MEMBERS:
        raise UserError(f"{path} holds more than {MEMBERS:,} files, the limit. Join them first.")


def check_archive(path: Path, kind: str) -> None:
    """For formats that are zip files. Python reads no more of a member than it declares."""
    check_file(path)
    try:
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except BadZipFile, NotImplementedError, UnicodeError:
        raise UserError(f"{path} is not {kind}, or is cut short.") from None
    check_size(path, size, path.stat().st_size)
