"""The numbers of a table of counts, before it is known which side has the samples."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, compress, islice, pairwise
from operator import ne
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array

from zslab.data.formats.tables import (
    LEADING_ROWS,
    Row,
    is_blank,
    is_number,
    locate_columns,
    plain,
    read_rows,
)
from zslab.data.formats.text import inspect, readable
from zslab.data.formats.workbooks import is_workbook
from zslab.runtime.arrays import Floats
from zslab.runtime.errors import UserError, shortened

Matcher = Callable[[str], bool]  # whether a name is one of the queries

_ONE_SAMPLE = ("sample", "sampleid", "samplename")
_SAMPLE_HEADINGS = (*_ONE_SAMPLE, "group", "samples")
_COUNT_HEADINGS = ("count", "counts", "reads", "readcount", "nreads", "abundance", "value", "n")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")


class Grid(NamedTuple):
    """Numbers with named rows and columns."""

    rows: list[str]
    columns: list[str]
    values: csr_array
    has_samples_down: bool | None = None  # if the table says so
    ignored: tuple[str, ...] = ()  # columns of text


class _Long(NamedTuple):
    """The columns of a table that has a row for each ASV in each sample."""

    asv: int
    sample: int
    reads: int


def read_text_grid(path: Path, is_query: Matcher) -> Grid:
    """Read a text table or a workbook a row at a time, keeping only the cells that are not 0."""

    def has_query(cells: list[str]) -> bool:
        return len(cells) > 1 and any(is_query(cell.strip()) for cell in cells)

    def has_number(cells: list[str]) -> bool:
        return any(map(is_number, cells[1:]))

    head = "" if is_workbook(path) else inspect(path, is_wide=True)
    found = read_rows(path, has_query, head, True) or read_rows(path, has_number, head, True)
    rows = (row for row in found or () if any(row[1]))
    header, leading = _split_header(list(islice(rows, LEADING_ROWS)), path)
    top = [cells for _, cells in leading]
    long = _long_columns(header, top, is_query)
    at = long.asv if long else _name_column(header, top, is_query)
    unread = set(range(len(header))) - {long.reads} if long else {at}
    samples: list[str] = []  # of a long table's rows
    last = leading[-1][1]
    zero = max(("0", "0.0", "", "0,0", "0.00"), key=last.count)
    zeros, places = [zero] * len(header), range(len(header))
    names, ends, columns, values = [], [0], array("q"), array("d")
    words: dict[int, tuple[int, str]] = {}  # for a column, the first cell that is no number
    known: dict[str, float] = {}
    for line, cells in chain(leading, rows):
        name = cells[at].strip() if at < len(cells) else ""
        if name.startswith("#q2:") or cells == header or not (name or "".join(cells).strip()):
            continue
        if "".join(cells[len(header) :]).strip() or (len(cells) < len(header) and zero):
            raise UserError(
                f"{path}, line {line}: {len(cells):,} cells under {len(header):,} column names. "
                "Give each row a cell for every column, and quote a cell that holds the separator."
            )
        if not name:
            raise UserError(f"{path}, line {line}: the row has no name. Name it, or delete it.")
        for column in compress(places, map(ne, cells, zeros, strict=False)):
            if column in unread:
                continue
            if (value := known.get(cell := cells[column])) is None:
                value = _number(cell.strip())
                if len(cell) < 8:
                    known[cell] = value
            if math.isnan(value):
                words.setdefault(column, (line, cell))
            elif value:
                columns.append(column)
                values.append(value)
        names.append(readable(name, path, f"line {line}"))
        ends.append(len(values))
        if long:
            sample = "".join(cells[long.sample : long.sample + 1]).strip()
            samples.append(readable(sample, path, f"line {line}"))
    matrix = csr_array((np.asarray(values), np.asarray(columns), ends), (len(names), len(header)))
    is_filled = np.bincount(matrix.indices, minlength=len(header)) > 0
    for column, (line, cell) in words.items():
        has_zero = any(is_number(cell) for cells in top for cell in cells[column:][:1])
        if long or is_filled[column] or has_zero or _THOUSANDS.fullmatch(cell.strip()):
            raise UserError(
                f"{path}, line {line}, column {header[column][:40] or column + 1}: {cell[:40]!r} "
                "is not a plain number. Write counts without thousands separators or notes."
            )
    if long:
        return _widened(names, samples, matrix[:, [long.reads]].sum(axis=1), header, long, path)
    kept = [c for c in places if c != at and c not in words and (header[c] or is_filled[c] * c)]
    if unnamed := [column + 1 for column in kept if not header[column]]:
        raise UserError(f"{path}: column {unnamed[0]} has counts and no name. Give it a heading.")
    return Grid(
        names,
        [readable(header[column], path, "the header") for column in kept],
        matrix[:, kept],
        _says_samples(header[at]),
        tuple(header[column] for column in sorted(words)),
    )


def frame_grid(frame: Any, is_query: Matcher) -> Grid:
    """A DataFrame's columns of numbers. Its rows are named by its index, or by a column."""
    import pandas as pd

    header = [str(name) for name in (frame.index.name or "", *frame.columns)]
    top = frame.iloc[:LEADING_ROWS]
    leading = [
        [str(n), *map(str, row)] for n, row in zip(top.index, top.to_numpy(object), strict=True)
    ]
    is_counted = isinstance(frame.index, pd.RangeIndex) and not frame.index.name
    long = _long_columns(header, leading, is_query)
    at = long.asv if long else _name_column(header, leading, is_query, is_counted)

    def cells_of(place: int) -> list[str]:
        return [*map(str, frame.iloc[:, place - 1] if place else frame.index)]

    kept, ignored, rows, values = [], [], [np.empty(0, int)], [np.empty(0)]
    for place, (name, column) in enumerate(frame.items(), 1):
        if place == at or (long and place != long.reads):
            continue
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        is_word = np.isnan(numbers)
        words = (
            [cell for cell in column[is_word].dropna() if not is_blank(str(cell))]
            if is_word.any()
            else []
        )
        if words and (long or not is_word.all()):
            raise UserError(f"The counts, column {name}: {words[0]!r} is not a number.")
        if words:
            ignored.append(str(name))
            continue
        kept.append(str(name))
        rows.append(np.flatnonzero((numbers != 0) & ~is_word))
        values.append(numbers[rows[-1]])
    ends = np.cumsum([len(part) for part in rows])
    matrix = csc_array(
        (np.concatenate(values), np.concatenate(rows), ends), (len(frame), len(kept))
    )
    if long:
        reads = matrix.sum(axis=1)
        return _widened(cells_of(at), cells_of(long.sample), reads, header, long, "The counts")
    return Grid(cells_of(at), kept, matrix.tocsr(), _says_samples(header[at]), tuple(ignored))


