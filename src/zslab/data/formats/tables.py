"""CSV, TSV and Excel tables as people save them."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from zslab.data.formats import limits
from zslab.data.formats.text import inspect, open_text, readable
from zslab.data.formats.workbooks import is_workbook, read_sheets
from zslab.runtime.errors import UserError, first_few

Row = tuple[int, list[str]]  # its line number, and its cells

_SEPARATORS = "\t,;|"
LEADING_ROWS = 50  # where a header is looked for
_LEFT_OPEN = re.compile(r'"([^"]|"")*')
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-"}

csv.field_size_limit(2 * limits.LINE_BYTES)


def is_blank(cell: str) -> bool:
    return len(cell) < 5 and cell.lower() in _BLANKS


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def plain(name: str) -> str:
    """A name without its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def read_rows(
    path: Path, is_telling: Callable[[list[str]], bool], head: str = "", spaces: bool = False
) -> Iterator[Row] | None:
    """All rows, under the first separator or in the first sheet that gives a telling row.

    `head` is what `inspect` returned, if the caller has been through the file already. With
    `spaces`, those are tried last as the separator: they are R's default.
    """
    if is_workbook(path):
        return _sheet_rows(path, is_telling)
    head = head or inspect(path)
    lines = head.splitlines()[:LEADING_ROWS]
    for line in lines:
        for separator in _SEPARATORS:
            cells = [cell.strip().strip('"') for cell in line.split(separator)]
            if (len(cells) > 1 or separator == _SEPARATORS[-1]) and is_telling(cells):
                return _text_rows(path, separator if len(cells) > 1 else "\t", line, head)
    for line in lines if spaces else ():
        if is_telling([cell.strip('"') for cell in line.split(" ")]):
            return _text_rows(path, " ", line, head)
    return None


def read_records(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    needs: Sequence[str],
    head: str = "",
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line and fields. `columns` gives each field's usual names, the best first."""

    def is_header(cells: list[str]) -> bool:
        return set(needs) <= set(locate_columns(cells, columns))

    rows = read_rows(path, is_header, head) or iter(())
    header = next((cells for _, cells in islice(rows, 4 * LEADING_ROWS) if is_header(cells)), None)
    if header is None:
        raise no_header(path, columns, needs)
    header, rows = with_row_names(header, rows)
    for line, record, _ in records_under(path, header, rows, locate_columns(header, columns)):
        yield line, record


def locate_columns(header: list[str], columns: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """The place of each field that the header has under one of its usual names."""
    names = [plain(cell[:60]) for cell in header]
    found = {
        field: next((names.index(name) for name in usual if name in names), None)
        for field, usual in columns.items()
    }
    return {field: place for field, place in found.items() if place is not None}


def no_header(path: Path, columns: Mapping[str, Sequence[str]], needs: Sequence[str]) -> UserError:
    wanted = " and ".join(f"{field} ({', '.join(columns[field][:4])})" for field in needs)
    return UserError(f"{path} has no header row with a column for {wanted}.")


def with_row_names(
    header: list[str], rows: Iterator[Row], is_sure: Callable[[list[str]], bool] | None = None
) -> tuple[list[str], Iterator[Row]]:
    """R's `write.table` names or numbers the rows, in a column that its header lacks.

    One long row may instead have a stray separator, so it counts only if `is_sure` of its cells.
    """
    leading = list(islice(rows, LEADING_ROWS))
    filled = [cells for _, cells in leading if any(cells)]
    is_longer = all(len(cells) == len(header) + 1 and cells[-1] for cells in filled)
    is_named = len({cells[0] for cells in filled}) == len(filled) and (
        len(filled) > 1 or any(is_sure and is_sure(cells) for cells in filled)
    )
    return [""] * (is_longer and is_named) + header, chain(leading, rows)


def records_under(
    path: Path, header: list[str], rows: Iterable[Row], places: Mapping[str, int]
) -> Iterator[tuple[int, dict[str, str], list[str]]]:
    """The line, fields and cells of each row that is neither empty nor the header again."""
    names = [plain(cell) for cell in header]
    for field, place in places.items():
        if any(names[place : place + 1]) and names.count(names[place]) > 1:
            raise UserError(f"{path} has two columns named {header[place]}: keep one for {field}.")
    for line, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise UserError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} column names. "
                "Quote a cell that holds the separator."
            )
        if cells != header and any(cell.strip() for cell in cells):
            cells += [""] * (len(header) - len(cells))
            where = f"line {line}"
            fields = {k: readable(cells[at].strip(), path, where) for k, at in places.items()}
            yield line, fields, cells


def _sheet_rows(path: Path, is_telling: Callable[[list[str]], bool]) -> Iterator[Row] | None:
    """A later sheet may be a legend, but one with like columns holds rows that would be lost."""
    sheets = {
        name: ({plain(cell) for cell in telling if cell[:1].isalpha()}, rows)
        for name, rows in read_sheets(path)
        if (telling := next(filter(is_telling, rows), None))
    }
    if not sheets:
        return None
    headings, rows = next(iter(sheets.values()))
    alike = [n for n, (own, _) in sheets.items() if len(own & headings) > 1 or own == headings]
    if len(alike) > 1:
        raise UserError(f"{path} has such a table in each of {first_few(alike)}. Keep one sheet.")
    return enumerate(rows, 1)


def _text_rows(path: Path, separator: str, telling_line: str, head: str) -> Iterator[Row]:
    # BOLD never quotes, so a lone quote in a note is only text; and v3 has a CR inside each line.
    is_bold = separator == "\t" and telling_line.startswith("processid\t")
    has_inner_cr = is_bold and re.match(r"[^\n\r]*\t\r[^\n\r]+\r?\n", head) is not None
    with open_text(path, "\n" if has_inner_cr else None) as file:
        lines: Iterable[str] = (line.replace("\r", "") for line in file) if has_inner_cr else file
        reader = csv.reader(
            lines,
            delimiter=separator,
            quoting=csv.QUOTE_NONE if is_bold else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=True,
        )
        start = 1
        try:
            for cells in _unquoted(reader, telling_line.count("\t") + 1) if is_bold else reader:
                if reader.line_num > start and any(_holds_rows(c, separator, cells) for c in cells):
                    raise csv.Error(f"a quoted cell runs over the rows to line {reader.line_num}")
                if len(cells) != 1 or not cells[0].startswith("```"):  # pasted from Markdown
                    yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            raise UserError(f"{path}, line {start}: {error}. Is a quote left open?") from None


def _unquoted(rows: Iterator[list[str]], width: int) -> Iterator[list[str]]:
    """A spreadsheet that saves BOLD's table again quotes some cells, which may span lines."""
    for cells in rows:
        while 0 < len(cells) < width and _LEFT_OPEN.fullmatch(cells[-1]):
            if (rest := next(rows, None)) is None:
                break
            cells[-1:] = ["\n".join([cells[-1], *rest[:1]]), *rest[1:]]
        yield [
            c[1:-1].replace('""', '"') if len(c) > 1 and c[0] == c[-1] == '"' else c for c in cells
        ]


def _holds_rows(cell: str, separator: str, cells: list[str]) -> bool:
    """Two stray quotes make one cell of all that lies between them."""
    return "\n" in cell and cell.count(separator) >= len(cells) - 1
