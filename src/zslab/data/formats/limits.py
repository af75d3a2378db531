"""How large an input may be. Each limit is far above real use."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile

from zslab.runtime.errors import UserError

READ_BASES = 100_000
LINE_BYTES = 2 << 20
FILE_BYTES = 8 << 30  # after decompression; query files are streamed, and have no limit
EXPANSION = 400  # decompressed ÷ compressed size, once past EXPANSION_FROM_BYTES
EXPANSION_FROM_BYTES = 64 << 20
DIMENSIONS = 32_768  # of a feature or attribute vector


def check_size(path: Path, size: int, compressed: int, most: float = FILE_BYTES) -> None:
    if size > most:
        raise UserError(f"{path} holds more than {FILE_BYTES >> 30} GiB, the limit. Split it.")
    if size > max(EXPANSION_FROM_BYTES, EXPANSION * compressed):
        raise UserError(f"{path} expands more than {EXPANSION}-fold, the limit. Is it real data?")


def check_archive(path: Path, kind: str) -> None:
    """For formats that are zip files. Python reads no more of a member than it declares."""
    try:
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except FileNotFoundError:
        raise UserError(f"{path}: there is no such file.") from None
    except (BadZipFile, NotImplementedError, UnicodeError):
        raise UserError(f"{path} is not {kind}, or is cut short.") from None
    check_size(path, size, path.stat().st_size)
