"""Reads to identify, as a file or as Python has them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from zslab.data.formats.sequences import checked_read, read_queries
from zslab.runtime.arrays import Array, texts
from zslab.runtime.errors import UserError

# A file, features, or reads: bare, as (id, read) pairs, a mapping, a frame or SeqRecords.
Queries = str | PathLike[str] | Iterable[Any]

BATCH_READS = 2048
_BATCH_BASES = 1 << 22


def read_batches(queries: Queries) -> Iterator[tuple[list[str], Array]]:
    pairs = _named_reads(queries)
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


def _named_reads(queries: Any) -> Iterator[tuple[str, str]]:
    if isinstance(queries, str) and re.fullmatch(r"[A-Za-z-]{40,}", queries):
        queries = [queries]  # a read, not the name of a file
    if isinstance(queries, str | PathLike):
        yield from read_queries(Path(queries))
        return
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


def _is_several(value: object) -> bool:
    return isinstance(value, tuple | list) or getattr(value, "ndim", 0) > 0
