"""The files that `zslab identify` is asked for, and whether they may be written."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import IO, Any

from zslab.identify.answers import Answer
from zslab.identify.exports import FORMATS
from zslab.identify.grouping import Grouping
from zslab.runtime.errors import UserError
from zslab.runtime.files import (
    check_table_target,
    has_content,
    has_header,
    open_descriptor,
    open_output,
    output_path,
)
from zslab.runtime.folder import Folder

File = str | PathLike[str]

LEDGER = ".zslab-answers"

_ANSWER_HEADERS = (Answer._fields, Answer._fields[:13])  # today's, and that of zslab 0.2.0
_NOT_TEXT = (".xls", ".xlsm", ".ods", ".gz", ".bz2", ".xz", ".zst", ".zip", ".qza", ".qzv", ".biom")


@dataclass(frozen=True)
class Targets:
    """Where each output goes.

    A table of answers or groups is known as zslab's by its header. The other files look like a
    user's own, or are made to be edited, so their checksums go in a hidden ledger beside them.
    """

    answers: Path
    format: str | None
    groups: Path | None
    taxa: Path | None
    report: Path | None

    @classmethod
    def of(
        cls,
        answers: File,
        format: str | None,
        groups: File | None,
        taxa: File | None,
        report: File | None,
    ) -> Targets:
        others = (None if file is None else output_path(file) for file in (groups, taxa, report))
        return cls(output_path(answers), format, *others)

    def check(self, inputs: Sequence[Path]) -> None:
        """Raise `UserError` unless every file can be written as named, and lose nothing."""
        self._check_names()
        outputs = [path for path in (self.answers, self.groups, self.taxa, self.report) if path]
        read = [(path, source) for path in outputs for source in inputs if source.is_file()]
        for path, other in (*combinations(outputs, 2), *read):
            if _is_same(path, other):
                raise UserError(
                    f"{path} is named twice. The inputs and the outputs must be different files."
                )
        for path in outputs:
            _check_writable(path)
        if self.groups:
            check_table_target(self.groups, Grouping.HEADER)
        _check_replaceable(self.answers, _ANSWER_HEADERS)
        for path in filter(None, (self.taxa, self.report)):
            _check_replaceable(path)

    def _check_names(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise UserError(f"The format must be {' or '.join(FORMATS)}, not {self.format}.")
        if self.format and self.answers.suffix.lower() in (".csv", ".xlsx", *_NOT_TEXT):
            raise UserError(
                f"{self.answers}: the {self.format} format is text with tabs. End its name in .tsv."
            )
        for path in filter(None, (self.answers, self.taxa)):
            if path.suffix.lower() in (*_NOT_TEXT, ".html"):
                raise UserError(
                    f"{path}: tables are written as text or as a workbook. "
                    "End its name in .tsv, .csv or .xlsx."
                )
        if self.report and self.report.suffix.lower() not in (".html", ".htm", ""):
            raise UserError(f"{self.report}: the report is a web page. End its name in .html.")


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


@contextmanager
def open_recorded(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """Write a file that may be replaced later, for as long as it is unchanged."""
    with open_output(path, mode) as file:
        yield file
    if open_descriptor(path) is None:
        _ledger(path).adopt([path.resolve().name])


def _ledger(path: Path) -> Folder:
    return Folder(path.resolve().parent, LEDGER)


def _is_same(path: Path, other: Path) -> bool:
    return (
        path.samefile(other)
        if path.exists() and other.exists()
        else (path.resolve() == other.resolve())
    )


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file.")
    if open_descriptor(path) is None and (path.is_file() or not path.exists()):
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise UserError(f"{path} cannot be written in {folder}. Choose another folder.")


def _check_replaceable(path: Path, headers: Sequence[Sequence[str]] = ()) -> None:
    if not has_content(path) or open_descriptor(path) is not None:
        return
    is_table = any(has_header(path, header) for header in headers)
    if not (is_table or _ledger(path).owns(path.resolve().name)):
        raise UserError(
            f"{path} exists, and zslab did not write it as it is. "
            "Choose another name, or delete it first."
        )
