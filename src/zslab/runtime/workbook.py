"""Tables as an Excel workbook (ECMA-376 SpreadsheetML), written a row at a time.

Every str is an inline string, so no cell is ever a formula, a date or a number that it resembles.
"""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from html import escape
from itertools import islice, product
from pathlib import Path
from string import ascii_uppercase
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from zslab.runtime.errors import UserError

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's limits
MOST_BYTES = 2_000_000_000  # of a sheet's XML, within what a plain zip file holds

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
# What XML cannot hold is written as _xHHHH_, and so is the _ of text that looks like that.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)")
_STYLES = (  # Style 1 is bold.
    f'<styleSheet {_MAIN}><fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2">'
    '<fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>'
    '<cellXfs count="2"><xf xfId="0"/><xf xfId="0" fontId="1" applyFont="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
    "</styleSheet>"
)
_VIEW = (  # The header stays in sight.
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
    '</sheetView></sheetViews><sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/>'
)


class Sheet(NamedTuple):
    """A cell is a str, a finite number, or None."""

    name: str
    header: Sequence[str]
    rows: Iterable[Sequence[object]]


class _TooLarge(Exception):
    pass


def dump_workbook(file: IO[bytes], name: Path, sheets: Sequence[Sheet]) -> None:
    """Write the sheets. Raises `UserError`, with the file's `name`, if Excel could not hold one."""
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for part, text in _package(sheets).items():
            archive.writestr(part, _DECLARATION + text)
        for number, sheet in enumerate(sheets, 1):
            member = archive.open(f"xl/worksheets/sheet{number}.xml", "w")
            with io.TextIOWrapper(member, "utf-8", newline="") as xml:
                try:
                    xml.writelines(_worksheet(sheet))
                except _TooLarge as limit:
                    raise UserError(
                        f"{name}: the sheet {sheet.name} has over {limit}, the limit of a "
                        "workbook. Write a .tsv instead."
                    ) from None


def _package(sheets: Sequence[Sheet]) -> dict[str, str]:
    """All parts but the worksheets."""
    numbers = range(1, len(sheets) + 1)
    parts = {f"worksheets/sheet{n}.xml": "worksheet" for n in numbers} | {"styles.xml": "styles"}
    types = "".join(
        f'<Override PartName="/xl/{part}" ContentType='
        f'"application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"/>'
        for part, kind in (parts | {"workbook.xml": "sheet.main"}).items()
    )
    names = "".join(
        f'<sheet name="{escape(sheet.name)}" sheetId="{n}" r:id="rId{n}"/>'
        for n, sheet in enumerate(sheets, 1)
    )
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
        "_rels/.rels": _relationships({"xl/workbook.xml": "officeDocument"}),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{names}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relationships(parts),
        "xl/styles.xml": _STYLES,
    }


def _relationships(parts: dict[str, str]) -> str:
    listed = "".join(
        f'<Relationship Id="rId{n}" Type="{_RELATIONS}/{kind}" Target="{part}"/>'
        for n, (part, kind) in enumerate(parts.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'


def _worksheet(sheet: Sheet) -> Iterator[str]:
    if len(sheet.header) > MOST_COLUMNS:
        raise _TooLarge(f"{MOST_COLUMNS:,} columns")
    letters = ("".join(name) for n in (1, 2, 3) for name in product(ascii_uppercase, repeat=n))
    columns = list(islice(letters, len(sheet.header)))
    yield f"{_DECLARATION}<worksheet {_MAIN}>{_VIEW}<sheetData>"
    yield _row("1", columns, sheet.header, ' s="1"')
    size = 0
    for number, row in enumerate(sheet.rows, 2):
        if number > MOST_ROWS:
            raise _TooLarge(f"{MOST_ROWS:,} rows")
        yield (xml := _row(str(number), columns, row))
        if (size := size + len(xml.encode())) > MOST_BYTES:
            raise _TooLarge(f"{MOST_BYTES:,} bytes")
    yield "</sheetData></worksheet>"


def _row(number: str, columns: list[str], cells: Sequence[object], style: str = "") -> str:
    written = [
        f'<c r="{column}{number}"{style} t="inlineStr"><is>{_text(cell)}</is></c>'
        if isinstance(cell, str)
        else f'<c r="{column}{number}"><v>{cell}</v></c>'
        for column, cell in zip(columns, cells, strict=True)
        if cell is not None and cell != ""
    ]
    return f'<row r="{number}">{"".join(written)}</row>'


@lru_cache(1 << 16)
def _text(cell: str) -> str:
    if len(cell) > MOST_CHARACTERS:
        raise _TooLarge(f"{MOST_CHARACTERS:,} characters in a cell")
    text = escape(_UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", cell), quote=False)
    return f'<t xml:space="preserve">{text}</t>'
