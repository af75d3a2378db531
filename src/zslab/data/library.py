"""A reference library: specimens named to whatever rank is known."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from zslab.data.dataset import Classes, Dataset, Views, take
from zslab.data.formats.arrays import as_indices, as_names, as_vectors, read_numpy
from zslab.data.formats.names import genus_name, higher_taxon, parse_species, rank_of
from zslab.data.formats.sequences import Record, read_references
from zslab.data.formats.tables import is_blank, plain
from zslab.runtime.arrays import Array, Floats, Indices, Mask, texts
from zslab.runtime.errors import UserError, first_few

_HOW_TO_NAME = (
    "Give a table a species column, or FASTA headers like `>id Aedes vexans`; "
    "for QIIME 2, give its taxonomy file."
)

RANKS = ("species", "genus", "family", "order", "class", "phylum", "kingdom")
SPECIES, GENUS, FAMILY, ORDER, CLASS, PHYLUM, KINGDOM = range(7)


@dataclass(frozen=True)
class Library:
    ids: Array  # (rows,)
    views: Views
    taxa: Indices  # (rows, 7): at each of RANKS, an index into its `names`, or −1
    names: tuple[Array, ...]  # per rank, sorted
    set_aside: dict[str, Array]  # for each reason, the ids of records that were left out
    # (distinct labels, 4): as written, as read, why it was demoted or "", and its records
    labels: Array = field(default_factory=lambda: np.empty((0, 4), object))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, ids=self.ids[rows], views=take(self.views, rows), taxa=self.taxa[rows])

    def without(self, rows: Mask, reason: str) -> Self:
        aside = {reason: self.ids[rows]} if rows.any() else {}
        return replace(self.take(~rows), set_aside=self.set_aside | aside)

    def dataset(self) -> Dataset:
        """The specimens that are named to species."""
        named = self.without(self.taxa[:, SPECIES] < 0, "no species name")
        species, first, labels = np.unique(named.taxa[:, SPECIES], True, True)
        genera, genus = np.unique(named.taxa[first, GENUS], return_inverse=True)
        classes = Classes(self.names[SPECIES][species], genus, self.names[GENUS][genera])
        remarks = tuple(describe_set_aside(named.set_aside))
        return Dataset(named.ids, labels, classes, named.views, remarks=remarks)

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        classes, nothing = dataset.classes, texts(())
        if classes.genus is None or classes.genera is None:
            raise UserError(
                "A reference library needs each class's genus. Give features a `genus` array, "
                "and name folders of images like `Aedes vexans`."
            )
        taxa = np.full((len(dataset), len(RANKS)), -1)
        taxa[:, SPECIES], taxa[:, GENUS] = dataset.labels, classes.genus[dataset.labels]
        names = (classes.names, classes.genera, *[nothing] * len(RANKS[FAMILY:]))
        return cls(dataset.ids, dataset.views, taxa, names, {})


def describe_set_aside(set_aside: dict[str, Array]) -> list[str]:
    return [
        f"Set aside {len(ids):,}, {why}: {first_few(dict.fromkeys(ids), 3)}."
        for why, ids in set_aside.items()
    ]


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

    markers = texts(_marker(record.get("marker", "")) for record in records)
    counts = Counter(markers[(markers != "") & (reads != "")])
    if marker and _marker(marker) not in counts:
        raise UserError(
            f"{path} has no {marker} record. Its markers: {first_few(counts) or 'unnamed'}."
        )
    kept = _marker(marker) if marker else max(counts, key=counts.__getitem__, default="")
    library = Library(ids, views, *_taxonomy(_lineages(records, path)), {})
    library = library.without((markers != "") & (markers != kept), f"not {kept}")
    library = library.without(library.views["barcodes"] == "", "no sequence")
    if len(library) and (library.taxa[:, :CLASS] < 0).all():
        remedy = f"Do its ids match {taxonomy}?" if taxonomy else _HOW_TO_NAME
        raise UserError(
            f"{path} names no species, genus or family, in a column or header. {remedy}"
        )
    library = library.without(library.taxa[:, :CLASS].max(axis=1) < 0, "no name")
    if not len(library):
        raise UserError(f"{path} has no record with both a sequence and a name.")
    return library


def _lineages(records: Sequence[Record], path: Path) -> list[tuple[str, ...]]:
    """Each record's name at each rank, or ""."""
    genera = [genus_name(record.get("genus", "")) for record in records]
    names = [parse_species(r.get("species", ""), g) for r, g in zip(records, genera, strict=True)]
    distinct = {name for name in names if name.species}
    if short := sorted(name.species for name in distinct if name.first.endswith(".")):
        raise UserError(
            f"{path}: write out the genus of {first_few(short, 3)}, or add a genus column."
        )
    # Interim codes are placeholders among real names, but species where they are the rule.
    codes_count = 2 * sum(name.coded for name in distinct) > len(distinct)
    proper = {name for name in distinct if codes_count or not name.coded}
    spellings = {_spelling(name.species) for name in proper}
    accepted = {name for name in distinct if _spelling(name.species) in spellings}
    certain_genera = {name.first for name in proper} | set(genera)

    lineages: list[tuple[str, ...]] = []
    for record, genus, name in zip(records, genera, names, strict=True):
        ranks = {rank: higher_taxon(record.get(rank, "")) for rank in RANKS[FAMILY:]}
        ranks["genus"] = genus
        if name.first not in ranks.values():
            rank = "genus" if name.first in certain_genera else rank_of(name.first)
            ranks[rank] = ranks.get(rank) or name.first
        species = name.species if ranks["genus"] and name in accepted else ""
        lineages.append((species, *(ranks[rank] for rank in RANKS[GENUS:])))
    return lineages


def _marker(name: str) -> str:
    """One spelling for each marker."""
    name = "" if is_blank(name) else name.upper()
    return "COI-5P" if plain(name) in ("coi", "co1", "cox1", "coxi", "coi5p") else name


def _taxonomy(lineages: Sequence[tuple[str, ...]]) -> tuple[Indices, tuple[Array, ...]]:
    """Number the taxa, from the top down. Spellings that differ only in case are one taxon.

    A taxon has one parent, its records' commonest; but a genus name in two families is two.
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
        for rank in range(len(RANKS))
    )
    settle([SPECIES], FAMILY, overrule=True)
    settle([GENUS], FAMILY, overrule=False)
    settle([SPECIES], GENUS, overrule=True)
    settle([FAMILY], ORDER, overrule=True)
    settle([GENUS, FAMILY], ORDER, overrule=True)
    for parent in (CLASS, PHYLUM, KINGDOM):
        for child in ([rank] for rank in range(parent - 1, GENUS, -1)):
            settle(child, parent, overrule=True)
        settle([GENUS, FAMILY], parent, overrule=True)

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
    own_ids = as_names(arrays["ids"], len(vectors), f"{path}: ids") if "ids" in arrays else ids
    if list(own_ids) != list(ids):
        if repeated := [name for name, count in Counter(own_ids).items() if count > 1]:
            raise UserError(
                f"{path} repeats the ids {first_few(repeated)}. Pair rows by feature_row."
            )
        row_of = {name: row for row, name in enumerate(own_ids)}
        if missing := [name for name in ids if name not in row_of]:
            raise UserError(f"{path} has no features for {first_few(missing)}.")
        return vectors[[row_of[name] for name in ids]]
    if len(vectors) != len(ids):
        raise UserError(
            f"{path} has {len(vectors):,} rows for {len(ids):,} specimens. "
            "Give it `ids`, or give the table a feature_row column."
        )
    return vectors
