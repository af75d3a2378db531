"""The files inside a .zip, .tar.gz or .qza, and standard input, as files in a scratch folder."""

import re
import shutil
import sys
import tarfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZipFile

from xopen import xopen

from zslab.data.formats import limits
from zslab.data.formats.damage import reading
from zslab.runtime.errors import UserError, first_few

STANDARD_INPUT = Path("-")

# Given the names of an archive's files, those to read.
Choice = Callable[[list[str]], list[str]]
_Members = dict[str, Callable[[], IO[bytes] | None]]

_COMPRESSED = r"(\.(gz|bz2|xz|zst))?$"
_TAR = re.compile(rf"\.(tgz|tbz2|txz|tar{_COMPRESSED})$", re.I)
SEQUENCE_FILE = re.compile(
    rf"\.(fa|fas|fasta|fna|fsa|fq|fastq|gb|gbk|gbff|genbank|embl|ab1|abi){_COMPRESSED}", re.I
)
TABLE_FILE = re.compile(rf"\.(tsv|csv|txt|tab|tax|taxonomy|shared|xlsx|biom){_COMPRESSED}", re.I)
# What macOS, QIIME 2 and authors pack beside the data.
_CLUTTER = re.compile(
    r"(^|/)(__MACOSX/|\.[^/]+$|(readme|licen[cs]e|md5|citation|changelog|notes)[^/]*$)"
    r"|^[\da-f-]{36}/(?!data/)",
    re.I,
)


@contextmanager
def unpacked(path: Path, choose: Choice) -> Iterator[list[Path]]:
    """The chosen files of an archive, or else the file itself.

    Nothing is written outside a scratch folder, which is removed afterwards: links are skipped,
    and a member's own path is never used. A `UserError` from the block is reworded to name the
    archive and its member.

    Parameters
    ----------
    path : Path
        Any file, or ``-`` for standard input.
    choose : callable
        From the names of an archive's files to those that are wanted.

    Yields
    ------
    list of Path
        In the order chosen.
    """
    if path != STANDARD_INPUT and not _is_archive(path):
        yield [path]
        return
    with TemporaryDirectory(prefix="zslab-") as scratch:
        shown: dict[Path, str] = {}
        try:
            if path == STANDARD_INPUT:
                path = Path(scratch, "stdin")
                shown[path] = "Standard input"
                with path.open("wb") as copy:
                    shutil.copyfileobj(sys.stdin.buffer, copy)
            members = _extract(path, Path(scratch), choose) if _is_archive(path) else {}
            shown = {file: f"{path} ({name})" for file, name in members.items()} | shown
            yield list(members) or [path]
        except UserError as error:
            message = str(error)
            for file, name in shown.items():
                message = message.replace(str(file), name)
            raise UserError(message) from None


def only(path: Path, kind: str, *forms: re.Pattern[str]) -> Choice:
    """Choose the one file whose name has the first form that any has."""

    def choose(names: list[str]) -> list[str]:
        found = matching(names, forms)
        # UNITE packs an untrimmed twin of each file, for developers.
        found = [name for name in found if not re.search(r"_dev\.\w+$", name)] or found
        if len(found) > 1:
            raise UserError(
                f"{path} holds {len(found):,} files that may be the {kind}: {first_few(found)}. "
                "Unpack it, and name one."
            )
        return found

    return choose


def matching(names: list[str], forms: Sequence[re.Pattern[str]]) -> list[str]:
    """The names of the first form that any has. A lone file may have any name."""
    for form in forms:
        if found := [name for name in names if form.search(name)]:
            return found
    return names if len(names) == 1 else []


def _is_archive(path: Path) -> bool:
    limits.check_file(path)
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK" and file.read(2) in (b"\3\4", b"\5\6")
    return bool(_TAR.search(path.name)) or (
        is_zip and path.suffix.lower() not in (".xlsx", ".xlsm")
    )


def _extract(path: Path, scratch: Path, choose: Choice) -> dict[Path, str]:
    files = {}
    with reading(path, "an archive", " If not, unpack it, and name the file that it holds."):
        with _tar_members(path) if _TAR.search(path.name) else _zip_members(path) as members:
            names = sorted(name for name in members if not _CLUTTER.search(name))
            if not (chosen := choose(names)):
                raise UserError(
                    f"{path} holds no sequences or table of the kind needed here. "
                    f"Its files: {first_few(names) or 'none'}."
                )
            for number, name in enumerate(chosen):
                plain_name = re.sub(r"[^\w.+-]", "_", PurePosixPath(name).name)[-60:]
                files[scratch / str(number) / plain_name] = name
            # In the archive's own order, since a compressed tar cannot seek back cheaply.
            places = {name: file for file, name in files.items()}
            for name, open_member in members.items():
                if name in places and (source := open_member()):
                    places[name].parent.mkdir()
                    with source, places[name].open("wb") as copy:
                        shutil.copyfileobj(source, copy)
        _check_expansion(path, files)  # A member may itself be gzipped.
    return files


def _check_expansion(archive: Path, files: Iterable[Path]) -> None:
    """Decompress the files, and hold their sum to the archive's limits."""
    size, compressed = 0, archive.stat().st_size
    for file in files:
        with xopen(file, "rb", threads=0) as raw:
            while block := raw.read(limits.LINE_BYTES):
                limits.check_size(archive, size := size + len(block), compressed)


@contextmanager
def _zip_members(path: Path) -> Iterator[_Members]:
    limits.check_archive(path, "a zip file")
    with ZipFile(path) as archive:
        files = [member for member in archive.infolist() if not member.is_dir()]
        limits.check_members(path, len(files))
        yield {member.filename: partial(archive.open, member) for member in files}


@contextmanager
def _tar_members(path: Path) -> Iterator[_Members]:
    _check_expansion(path, [path])  # tarfile trusts the sizes that headers declare
    with tarfile.open(path) as archive:
        members = list(islice(archive, limits.MEMBERS + 1))
        limits.check_members(path, len(members))
        files = [member for member in members if member.isfile()]
        limits.check_size(path, sum(member.size for member in files), path.stat().st_size)
        yield {member.name: partial(archive.extractfile, member) for member in files}
