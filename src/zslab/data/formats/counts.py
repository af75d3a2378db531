"""How many reads each ASV has in each sample, and which query each ASV is."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from zslab.data.formats.archives import TABLE_FILE, only, unpacked
from zslab.data.formats.biom import is_biom, read_biom
from zslab.data.formats.count_tables import Grid, frame_grid, read_text_grid
from zslab.data.formats.tables import plain
from zslab.runtime.arrays import Array, texts
from zslab.runtime.errors import UserError, first_few, shortened

if TYPE_CHECKING:
    from pandas import DataFrame

# USEARCH's ;size=5; and the X that R puts before a name that starts with a digit.
_ANNOTATIONS = re.compile(r"^>|^X(?=\d)|;\w+=[^;]*|;$")
_BIOM_FILE = re.compile(r"\.biom$", re.I)
_MEASURES = ("numotus", "numasvs", "label", "length", "seqlength", "confidence", "taxid")
_TOTALS = ("total", "totals", "sum", "totalreads", "grandtotal", "size", "abundance")
_MOST_READS = 2.0**53  # past which floats no longer count exactly


@dataclass(frozen=True)
class Counts:
    """A table of reads.

    Attributes
    ----------
    ids : ndarray of shape (ASVs,)
    samples : ndarray of shape (samples,)
    matrix : scipy.sparse.csr_array of shape (ASVs, samples)
        int64, or float64 if the table has fractions.
    ignored : tuple of str
        The table's rows and columns that are no counts, such as a lineage or a total.
    """

    ids: Array
    samples: Array
    matrix: csr_array
    ignored: tuple[str, ...] = ()


@dataclass(frozen=True)
class Joined:
    """A table of reads, cut in two by whether an ASV is a query. No read is lost or doubled.

    Attributes
    ----------
    matched : Counts
        A row for each query, in their order and under their ids.
    only_in_table : Counts
        The rows of the ASVs that are no query.
    only_in_queries : ndarray
        The ids of the queries that the table lacks. Their rows in `matched` are 0.
    """

    matched: Counts
    only_in_table: Counts
    only_in_queries: Array


def read_counts(
    source: str | PathLike[str] | DataFrame,
    ids: Iterable[str],
    reads: Iterable[str] | None = None,
) -> Counts:
    """Read a table of counts, whichever way round it is.

    Parameters
    ----------
    source : path or DataFrame
        TSV, CSV, xlsx or BIOM 1 or 2; an archive with one of those, such as a .qza; or ``-`` for
        standard input. Blank cells are 0. It may be long, with a row for each ASV in each sample,
        if it has columns headed like `sample` and `count`.
    ids : iterable of str
        The queries' ids. The side of the table that has more of them holds the ASVs.
    reads : iterable of str, optional
        The queries' reads, in the same order, for a table that names ASVs by their sequence, as
        DADA2's does. Such an ASV takes the id of the first query with its read.

    Returns
    -------
    Counts
        All of the table's ASVs, queries or not.

    Raises
    ------
    UserError
        If neither side names a query, a name is repeated, or a count is negative or no number.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"OTU_1": [5, 0], "OTU_2": [1, 7]}, index=["pond", "lake"])
    >>> counts = read_counts(table, ["OTU_2;size=8"])
    >>> counts.samples.tolist(), counts.matrix.toarray().tolist()
    (['pond', 'lake'], [[5, 0], [1, 7]])
    >>> joined = join(counts, ["OTU_2;size=8"])
    >>> joined.matched.matrix.toarray().tolist(), joined.only_in_table.ids.tolist()
    ([[1, 7]], ['OTU_1'])
    """
    queries = [str(name) for name in ids]
    keys = set(map(_key, queries)) - {""}
    pairs = [] if reads is None else list(zip(reads, queries, strict=True))
    of_read = {read.upper(): name for read, name in reversed(pairs) if read}

    def is_query(name: str) -> bool:
        return _key(name) in keys or name.upper() in of_read

    if isinstance(source, str | PathLike):
        path = Path(source)
        place = "Standard input" if source == "-" else str(path)
        with unpacked(path, only(path, "table of counts", _BIOM_FILE, TABLE_FILE)) as [file]:
            grid = read_biom(file) if is_biom(file) else read_text_grid(file, is_query)
    else:
        place, grid = "The table of counts", frame_grid(source, is_query)
    _check_values(grid, place)

    down, across = (len(set(filter(is_query, side))) for side in (grid.rows, grid.columns))
    if not down and not across:
        raise UserError(
            f"{place} names none of the queries ({first_few(_short(queries), 3)}). Its rows are "
            f"{first_few(_short(grid.rows), 3) or 'missing'}, and its columns "
            f"{first_few(_short(grid.columns), 3) or 'missing'}. Give both files the same ids."
        )
    if down == across and grid.has_samples_down is None:
        raise UserError(
            f"{place} has the queries' ids in both its rows and its columns. Head its first "
            "column `sample` or `ASV`, to say which it holds."
        )
    is_turned = across > down or (across == down and grid.has_samples_down)
    asvs, samples = (grid.columns, grid.rows) if is_turned else (grid.rows, grid.columns)
    matrix = grid.values.T.tocsr() if is_turned else grid.values
    for kind, names in (("ASV", asvs), ("sample", samples)):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise UserError(
                f"{place} repeats the {kind} {first_few(_short(repeated), 3)}. It needs one row "
                "or column for each ASV and each sample. If it is a long table, with a row for "
                "each ASV in each sample, head its columns `sample`, `ASV` and `count`."
            )

    ignored = list(grid.ignored)
    is_kept = np.array([plain(name) not in _MEASURES for name in samples], bool)
    is_asv = np.array([is_query(name) or plain(name) not in _MEASURES for name in asvs], bool)
    is_kept &= ~_is_total(samples, matrix[is_asv].sum(axis=0) * is_kept)
    is_asv &= ~_is_total(asvs, matrix[:, is_kept].sum(axis=1) * is_asv)
    ignored += [*texts(samples)[~is_kept], *texts(asvs)[~is_asv]]
    matrix = matrix[is_asv][:, is_kept]
    matrix.eliminate_zeros()
    if (matrix.data % 1 == 0).all():
        matrix = matrix.astype(np.int64)
    asvs = [name if _key(name) in keys else of_read.get(name.upper(), name) for name in asvs]
    return Counts(texts(asvs)[is_asv], texts(samples)[is_kept], matrix, tuple(ignored))


def join(counts: Counts, ids: Iterable[str]) -> Joined:
    """Give each query its row of a table of counts.

    Ids join as they are written, and else without annotations such as ``;size=130;``.

    Parameters
    ----------
    counts : Counts
    ids : iterable of str
        The queries' ids.

    Returns
    -------
    Joined

    Raises
    ------
    UserError
        If an ASV of the table fits several queries, so that its reads have no one answer.
    """
    queries = texts(ids)
    exact, loose = _rows_by_name(queries), _rows_by_name(map(_key, queries))
    fits = [exact.get(name) or loose.get(_key(name), [-1]) for name in counts.ids]
    if several := [name for name, rows in zip(counts.ids, fits, strict=True) if len(rows) > 1]:
        raise UserError(
            f"Several queries have the id {first_few(_short(several), 3)}, so the counts cannot be "
            "joined. Give each query an id of its own."
        )
    query = np.array([rows[0] for rows in fits], int)
    asv = np.flatnonzero(query >= 0)
    ones = np.ones(len(asv), counts.matrix.dtype)
    selection = csr_array((ones, (query[asv], asv)), (len(queries), len(query)))
    return Joined(
        Counts(queries, counts.samples, selection @ counts.matrix),
        Counts(counts.ids[query < 0], counts.samples, counts.matrix[query < 0]),
        np.delete(queries, query[asv]),
    )


def _key(name: str) -> str:
    return _ANNOTATIONS.sub("", name) if ";" in name or name[:1] in "X>" else name


def _rows_by_name(names: Iterable[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        rows.setdefault(name, []).append(row)
    return rows


def _short(names: Sequence[str]) -> list[str]:
    return [*map(shortened, names)]


def _is_total(names: Sequence[str], sums: Array) -> Array:
    """Whether each is named like a total, and is the sum of those that are not."""
    is_named = np.array([len(name) < 20 and plain(name) in _TOTALS for name in names], bool)
    return is_named & np.isclose(sums, sums[~is_named].sum(), rtol=1e-9) & ~is_named.all()


def _check_values(grid: Grid, place: str) -> None:
    data = grid.values.data
    if len(wrong := np.flatnonzero(~((data >= 0) & (data < _MOST_READS)))):
        row = np.searchsorted(grid.values.indptr, wrong[0], "right") - 1
        cell = _short([grid.rows[row], grid.columns[grid.values.indices[wrong[0]]]])
        raise UserError(
            f"{place}, row {cell[0]}, column {cell[1]}: {data[wrong[0]]:g} is no count of reads. "
            "Give the table before any transformation, without columns of measurements."
        )
