"""Queries, as a file or as Python has them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile, is_zipfile

import numpy as np

from zslab.data.dataset import Views
from zslab.data.formats.archives import TABLE_FILE
from zslab.data.formats.arrays import as_names, as_vectors, read_numpy
from zslab.data.formats.sequences import checked_read, read_queries
from zslab.data.sources.images import list_images
from zslab.runtime.arrays import Array, Floats, Indices, texts
from zslab.runtime.errors import UserError, first_few

if TYPE_CHECKING:
    from pandas import DataFrame

# A file or a list of files, features, or reads: bare, as (id, read) pairs, a mapping, a frame
# or SeqRecords.
Queries = str | PathLike[str] | Iterable[Any]
type CountSource = str | PathLike[str] | DataFrame

BATCH_READS = 2048
_BATCH_BASES = 1 << 22
_FILE_NAME = re.compile(r"\.(?![ACGTUNRYSWKMBDHV]+$)\w{2,7}$", re.I)


def query_files(queries: Queries) -> list[Path]:
    """The files that the queries are in, or none if they are given as Python has them."""
    if isinstance(queries, str | PathLike):
        return [] if _is_bare_read(queries) else [Path(queries)]
    if isinstance(queries, list | tuple) and all(map(_is_file_name, queries)):
        return [*map(Path, queries)]
    return []


def sequence_table(queries: Queries) -> Path | None:
    """The queries' one file, if its reads are their own ids and have counts, as in DADA2's."""
    files = query_files(queries)
    if len(files) != 1 or not TABLE_FILE.search(files[0].name):
        return None
    name, read = next(read_queries(files[0]), ("", None))
    if name.upper() != read:
        return None
    from zslab.data.formats.counts import read_counts  # SciPy's sparse arrays are slow to import.

    return files[0] if len(read_counts(files[0], [name]).samples) else None


def read_batches(queries: Queries) -> Iterator[tuple[list[str], Array]]:
    pairs = named_reads(queries)
    while True:
        ids, reads, bases = [], [], 0
        for name, read in islice(pairs, BATCH_READS):
            ids.append(name)
            reads.append(read)
            if (bases := bases + len(read)) > _BATCH_BASES:
                break
        if not ids:
            return
        yield ids, texts(reads)


def read_vectors(queries: Any, width: int, key: str = "features") -> tuple[Array | None, Floats]:
    """The ids, if there are any, and the rows: of an .npz or .npy, an array or a DataFrame."""
    place, ids = "The queries", None
    if isinstance(queries, str | PathLike):
        place, arrays = f"{queries}: {key}", read_numpy(Path(queries), [key])
        rows = as_vectors(arrays[key], place)
        ids = as_names(arrays["ids"], len(rows), f"{queries}: ids") if "ids" in arrays else None
    else:
        if hasattr(queries, "columns"):
            queries = queries.set_index("id") if "id" in queries.columns else queries
            ids = texts(queries.index)
        rows = as_vectors(np.asarray(queries), place)
    if rows.shape[1] != width:
        raise UserError(f"{place}: {rows.shape[1]} features a row, where the model has {width}.")
    return ids, rows


def read_images(queries: Any) -> tuple[Array, Array]:
    """The ids and the paths: of a folder or table of images, or of a list of their files."""
    if isinstance(queries, str | PathLike):
        return list_images(Path(queries), labelled=False)[:2]
    paths = queries["image"] if hasattr(queries, "columns") else queries
    return texts(paths), np.array([Path(path) for path in paths], object)


def read_views(queries: Any, widths: Mapping[str, int | None]) -> tuple[Array, Views]:
    """The ids, and the rows of each view. `widths` names the views, and sizes those of vectors.

    A mapping gives each view a source of its own; any other source must hold them all.
    """
    is_by_view = isinstance(queries, Mapping) and bool(set(queries) & set(widths))
    if is_by_view and (missing := [name for name in widths if name not in queries]):
        raise UserError(f"This model reads {' and '.join(widths)}: give {missing[0]} too.")
    if len(widths) > 1 and not (is_by_view or isinstance(queries, str | PathLike)):
        raise UserError(f"This model reads two views: give a mapping with the keys {[*widths]}.")
    ids = None
    views: Views = {}
    for name, width in widths.items():
        source = queries[name] if is_by_view else queries
        own_ids, rows = _read_view(source, name, width, is_alone=is_by_view or len(widths) == 1)
        if views and len(rows) != (count := len(next(iter(views.values())))):
            raise UserError(f"There are {len(rows):,} rows of {name}, for {count:,} queries.")
        if ids is not None and own_ids is not None:
            rows = rows[_pairing(ids, own_ids, name)]
        ids, views[name] = own_ids if ids is None else ids, rows
    return texts(range(len(rows))) if ids is None else ids, views


def _pairing(ids: Array, own_ids: Array, name: str) -> Indices:
    """The row of a second view for each query: by id, or in order if the two share none."""
    row_of = {own: row for row, own in enumerate(own_ids)}
    lacking = [query for query in ids if query not in row_of]
    is_numbered = any(_counts(each) for each in (ids, own_ids))
    if np.array_equal(ids, own_ids) or (lacking and is_numbered) or len(lacking) == len(ids):
        return np.arange(len(ids))
    if lacking or len(set(ids)) < len(ids):
        problem = f"has no row for {first_few(lacking)}" if lacking else "has repeated ids"
        raise UserError(f"The view {name} {problem}. Give both views the same queries.")
    return np.array([row_of[query] for query in ids])


def _counts(ids: Array) -> bool:
    """Whether the ids are only the rows' numbers, from 0 or from 1."""
    return any(np.array_equal(ids, texts(range(first, first + len(ids)))) for first in (0, 1))


