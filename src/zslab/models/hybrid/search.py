"""Each query's nearest reference in each of its nearest units."""

from dataclasses import dataclass
from functools import cached_property
from itertools import starmap

import numpy as np

from zslab.embed.barcodes.identity import References, cluster, compare_pairs, consensus, pack
from zslab.runtime.arrays import (
    Array,
    Floats,
    Indices,
    Mask,
    chunks,
    rows_by_label,
    run_starts,
    unit_rows,
)

UNITS = 12  # kept for each query
LEAST_SHARED = 30  # sites, below which two reads are not compared

_BRANCH_RADIUS = 0.015
_LEAST_BRANCHES = 6


@dataclass(frozen=True)
class Hits:
    """Arrays are (queries, UNITS), nearest first. Where units run out, `unit` is −1."""

    unit: Indices
    row: Indices  # of the reference
    distance: Floats
    mismatches: Indices
    shared: Indices  # sites; 0 for vectors


def distance(mismatches: Array, shared: Array) -> Floats:
    """The share of sites that differ, shrunk so that a longer exact match is nearer."""
    return np.where(shared >= LEAST_SHARED, (mismatches + 0.25) / (shared + 1), 1.0)


@dataclass(frozen=True)
class Index:
    """Aligned references, in branches of near-identical reads of one unit.

    A query is compared with every branch's consensus, then with the reads of those branches
    that lie within twice a branch's radius of the nearest.
    """

    packed: Indices  # (3, references, words), branch by branch
    rows: Indices  # (references,) as they were given
    starts: Indices  # (branches + 1,)
    centres: References  # per branch
    unit: Indices  # per branch

    @classmethod
    def of(cls, sites: Indices, unit: Indices) -> "Index":
        within = np.zeros(len(sites), int)
        for rows in rows_by_label(unit, 0):
            if len(rows) > 1:
                within[rows] = cluster(sites[rows], _BRANCH_RADIUS)
        keys, branch = np.unique(np.column_stack([unit, within]), axis=0, return_inverse=True)
        rows = np.argsort(branch, kind="stable")
        starts = np.searchsorted(branch[rows], np.arange(len(keys) + 1))
        return cls(
            pack(sites[rows]), rows, starts, References(consensus(sites, branch)), keys[:, 0]
        )

    def search(self, sites: Array, skip: Indices | None = None) -> Hits:
        """`skip` gives, for each query, a reference to pass over: itself."""
        near = np.concatenate([*starmap(_near_branches, self.centres.compare(sites))])
        query, branch = np.divmod(np.flatnonzero(near), len(self.unit))
        sizes, packed = np.diff(self.starts)[branch], pack(sites)
        place = np.repeat(self.starts[branch] - np.cumsum(sizes) + sizes, sizes)
        place += np.arange(len(place))
        query, unit = np.repeat(query, sizes), np.repeat(self.unit[branch], sizes)
        counts = np.empty((2, len(place)), np.int32)
        for part in chunks(len(place), 1 << 13):
            counts[:, part] = compare_pairs(
                packed.take(query[part], 1), self.packed.take(place[part], 1)
            )
        distances, row = distance(*counts), self.rows[place]
        if skip is not None:
            distances[row == skip[query]] = 1
        return _nearest_per_unit(len(sites), query, unit, row, distances, counts)


def _near_branches(matches: Floats, shared: Floats) -> Mask:
    rough = distance(shared - matches, shared)
    # A consensus that shares few sites is near by chance: let it set no bar for the others.
    sure = np.where(shared >= shared.max(axis=1, keepdims=True) / 2, rough, 1)
    least = min(_LEAST_BRANCHES, sure.shape[1]) - 1
    sure.partition(least)
    bar = np.maximum(sure[:, : least + 1].min(axis=1) + 2 * _BRANCH_RADIUS, sure[:, least])
    return rough <= np.minimum(bar, 0.99)[:, None]


@dataclass(frozen=True)
class VectorIndex:
    """Vectors of unit length, unit by unit. Distance is (1 − cosine) / 2."""

    vectors: Floats
    rows: Indices
    unit: Indices  # per vector

    @classmethod
    def of(cls, vectors: Floats, unit: Indices) -> "VectorIndex":
        rows = np.argsort(unit, kind="stable")
        return cls(unit_rows(vectors[rows]).astype(np.float32), rows, unit[rows])

    def search(self, vectors: Array) -> Hits:
        distances = (1 - unit_rows(vectors).astype(np.float32) @ self.vectors.T) / 2
        of_units = np.minimum.reduceat(distances, self._starts, axis=1)
        kept = min(UNITS, len(self._starts)) - 1
        is_nearest = distances == of_units[:, self.unit]
        query, place = np.nonzero(
            is_nearest & (distances <= np.partition(of_units, kept)[:, [kept]])
        )
        found = np.clip(distances[query, place], 1e-4, 0.99)
        counts = np.zeros((2, len(place)), int)
        return _nearest_per_unit(
            len(vectors), query, self.unit[place], self.rows[place], found, counts
        )

    @cached_property
    def _starts(self) -> Indices:
        return run_starts(self.unit)


def _nearest_per_unit(
    queries: int, query: Indices, unit: Indices, row: Indices, distances: Floats, counts: Indices
) -> Hits:
    """From pairs that are in order of query, then unit."""
    starts = np.flatnonzero(np.diff(query, prepend=-1) | np.diff(unit, prepend=-1))
    run = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(query)))
    least = np.flatnonzero(distances == np.minimum.reduceat(distances, starts)[run])
    best = least[np.diff(run[least], prepend=-1) > 0]
    best = best[distances[best] < 1]
    best = best[np.lexsort((distances[best], query[best]))]
    rank = np.arange(len(best)) - np.searchsorted(query[best], query[best])
    best, rank = best[rank < UNITS], rank[rank < UNITS]

    def table(values: Array, blank: float) -> Array:
        filled = np.full((queries, UNITS), blank)
        filled[query[best], rank] = values[best]
        return filled

    return Hits(
        table(unit, -1),
        table(row, 0),
        table(distances, 1.0),
        table(counts[0], 0),
        table(counts[1], 0),
    )
