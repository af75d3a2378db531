"""A reference library: specimens named to whatever rank is known."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from zslab.data.dataset import Classes, Dataset, Views, take
from zslab.data.formats.arrays import as_indices, as_names, as_vectors, read_numpy
from zslab.data.formats.names import genus_name, higher_taxon, parse_species
from zslab.data.formats.sequences import Record, read_references
from zslab.data.formats.tables import is_blank
from zslab.runtime.arrays import Array, Floats, Indices, Mask, texts
from zslab.runtime.errors import UserError, some

RANKS = ("species", "genus", "family", "order")
SPECIES, GENUS, FAMILY, ORDER = range(4)


@dataclass(frozen=True)
class Library:
    ids: Array  # (rows,)
    views: Views
    taxa: Indices  # (rows, 4): at each of RANKS, an index into its `names`, or −1
    names: tuple[Array, ...]  # per rank, sorted
    set_aside: dict[str, Array]  # for each reason, the ids of records that were left out

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, ids=self.ids[rows], views=take(self.views, rows), taxa=self.taxa[rows])

    def without(self, rows: Mask, reason: str) -> Self:
        aside = {reason: self.ids[rows]} if rows.any() else {}
        return replace(self.take(~rows), set_aside=self.set_aside | aside)

    def dataset(self) -> Dataset:
        """The specimens that are named to species."""
        named = self.take(self.taxa[:, SPECIES] >= 0)
        species, first, labels = np.unique(named.taxa[:, SPECIES], True, True)
        genera, genus = np.unique(named.taxa[first, GENUS], return_inverse=True)
        classes = Classes(self.names[SPECIES][species], genus, self.names[GENUS][genera])
        return Dataset(named.ids, labels, classes, named.views)

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        classes, nothing = dataset.classes, texts(())
        if classes.genus is None or classes.genera is None:
            raise UserError("A reference library needs each class's genus, and this one has none.")
        taxa = np.full((len(dataset), len(RANKS)), -1)
        taxa[:, SPECIES], taxa[:, GENUS] = dataset.labels, classes.genus[dataset.labels]
        return cls(
            dataset.ids, dataset.views, taxa, (classes.names, classes.genera, nothing, nothing), {}
        )


def read_library(
    path: Path,
    taxonomy: Path | None = None,
    marker: str | None = None,
    features: Path | None = None,
) -> Library:
    """Read any layout of barcodes. Of several markers, `marker` or else the commonest is kept."""
    records = list(read_references(path, taxonomy))
    if not records:
        raise UserError(f"{path} has no records.")
    ids = texts(record.get("id") or number for number, record in enumerate(records, 1))
    reads = texts(record["sequence"] for record in records)
    views = {"barcodes": reads}
    if features:
        views["features"] = _feature_rows(features, records, ids)
    if any(record.get("image") for record in records):
        views["images"] = np.array([path.parent / r.get("image", "") for r in records], object)

    markers = texts("" if is_blank(m := r.get("marker", "")) else m.upper() for r in records)
    counts = Counter(markers[(markers != "") & (reads != "")])
    if marker and marker.upper() not in counts:
        raise UserError(f"{path} has no {marker} record. Its markers: {some(counts) or 'unnamed'}.")
    kept = marker.upper() if marker else max(counts, key=counts.__getitem__, default="")
    library = Library(ids, views, *_taxonomy(_lineages(records)), {})
    library = library.without((markers != "") & (markers != kept), f"not {kept}")
    library = library.without(library.views["barcodes"] == "", "no sequence")
    if len(library) and (library.taxa < 0).all():
        remedy = f"Do its ids match {taxonomy}?" if taxonomy else "For QIIME 2, give the taxonomy."
        raise UserError(
            f"{path} names no species, genus or family, in a column or header. {remedy}"
        )
    library = library.without(library.taxa.max(axis=1) < 0, "no name")
    if not len(library):
        raise UserError(f"{path} has no record with both a sequence and a name.")
    return library


def _lineages(records: Sequence[Record]) -> list[tuple[str, ...]]:
    """Each record's name at each rank, or ""."""
    genera = [genus_name(record.get("genus", "")) for record in records]
    names = [parse_species(r.get("species", ""), g) for r, g in zip(records, genera, strict=True)]
    distinct = {name for name in names if name.species}
    # Interim codes are placeholders among real names, but species where they are the rule.
    codes_count = 2 * sum(name.coded for name in distinct) > len(distinct)
    lineages: list[tuple[str, ...]] = []
    for record, genus, name in zip(records, genera, names, strict=True):
        species = name.species if codes_count or not name.coded else ""
        order = higher_taxon(record.get("order", ""))
        genus = genus or (
            name.genus if species or not ("genus" in record or name.genus == order) else ""
        )
        family = higher_taxon(record.get("family", "")) or name.family
        lineages.append((species if genus else "", genus, family, order))
    return lineages


