"""Tables that hold reads, whether or not their columns have the usual names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from zslab.data.formats.tables import (
    LEADING_ROWS,
    Row,
    is_blank,
    is_number,
    locate_columns,
    no_header,
    plain,
    read_rows,
    records_under,
    with_row_names,
)
from zslab.data.formats.text import readable
from zslab.runtime.errors import UserError

_BASES = re.compile(r"[ACGTUNRYSWKMBDHV.-]{20,}", re.I)
_UNIT = re.compile(r"\(.*\)|\[.*\]")
_MEASURES = ("abundance", "count", "counts", "reads", "size", "length", "total")


def is_read(cell: str) -> bool:
    """Whether a cell is DNA, and long enough to be nothing else."""
    if not _BASES.fullmatch(cell := cell.strip()):
        return False
    return sum(map(cell.upper().count, "ACGTU")) >= 16


def read_sequence_table(
    path: Path, columns: Mapping[str, Sequence[str]], head: str, find_id: bool
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line and fields.

    Parameters
    ----------
    path : Path
        A text table or a workbook.
    columns : mapping
        Each field's usual names, the best first. It has "id" and "sequence".
    head : str
        How a text file starts, from `inspect`.
    find_id : bool
        Whether to take the ids from a column of another name, if none has a usual one.

    Yields
    ------
    line : int
    fields : dict
        If only ids and reads have known columns, also "cells": the other cells, joined by tabs.
    """

    def is_header(cells: list[str]) -> bool:
        return "sequence" in locate_columns(cells, columns)

    def has_read(cells: list[str]) -> bool:
        return any(map(is_read, cells))

    rows = read_rows(path, is_header, head) or read_rows(path, has_read, head, spaces=True)
    rows = (row for row in rows or read_rows(path, is_header, head, spaces=True) or ())
    rows = (row for row in rows if any(cell.strip() for cell in row[1]))
    leading: list[Row] = []
    for row in islice(rows, 4 * LEADING_ROWS):
        leading.append(row)
        if is_header(row[1]) or has_read(row[1]):
            break
    else:
        raise no_header(path, columns, ["sequence"])
    line, cells = leading.pop()
    if is_header(cells):
        header, body = with_row_names(cells, rows, has_read)
    else:
        following = list(islice(rows, 1))
        if _is_across(cells, following):
            yield from ((line, {"id": c.strip(), "sequence": c}) for c in cells if is_read(c))
            return
        body = chain([(line, cells)], following, rows)
        if leading and len(leading[-1][1]) >= len(cells) - 1:
            header, body = with_row_names(leading[-1][1], body, has_read)
        else:
            header = [""] * len(cells)

    first = list(islice(body, LEADING_ROWS))
    places = locate_columns(header, columns) if any(header) else {}
    if "sequence" not in places:
        places["sequence"] = _read_column(path, line, cells)
    if "id" in places and (places["id"] == places["sequence"] or not header[places["id"]].strip()):
        # Row names have no heading. They are the ids, unless they only count the rows.
        at = places["id"]
        numbers = all(cells[at].isdecimal() for _, cells in first if len(cells) > at)
        if at and at != places["sequence"]:
            del places["id"]
        elif numbers and find_id:
            places["id"] = _id_column(header, first, set(places.values())) or at
    if find_id and "id" not in places:
        found = _id_column(header, first, set(places.values()))
        places |= {} if found is None else {"id": found}
    records = records_under(path, header, chain(first, body), places)
    is_unnamed = "species" in columns and set(places) <= {"id", "sequence"}
    for number, (line, record, cells) in enumerate(records):
        name = record.get("id", "")
        if name.startswith("#q2:") or (number == 0 and _gives_units(record, cells)):
            continue
        if name.lower() in ("total", "sum") and record["sequence"] in ("", name):
            continue  # a spreadsheet's last row
        if is_unnamed:
            others = (cell.strip() for at, cell in enumerate(cells) if at != places["sequence"])
            record["cells"] = readable("\t".join(others), path, f"line {line}")
        yield line, record


def _gives_units(record: Mapping[str, str], cells: list[str]) -> bool:
    """Whether a row only describes the columns: it has no read, id, name or number."""
    names = (cell for field, cell in record.items() if field != "sequence")
    return not (
        is_read(record["sequence"])
        or re.fullmatch("[ACGTUN]+", record["sequence"], re.I)
        or any(map(is_number, cells))
        or any(not (is_blank(name) or _UNIT.fullmatch(name)) for name in names)
    )


def _is_across(cells: list[str], following: list[Row]) -> bool:
    """DADA2's sequence table has the reads as its header, over a row of counts for each sample."""
    last = max(at for at, cell in enumerate(cells) if is_read(cell))
    return any(
        not any(map(is_read, below)) and any(map(is_number, below[last : last + 1]))
        for _, below in following
    )


def _read_column(path: Path, line: int, cells: list[str]) -> int:
    """The column of reads. Shorter DNA beside it is a primer or a tag."""
    best, *others = sorted(
        (at for at, cell in enumerate(cells) if is_read(cell)), key=lambda at: -len(cells[at])
    )
    if others and 2 * len(cells[others[0]]) > len(cells[best]):
        raise UserError(
            f"{path}, line {line}: columns {min(best, others[0]) + 1} and "
            f"{max(best, others[0]) + 1} both hold DNA. Head the one to read with `sequence`."
        )
    return best


def _id_column(header: list[str], rows: list[Row], taken: set[int]) -> int | None:
    """The first column of text that tells the rows apart, or else a first column of numbers."""
    columns = {
        at: [cells[at].strip() if at < len(cells) else "" for _, cells in rows]
        for at in range(len(header))
        if at not in taken and plain(header[at]) not in _MEASURES
    }
    numeric = [at for at, cells in columns.items() if all(map(is_number, cells))]
    for at, cells in sorted(columns.items(), key=lambda item: item[0] in numeric):
        given = [cell for cell in cells if not is_blank(cell)]
        is_distinct = 2 * len(set(given)) > len(cells) and not any(map(is_read, given))
        if is_distinct and (at not in numeric or numeric == [at] == [0]):
            return at
    return None
