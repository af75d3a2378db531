"""The sheets of an Excel workbook, as rows of text."""

import re
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from zslab.data.formats import limits
from zslab.data.formats.damage import reading
from zslab.runtime.errors import UserError

_FILLED_CELL = re.compile(rb'[<:]c\s[^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_sheets(path: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """The name and rows of each sheet that is not hidden."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    limits.check_archive(path, "an Excel workbook")
    with reading(path, "an Excel workbook"):
        _check_extents(path)
        with CalamineWorkbook.from_path(path) as workbook:
            shown = (s for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
            for name in [sheet.name for sheet in shown]:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                rows = sheet.to_python(skip_empty_area=False)
                yield name, [[_cell_text(cell) for cell in row] for row in rows]


def _check_extents(path: Path) -> None:
    """calamine holds a sheet's whole rectangle, and ends the process if that does not fit.

    A sheet's own `dimension` will not do, since it counts cells that are only formatted.
    """
    with ZipFile(path) as archive:
        for member in archive.namelist():
            if "worksheets/" in member and (cells := _FILLED_CELL.findall(archive.read(member))):
                column = max({letters for letters, _ in cells}, key=_column_number)
                row = max(int(digits) for _, digits in cells)
                if row * _column_number(column) > limits.BLANK_CELLS + len(cells):
                    raise UserError(
                        f"{path} has cells as far as column {column.decode()} and row {row:,}, "
                        f"past the limit of {limits.BLANK_CELLS:,} blank ones. Delete the strays."
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _cell_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
