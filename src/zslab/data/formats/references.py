"""A library's records, with the names that its headers, columns or taxonomy file give them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from sys import intern
from typing import NamedTuple

from zslab.data.formats.archives import SEQUENCE_FILE, TABLE_FILE, only, unpacked
from zslab.data.formats.headers import first_word, parse_headers
from zslab.data.formats.labels import Label
from zslab.data.formats.lineages import read_lineages
from zslab.data.formats.names import RANKS, SPECIES
from zslab.data.formats.sequences import COLUMNS, Record, read_sequences
from zslab.data.formats.tables import (
    is_blank,
    locate_columns,
    read_rows,
    records_under,
    with_row_names,
)
from zslab.data.formats.text import readable
from zslab.runtime.errors import UserError, first_few

_TAXONOMY_FILE = re.compile(rf"tax[^/]*{TABLE_FILE.pattern}|\.tax(onomy)?$", re.I)
_NO_LABEL = Label("", ("",) * len(RANKS))

_Fields = dict[str, list[str]]  # a column for each field that the file has


class References(NamedTuple):
    """A library's records, as columns."""

    ids: list[str]
    reads: list[str]
    labels: list[Label]
    fields: _Fields  # among them "marker", "image" and "feature_row", if the file has those
    example: str  # the first header, for messages


def read_references(path: Path, taxonomy: Path | None = None) -> References:
    """Read a library, and find its names.

    Parameters
    ----------
    path : Path
        FASTA, GenBank or a table. An archive holds one of those, and perhaps its taxonomy file.
    taxonomy : Path, optional
        Names for the records, by id. They replace those of headers and of a lineage column, and
        fill the blanks of a table's other columns.

    Returns
    -------
    References

    Raises
    ------
    UserError
        If a file is damaged or ambiguous, has no records, or `taxonomy` changes no name.
    """

    def choose(names: list[str]) -> list[str]:
        library = only(path, "library", SEQUENCE_FILE, TABLE_FILE)(names)
        beside = [name for name in names if _TAXONOMY_FILE.search(name) and name not in library]
        return library + beside * (len(library) == len(beside) == 1 and not taxonomy)

    with unpacked(path, choose) as (file, *beside):
        fields = _columns(read_sequences(file, COLUMNS, find_id=bool(taxonomy or beside)))
        if not fields:
            raise UserError(f"{file} has no records.")
        reads = fields.pop("sequence")
        texts = fields.get("header") or fields.get("cells") or []
        ids = [*map(first_word, texts)] if "header" in fields else fields.get("id", [])
        if taxonomy:
            labels = _named_by(taxonomy, path, ids, fields)
        elif beside and (known := _read_taxonomy(beside[0])).keys() & set(ids):
            labels = _filled(_of_columns(fields), [known.get(name, _NO_LABEL) for name in ids])
        elif texts:
            headers = parse_headers(texts, file, is_fasta="header" in fields)
            labels = [Label(header.label, header.ranks) for header in headers]
            if "id" not in fields:
                ids = [header.id for header in headers]
            fields["marker"] = [header.marker for header in headers]
        else:
            labels = _of_table(fields) or [_NO_LABEL] * len(reads)
    ids = [name or str(number) for number, name in enumerate(ids or [""] * len(reads), 1)]
    return References(ids, reads, labels, fields, texts[0] if texts else "")


def _columns(records: Iterable[Record]) -> _Fields:
    fields: _Fields = defaultdict(list)
    for record in records:
        for field, cell in record.items():
            fields[field].append(intern(cell) if field in RANKS else cell)
    return dict(fields)


def _of_columns(fields: _Fields) -> list[Label]:
    """The labels in a table's columns for ranks, or none if it has none."""
    if not (given := [rank for rank in reversed(RANKS) if rank in fields]):
        return []
    rows = list(zip(*(fields[rank] for rank in given), strict=True))
    places = [given.index(rank) if rank in given else -1 for rank in RANKS]
    labels = {}
    for cells in dict.fromkeys(rows):
        padded = (*cells, "")
        labels[cells] = Label(";".join(cells), tuple([padded[at] for at in places]), True)
    return [labels[cells] for cells in rows]


def _of_table(fields: _Fields) -> list[Label]:
    """The labels in a table's columns for ranks, and in its lineage column."""
    texts = fields.get("lineage", [])
    lineages = {
        # A lone name is as curated as one in a species column.
        text: Label(text, ranks, ranks[SPECIES] == text)
        for text, ranks in read_lineages(texts).items()
    }
    return _filled(_of_columns(fields), [lineages[text] for text in texts])


def _filled(labels: list[Label], others: list[Label]) -> list[Label]:
    """Each label, with its blank ranks taken from the other."""
    if not labels or not others:
        return labels or others
    merged = {}
    for label, other in dict.fromkeys(zip(labels, others, strict=True)):
        pairs = zip(label.ranks, other.ranks, strict=True)
        ranks = tuple(spare if spare and is_blank(own) else own for own, spare in pairs)
        both = Label(
            f"{other.text} {label.text}".strip(), ranks, not is_blank(label.ranks[SPECIES])
        )
        merged[label, other] = label if ranks == label.ranks else both
    return [merged[pair] for pair in zip(labels, others, strict=True)]


def _named_by(taxonomy: Path, path: Path, ids: list[str], fields: _Fields) -> list[Label]:
    with unpacked(taxonomy, only(taxonomy, "taxonomy", _TAXONOMY_FILE, TABLE_FILE)) as [file]:
        known = _read_taxonomy(file)
    given = [known.get(name) or known.get(name.partition(";")[0], _NO_LABEL) for name in ids]
    if all(label is _NO_LABEL for label in given):
        raise UserError(
            f"{taxonomy} changes no name in {path}: its ids ({first_few(known, 3)}) match none of "
            f"the library's ({first_few(ids, 3) or 'it has none'}). Mend the ids, or leave it out."
        )
    labels = _filled(_of_columns(fields), given)
    if "header" in fields:
        # Only a header that holds each of its new names can have said the same.
        headers = fields["header"]
        pairs = zip(headers, labels, strict=True)
        may_repeat = all(name in header for header, label in pairs for name in label.ranks)
        before = [header.ranks for header in parse_headers(headers, path)] if may_repeat else []
    else:
        before = [label.ranks for label in _of_table(fields)]
    if before == [label.ranks for label in labels]:
        raise UserError(
            f"{taxonomy} changes no name in {path}, whose own columns or headers name the records "
            "already. Remove those names, or leave the taxonomy out."
        )
    return labels


def _read_taxonomy(path: Path) -> dict[str, Label]:
    """Ids and lineages, with or without a header; or ids and a column for each rank."""
    rows = read_rows(path, lambda cells: len(cells) > 1 and all(cells[:2]))
    filled = (row for row in rows or () if len(row[1]) > 1 and any(row[1]))
    if (first := next(filled, None)) is None:
        raise UserError(f"{path} must have two columns: each record's id, and its lineage.")
    columns = {field: COLUMNS[field] for field in ("id", "lineage", *RANKS)}
    if locate_columns(first[1][1:], columns).keys() - {"id"}:
        header, body = with_row_names(first[1], filled)
        places = {"id": 0} | locate_columns(header, columns)
        records: Iterable[Record] = (r for _, r, _ in records_under(path, header, body, places))
    else:
        records = (
            {"id": cells[0].strip(), "lineage": readable(cells[1].strip(), path, f"line {line}")}
            for line, cells in [first, *filled]
        )
    fields = _columns(records)
    return dict(zip(fields.get("id", []), _of_table(fields), strict=True))
