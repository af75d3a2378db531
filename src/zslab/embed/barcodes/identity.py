"""Identity between aligned reads, over the sites that both have."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zslab.embed.barcodes.bases import MISSING
from zslab.embed.barcodes.sites import CORNERS
from zslab.runtime.arrays import Floats, Indices, chunks, distinct
from zslab.runtime.parallel import thread_map

_POINTS = np.vstack([CORNERS, np.zeros((2, 3), np.float32)])
_HELD_PAIRS = 1 << 22


def as_points(sites: Indices) -> Floats:
    """Two reads' dot product gains 3/4 at a match, −1/4 at a mismatch, and 0 where one is blank."""
    return _POINTS.take(sites, axis=0).reshape(len(sites), -1)


def base_counts(sites: Indices, labels: Indices, count: int) -> Indices:
    """(labels, sites, 4): how many of each label's reads have each base."""
    counts = np.zeros((count, sites.shape[1], 4), np.int32)
    order = np.argsort(labels, kind="stable")
    present, starts = np.unique(labels[order], return_index=True)
    for base in range(4):
        counts[present, :, base] = np.add.reduceat(sites[order] == base, starts, dtype=np.int32)
    return counts


def consensus(sites: Indices, labels: Indices) -> Indices:
    """The commonest base of each label 0 … max at each site, or MISSING."""
    counts = base_counts(sites, labels, labels.max() + 1)
    return np.where(counts.any(axis=2), counts.argmax(axis=2), MISSING).astype(np.uint8)


@dataclass(frozen=True)
class References:
    sites: Indices

    def compare(self, queries: Indices) -> tuple[Floats, Floats]:
        """Matches and shared sites, each (queries, references). Both are exact in float32."""
        points, masks, mask_of = self._prepared
        overlap = ((queries < MISSING).astype(np.float32) @ masks.T)[:, mask_of]
        return as_points(queries) @ points.T + overlap / 4, overlap

    def identity(self, queries: Indices) -> Floats:
        """0 for a reference that shares under half as many sites as the best-covering one."""
        matches, overlap = self.compare(queries)
        enough = overlap >= overlap.max(axis=1, keepdims=True) / 2
        return matches / np.maximum(overlap, 1) * enough

    def best_by_label(self, queries: Indices, labels: Indices) -> Floats:
        """(queries, labels): the highest identity to each label's references. `labels` is sorted."""
        starts = np.flatnonzero(np.diff(labels, prepend=-1))
        first, inverse = distinct(queries)
        self._prepared  # noqa: B018  (once, before the threads)

        def best(rows: slice) -> Floats:
            return np.maximum.reduceat(self.identity(queries[first[rows]]), starts, axis=1)

        parts = chunks(len(first), max(_HELD_PAIRS // len(self.sites), 128))
        return np.concatenate(thread_map(best, parts, "comparing"))[inverse]

    @cached_property
    def _prepared(self) -> tuple[Floats, Floats, Indices]:
        known = self.sites < MISSING
        first, inverse = distinct(known)  # reads cover the window in few different ways
        return as_points(self.sites), known[first].astype(np.float32), inverse
