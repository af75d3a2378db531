"""What a library says of a query, before any of it is turned into probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from zslab.embed.barcodes.index import Neighbours
from zslab.runtime.arrays import Array, Floats, Indices, Mask
from zslab.runtime.compiled import compiled

SPECIES_CANDIDATES = 8
GENUS_CANDIDATES = 16
HIGHER_CANDIDATES = 6


@dataclass(frozen=True)
class Evidence:
    """A row for each query. Evidence that is absent, as where reads share no window, is zero."""

    neighbours: Neighbours
    # (queries, lanes), beside the neighbours
    copies: Indices  # specimens that have the reference's read
    specimens: Indices  # of the OTU
    genus_size: Indices  # in OTUs
    # (queries, SPECIES_CANDIDATES)
    species_lanes: Indices  # those of the nearest named species, or −1
    species_density: Floats
    # (queries, GENUS_CANDIDATES, 4): BZSL's density, then the substitution model's three scores
    genus_scores: Floats
    coverage: Floats  # (queries,) the share of the window that the query has
    sites: Indices  # (queries, sites) the query on the window
    frameshift: Mask  # (queries,) indels shift a long stretch of it by other than whole codons

    def take(self, rows: Indices | Mask) -> Evidence:
        arrays = {field.name: getattr(self, field.name)[rows] for field in fields(self)[1:]}
        return replace(self, neighbours=self.neighbours.take(rows), **arrays)

    @staticmethod
    def join(parts: Sequence[Evidence]) -> Evidence:
        names = (field.name for field in fields(Evidence)[1:])
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in names)
        return Evidence(Neighbours.join([part.neighbours for part in parts]), *arrays)


@dataclass(frozen=True)
class Candidates:
    """The taxa of one rank among each query's neighbours, that of the nearest first."""

    taxon: Indices  # (queries, slots), or −1
    lane: Indices  # (queries, slots) the nearest neighbour of each, or −1
    slot: Indices  # (queries, lanes) the slot of each neighbour, or `slots` if it has none

    @classmethod
    def of(cls, otu: Indices, taxon_of_otu: Indices, slots: int) -> Candidates:
        return cls(*_number_taxa(np.where(otu >= 0, taxon_of_otu[otu], -1).astype(np.int32), slots))

    def total(self, values: Array, lanes: Indices | None = None) -> Array:
        """(queries, slots): the sum over each taxon's lanes, of values for all lanes or these."""
        count, slots = self.taxon.shape
        slot = self.slot if lanes is None else np.where(lanes >= 0, at(self.slot, lanes), slots)
        bins = slot + (slots + 1) * np.arange(count)[:, None]
        sums = np.bincount(bins.ravel(), values.ravel(), count * (slots + 1))
        return sums.reshape(count, slots + 1)[:, :slots]

    def highest(self, values: Floats, blank: float) -> Floats:
        """(queries, slots): the highest of each taxon's lanes."""
        count, slots = self.taxon.shape
        table = np.full(count * (slots + 1), blank, values.dtype)
        bins = self.slot + (slots + 1) * np.arange(count)[:, None]
        np.maximum.at(table, bins.ravel(), values.ravel())
        return table.reshape(count, slots + 1)[:, :slots]


@compiled
def _number_taxa(of_lanes: Array, slots: int) -> tuple[Array, Array, Array]:
    """The fields of `Candidates`, from the taxon of each lane."""
    taxon, lanes = np.full((len(of_lanes), slots), -1), np.full((len(of_lanes), slots), -1)
    slot_of_lane = np.full(of_lanes.shape, slots)
    for row in range(len(of_lanes)):
        for lane, own in enumerate(of_lanes[row]):
            for slot in range(slots if own >= 0 else 0):
                if taxon[row, slot] < 0:
                    taxon[row, slot], lanes[row, slot] = own, lane
                if taxon[row, slot] == own:
                    slot_of_lane[row, lane] = slot
                    break
    return taxon, lanes, slot_of_lane


def at(table: Array, columns: Indices) -> Array:
    """Each row's own columns: one, or several."""
    rows = np.arange(len(table))
    return table[rows if columns.ndim == 1 else rows[:, None], columns]