def _long_columns(header: list[str], rows: Sequence[list[str]], is_query: Matcher) -> _Long | None:
    """A long table has columns headed as the sample and the count, and one of the queries' ids."""
    found = locate_columns(header, {"sample": _ONE_SAMPLE, "reads": _COUNT_HEADINGS})
    if len(found) < 2 or any(map(is_query, header)):
        return None
    others = [at for at in range(len(header)) if at not in found.values()]
    matches = {at: sum(is_query(row[at].strip()) for row in rows if row[at:]) for at in others}
    # The heading comes first, since row numbers may pass for ids.
    clues = {at: (_says_samples(header[at]) is False, count) for at, count in matches.items()}
    named = [at for at in others if matches[at]] or [at for at in others if clues[at][0]]
    return _Long(max(named, key=clues.__getitem__), **found) if named else None


def _widened(
    asvs: list[str], samples: list[str], reads: Floats, header: list[str], long: _Long, at: object
) -> Grid:
    """A long table's rows, as ASVs down and samples across."""
    for (asv, sample), copies in Counter(zip(asvs, samples, strict=True)).items():
        if copies > 1:
            raise UserError(
                f"{at}: {shortened(asv)} has {copies} rows for the sample {sample}. "
                "Add them up, or give each replicate a sample name of its own."
            )
    if "" in samples:
        raise UserError(f"{at}: a row of {shortened(asvs[samples.index('')])} names no sample.")
    rows, columns = ({n: i for i, n in enumerate(dict.fromkeys(side))} for side in (asvs, samples))
    places = [rows[name] for name in asvs], [columns[name] for name in samples]
    matrix = coo_array((reads, places), (len(rows), len(columns))).tocsr()
    ignored = tuple(name for place, name in enumerate(header) if name and place not in long)
    return Grid([*rows], [*columns], matrix, False, ignored)


def _split_header(rows: list[Row], path: Path) -> tuple[list[str], list[Row]]:
    """The header is the first row that is as wide as the table; titles come before it."""
    widths = [max(compress(range(1, len(c) + 1), map(str.strip, c)), default=0) for _, c in rows]
    usual = sorted(widths)[len(widths) // 2] if rows else 0
    for place, ((_, cells), (_, below)) in enumerate(pairwise(rows)):
        is_comment = cells[0].startswith("# ") and widths[place] == 1
        is_title = widths[place] < widths[place + 1] and not any(map(is_number, below[1:]))
        if widths[place] >= usual - 1 and not is_comment and not is_title:
            if cells[0] and "0" in cells[2:] and all(map(is_number, cells[1:])):
                break  # counts, so the header is missing
            header = [cell.strip() for cell in cells]
            # R's write.table has no heading for its row names.
            is_short = all(len(c) == len(header) + 1 for _, c in rows[place + 1 :])
            return [""] * (is_short and usual > len(header)) + header, rows[place + 1 :]
    raise UserError(
        f"{path} is no table of counts. It needs a header row, then a name and counts in each row."
    )


def _name_column(
    header: list[str], rows: Sequence[list[str]], is_query: Matcher, is_counted: bool = False
) -> int:
    """The column with the queries' ids, else one headed as samples, else the first of text."""
    places = range(min(len(header), 20))  # and the last ones, where sequences are often put
    cells = {
        at: [row[at].strip() for row in rows if at < len(row) and row[at].strip()]
        for at in sorted({*places, *range(len(header))[-20:]})
    }
    texts = [
        at for at, column in cells.items() if not all(is_number(c) or is_blank(c) for c in column)
    ]
    if matched := [at for at in texts if any(map(is_query, cells[at]))]:
        return max(matched, key=lambda at: sum(map(is_query, cells[at])))
    if headed := [at for at in places if plain(header[at]) in _SAMPLE_HEADINGS]:
        return headed[0]
    # Row numbers may come first; but so may numeric ids, with a lineage at the end.
    is_numbered = not header[0] and (is_counted or texts[:1] == [1])
    has_heading = is_numbered and len(header) > 1 and re.search("id$|otu|asv", plain(header[1]))
    return int(is_numbered and (texts[:1] == [1] or bool(has_heading and not is_query(header[1]))))


def _says_samples(heading: str) -> bool | None:
    if plain(heading) in _SAMPLE_HEADINGS:
        return True
    return False if re.search("otu|asv|feature|seq", plain(heading)) else None


def _number(cell: str) -> float:
    """NaN for text, and for 1,234 or 1.234, which is a thousand in one country and 1 in another."""
    if is_blank(cell):
        return 0.0
    cell = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", cell)
    is_plain = is_number(cell) and not _THOUSANDS.fullmatch(cell)
    return float(cell.replace(",", ".")) if is_plain else math.nan
