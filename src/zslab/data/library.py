"""A reference library: specimens named to whatever rank is known."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from zslab.data.dataset import Classes, Dataset, Views, take
from zslab.data.formats.arrays import as_indices, as_names, as_vectors, read_numpy
from zslab.data.formats.labels import Label, read_labels
from zslab.data.formats.names import CLASS, FAMILY, GENUS, KINGDOM, ORDER, PHYLUM, RANKS, SPECIES
from zslab.data.formats.references import read_references
from zslab.data.formats.tables import is_blank, plain
from zslab.data.formats.taxa import number_taxa
from zslab.runtime.arrays import Array, Floats, Indices, Mask, texts
from zslab.runtime.errors import UserError, first_few

__all__ = [
    "CLASS",
    "FAMILY",
    "GENUS",
    "KINGDOM",
    "ORDER",
    "PHYLUM",
    "RANKS",
    "SPECIES",
    "Library",
    "describe_set_aside",
    "read_library",
]

_HOW_TO_NAME = (
    "Give a table a species column, or FASTA headers like `>id Aedes vexans`; "
    "where the names are in a second file, as QIIME 2's are, give that as the taxonomy."
)


@dataclass(frozen=True)
class Library:
    """Reference specimens and their taxa.

    Attributes
    ----------
    ids : ndarray of shape (rows,)
    views : dict of ndarray
        The specimens' barcodes, images or features.
    taxa : ndarray of shape (rows, 7)
        At each of RANKS, an index into its `names`, or −1. A taxon has one parent at every rank.
    names : tuple of ndarray
        Each rank's names, sorted. A genus name occurs twice if two families use it.
    set_aside : dict of ndarray
        For each reason, the ids of the records that were left out.
    labels : ndarray of shape (distinct labels, 4)
        In the file's order: a label as written, how it was read, why it was demoted or "", and
        its number of records, those set aside included. Empty unless read from a file of barcodes.
    """

    ids: Array
    views: Views
    taxa: Indices
    names: tuple[Array, ...]
    set_aside: dict[str, Array]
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
    """Read a library of barcodes, in any of the layouts of docs/data.md.

    Parameters
    ----------
    path : Path
        FASTA, GenBank or a table, or an archive that holds one.
    taxonomy : Path, optional
        A second file, with each record's id and lineage.
    marker : str, optional
        Which marker to keep, where the records name several. By default it is the commonest.
    features : Path, optional
        An .npy or .npz with a vector for each record.

    Returns
    -------
    Library
        Records with no read, another marker or no name below class are set aside.

    Raises
    ------
    UserError
        If a file is damaged or ambiguous, nothing is named, or `taxonomy` changes no name.
    """
    records = read_references(path, taxonomy)
    ids, reads = texts(records.ids), texts(records.reads)
    views = {"barcodes": reads}
    if features:
        views["features"] = _feature_rows(features, records.fields.get("feature_row"), ids)
    if any(images := records.fields.get("image", ())):
        views["images"] = np.array([path.parent / image for image in images], object)

    given = records.fields.get("marker") or [""] * len(ids)
    spellings = {name: _marker(name) for name in set(given)}
    markers = texts(spellings[name] for name in given)
    counts = Counter(markers[(markers != "") & (reads != "")])
    if marker and _marker(marker) not in counts:
        raise UserError(
            f"{path} has no {marker} record. Its markers: {first_few(counts) or 'unnamed'}."
        )
    kept = _marker(marker) if marker else max(counts, key=counts.__getitem__, default="")
    taxa, names, labels = _name_records(records.labels, path)
    library = Library(ids, views, taxa, names, {}, labels)
    library = library.without((markers != "") & (markers != kept), f"not {kept}")
    library = library.without(library.views["barcodes"] == "", "no sequence")
    if len(library) and (library.taxa[:, :CLASS] < 0).all():
        found = f" Its first record has {records.example[:120]!r}." if records.example else ""
        raise UserError(
            f"{path} names no species, genus or family, in a column or header.{found} "
            + _HOW_TO_NAME
        )
    library = library.without(library.taxa.max(axis=1) < 0, "no name")
    library = library.without(library.taxa[:, :CLASS].max(axis=1) < 0, "no name below class")
    if not len(library):
        raise UserError(f"{path} has no record with both a sequence and a name.")
    return library


def _name_records(labels: Sequence[Label], path: Path) -> tuple[Indices, tuple[Array, ...], Array]:
    """A library's `taxa`, `names` and `labels`."""
    places: dict[Label, int] = {}
    of_record = np.array([places.setdefault(label, len(places)) for label in labels])
    counts = np.bincount(of_record)
    lineages, reasons = read_labels(list(places), counts.tolist(), path)
    taxa, names, outvoted = number_taxa(lineages, counts)
    for row, rank in zip(*np.nonzero(outvoted), strict=True):
        reason = f"other records outvote the {RANKS[rank]} {lineages[row][rank]}"
        reasons[row] = "; ".join(filter(None, (reasons[row], reason)))
    told = [
        texts([*(f"{RANKS[rank]} {name}" for name in names[rank]), ""])[taxa[:, rank]]
        for rank in range(len(RANKS))
    ]
    table = np.empty((len(places), 4), object)
    table[:, 0] = [label.text for label in places]
    table[:, 1] = ["; ".join(filter(None, line)) or "no name" for line in zip(*told, strict=True)]
    table[:, 2], table[:, 3] = reasons, counts.tolist()
    return taxa[of_record], names, table


def _marker(name: str) -> str:
    """One spelling for each marker."""
    name = "" if is_blank(name) else name.upper()
    return "COI-5P" if plain(name) in ("coi", "co1", "cox1", "coxi", "coi5p") else name


def _feature_rows(path: Path, feature_rows: list[str] | None, ids: Array) -> Floats:
    """Pair by the table's `feature_row` column, else by the file's `ids`, else in order."""
    arrays = read_numpy(path)
    vectors = as_vectors(arrays["features"], f"{path}: features")
    if feature_rows:
        rows = [int(row) if row.isdecimal() else -1 for row in feature_rows]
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
