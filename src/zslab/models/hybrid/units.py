"""Units: a library's species, and in their place clusters of the records that name none."""

from dataclasses import dataclass

import numpy as np

from zslab.data.library import GENUS, SPECIES
from zslab.embed.barcodes.identity import cluster
from zslab.models.hybrid.search import Index
from zslab.runtime.arrays import Array, Indices, Mask, chunks, rows_by_label

_CLUSTER_RADIUS = 0.03
_SAME_SPECIES = 0.01


@dataclass(frozen=True)
class Units:
    taxa: Indices  # (units, 4) as in a `Library`
    group: Indices  # (units,) its genus; or, if it names none, a number of its own after them

    @property
    def is_named(self) -> Mask:
        return self.taxa[:, SPECIES] >= 0

    @property
    def group_taxa(self) -> Indices:
        taxa = np.full((self.group.max() + 1, 4), -1)
        taxa[self.group] = self.taxa
        return taxa


def find_units(items: Array, taxa: Indices, is_sites: bool) -> tuple[Units, Indices]:
    """The units, and each row's; −1 for an unnamed record that only repeats a named one."""
    unnamed = np.flatnonzero(taxa[:, SPECIES] < 0)
    split = np.zeros(len(taxa), int)
    kept = np.ones(len(taxa), bool)
    if is_sites and len(unnamed):
        kept[unnamed] = ~_repeats_a_named(items, taxa, unnamed)
        unnamed = unnamed[kept[unnamed]]
        for rows in rows_by_label(np.unique(taxa[unnamed], axis=0, return_inverse=True)[1], 0):
            split[unnamed[rows]] = cluster(items[unnamed[rows]], _CLUSTER_RADIUS)
    keys, inverse = np.unique(np.column_stack([taxa, split])[kept], axis=0, return_inverse=True)
    unit = np.full(len(taxa), -1)
    unit[kept] = inverse
    genus = keys[:, GENUS]
    return Units(keys[:, :4], np.where(genus >= 0, genus, genus.max() + np.cumsum(genus < 0))), unit


def _repeats_a_named(sites: Indices, taxa: Indices, unnamed: Indices) -> Mask:
    named = np.flatnonzero(taxa[:, SPECIES] >= 0)
    if not len(named):
        return np.zeros(len(unnamed), bool)
    index = Index.of(sites[named], np.unique(taxa[named, SPECIES], return_inverse=True)[1])
    repeats = []
    for part in chunks(len(unnamed), 256):
        hits, own = index.search(sites[unnamed[part]]), taxa[unnamed[part]]
        agrees = ((own < 0) | (own == taxa[named[hits.row[:, 0]]])).all(axis=1)
        repeats.append(agrees & (hits.distance[:, 0] <= _SAME_SPECIES))
    return np.concatenate(repeats)