def _taxonomy(lineages: Sequence[tuple[str, ...]]) -> tuple[Indices, tuple[Array, ...]]:
    """Number the taxa, from the top down. Spellings that differ only in case are one taxon.

    A taxon has one parent, its records' commonest; but a name in two families is two taxa.
    """
    counts = Counter(lineages)
    keys = {line: [_spelling(name) for name in line] for line in counts}

    def commonest(pairs: Iterable[tuple[object, str, int]]) -> dict[object, str]:
        votes: dict[object, Counter[str]] = defaultdict(Counter)
        for key, value, count in pairs:
            if value:
                votes[key][value] += count
        return {key: max(sorted(tally), key=tally.__getitem__) for key, tally in votes.items()}

    def settle(child: Sequence[int], parent: int, overrule: bool) -> None:
        def of(key: list[str]) -> tuple[str, ...]:
            return tuple(key[rank] for rank in child)

        parents = commonest((of(key), key[parent], counts[line]) for line, key in keys.items())
        for key in keys.values():
            if key[child[0]] and (overrule or not key[parent]):
                key[parent] = parents.get(of(key), "")

    spellings = commonest(
        ((rank, key[rank]), line[rank], counts[line])
        for line, key in keys.items()
        for rank in range(4)
    )
    settle([SPECIES], FAMILY, overrule=False)
    settle([GENUS], FAMILY, overrule=False)
    settle([SPECIES, FAMILY], GENUS, overrule=True)
    settle([FAMILY], ORDER, overrule=True)
    settle([GENUS, FAMILY], ORDER, overrule=True)

    numbers, names = [], []
    for rank in range(len(RANKS)):
        paths = {line: tuple(key[rank:]) for line, key in keys.items() if key[rank]}
        taxa = {path: number for number, path in enumerate(sorted(set(paths.values())))}
        names.append(texts(spellings[rank, path[0]] for path in taxa))
        numbers.append([taxa[paths[line]] if line in paths else -1 for line in keys])
    position = {line: number for number, line in enumerate(keys)}
    return np.array(numbers).T[[position[line] for line in lineages]], tuple(names)


def _spelling(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().replace("_", " ").rstrip(".")


def _feature_rows(path: Path, records: Sequence[Record], ids: Array) -> Floats:
    """Pair by the table's `feature_row` column, else by the file's `ids`, else in order."""
    arrays = read_numpy(path)
    vectors = as_vectors(arrays["features"], f"{path}: features")
    if "feature_row" in records[0]:
        rows = [int(row) if (row := r["feature_row"]).isdecimal() else -1 for r in records]
        return vectors[as_indices(rows, len(vectors), f"feature_row, into {path},")]
    if "ids" in arrays:
        row_of = {
            name: n for n, name in enumerate(as_names(arrays["ids"], len(vectors), f"{path}: ids"))
        }
        if missing := [name for name in ids if name not in row_of]:
            raise UserError(f"{path} has no features for {some(missing)}.")
        return vectors[[row_of[name] for name in ids]]
    if len(vectors) != len(ids):
        raise UserError(
            f"{path} has {len(vectors):,} rows for {len(ids):,} specimens. "
            "Give it `ids`, or give the table a feature_row column."
        )
    return vectors