def _read_view(
    source: Any, name: str, width: int | None, is_alone: bool
) -> tuple[Array | None, Array]:
    if name == "images":
        return read_images(source)
    if name == "barcodes":
        if not (pairs := list(named_reads(source))):
            raise UserError("There are no queries.")
        return texts(name for name, _ in pairs), texts(read for _, read in pairs)
    if width is None:
        return None, np.asarray(source)
    if is_alone or not isinstance(source, str | PathLike):
        return read_vectors(source, width, _key_of(source, name))
    if Path(source).suffix.lower() != ".npz":
        raise UserError(f"This model also reads vectors: add --view {name}=FILE.npz.")
    return read_vectors(source, width, name)


def _key_of(source: Any, name: str) -> str:
    """The array of a file that stands for a view: the one of its name, or else `features`."""
    is_archive = isinstance(source, str | PathLike) and is_zipfile(source)
    with ZipFile(source) if is_archive else nullcontext() as archive:
        return name if archive and f"{name}.npy" in archive.namelist() else "features"


def named_reads(queries: Any) -> Iterator[tuple[str, str]]:
    """The id and the read of each query."""
    if files := query_files(queries):
        yield from chain.from_iterable(map(read_queries, files))
        return
    queries = [queries] if isinstance(queries, str) else queries
    columns = {str(k).lower(): v for k, v in queries.items()} if hasattr(queries, "items") else {}
    is_frame = hasattr(queries, "columns")
    # MLflow's server hands a table over as a mapping of columns.
    if is_frame or _is_several(columns.get("sequence")):
        if "sequence" not in columns:
            raise UserError("A frame of queries needs a column named sequence.")
        numbers = queries.index if is_frame else range(1, len(columns["sequence"]) + 1)
        queries = zip(columns.get("id", numbers), columns["sequence"], strict=True)
    for number, item in enumerate(queries.items() if hasattr(queries, "items") else queries, 1):
        if hasattr(item, "seq"):
            item = (item.id, item.seq)
        elif isinstance(item, Mapping) and "sequence" in item:
            item = (item.get("id", number), item["sequence"])
        name, read = item if _is_several(item) and len(item) == 2 else (number, item)
        if _is_several(read) or isinstance(read, Mapping):
            raise UserError(f"Query {number} must be a read, or a pair of an id and a read.")
        yield str(name), checked_read(str(getattr(read, "seq", read)), f"query {name}")


def _is_bare_read(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(r"[A-Za-z-]{40,}", text))


def _is_file_name(item: object) -> bool:
    """In a list, text is a read, unless it ends as the name of a file of queries does."""
    return isinstance(item, PathLike) or (isinstance(item, str) and bool(_FILE_NAME.search(item)))


def _is_several(value: object) -> bool:
    return isinstance(value, tuple | list) or getattr(value, "ndim", 0) > 0
