"""Identity between aligned reads, over the sites that both have."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap

import numpy as np

from zslab.embed.barcodes.bases import MISSING, site_counts
from zslab.embed.barcodes.sites import CORNERS
from zslab.runtime.arrays import Array, Floats, Indices, chunks, distinct, rows_by_label, run_starts
from zslab.runtime.parallel import thread_map

_POINTS = np.vstack([CORNERS, np.zeros((2, 3), np.float32)])
_HELD_PAIRS = 1 << 23
_CACHED_PAIRS = 1 << 17  # that are worked on at once, within the CPU's cache
_FLOAT32_SITES = 2047  # two digits of 11 bits, in quarters, fill its 24


def as_points(sites: Indices) -> Floats:
    """Two reads' dot product gains 3/4 at a match, −1/4 at a mismatch, and 0 where one is blank."""
    return _POINTS.take(sites, axis=0).reshape(len(sites), -1)


def base_counts(sites: Indices, labels: Indices) -> Indices:
    """(labels, sites, 4): how many of each label's reads have each base."""
    counts = np.zeros((labels.max() + 1, sites.shape[1], 4), np.int32)
    for label, rows in enumerate(rows_by_label(labels, len(counts))):
        counts[label] = site_counts(sites[rows])
    return counts


def consensus(sites: Indices, labels: Indices) -> Indices:
    """The commonest base of each label 0 … max at each site, or MISSING."""
    counts = base_counts(sites, labels)
    return np.where(counts.any(axis=2), counts.argmax(axis=2), MISSING).astype(np.uint8)


@dataclass(frozen=True)
class References:
    sites: Indices

    def compare(self, queries: Indices) -> Iterator[tuple[Floats, Floats]]:
        """Matches and shared sites, each (queries, references), for a few queries at a time.

        Both are small whole numbers, so one row of a matrix product holds two queries' exactly,
        as the two digits of a number. That halves the work.
        """
        points, masks, mask_of = self._prepared
        base = 1 << self.sites.shape[1].bit_length()
        even = np.pad(queries, ((0, len(queries) % 2), (0, 0)))

        def paired(rows: Array) -> Floats:
            return rows[::2].astype(points.dtype) * base + rows[1::2]

        def digits(numbers: Floats, count: int) -> Floats:
            both = np.empty((2 * len(numbers), numbers.shape[1]), np.float32)
            both[::2] = high = np.floor(numbers * (1 / base))
            both[1::2] = numbers - high * base
            return both[:count]

        products, overlaps = paired(as_points(even)) @ points.T, paired(even < MISSING) @ masks.T
        for rows in chunks(len(products), _CACHED_PAIRS // 2 // len(points)):
            overlap, left = overlaps[rows].take(mask_of, axis=1), len(queries) - 2 * rows.start
            yield digits(products[rows] + overlap / 4, left), digits(overlap, left)

    def best_by_label(self, queries: Indices, labels: Indices) -> Floats:
        """(queries, labels): the highest identity to a reference of each. `labels` is sorted.

        It is 0 for a reference that shares under half as many sites as the best-covering one.
        """
        starts = run_starts(labels)
        first, inverse = distinct(queries)
        self._prepared  # noqa: B018  (once, before the threads)

        def of_labels(matches: Floats, overlap: Floats) -> Floats:
            enough = overlap >= overlap.max(axis=1, keepdims=True) / 2
            return np.maximum.reduceat(matches / np.maximum(overlap, 1) * enough, starts, axis=1)

        def best(rows: slice) -> Floats:
            return np.concatenate([*starmap(of_labels, self.compare(queries[first[rows]]))])

        parts = chunks(len(first), max(_HELD_PAIRS // len(self.sites), 256))
        return np.concatenate(thread_map(best, parts, "comparing"))[inverse]

    @cached_property
    def _prepared(self) -> tuple[Floats, Floats, Indices]:
        known = self.sites < MISSING
        first, inverse = distinct(known)  # reads cover the window in few different ways
        dtype = np.float32 if self.sites.shape[1] <= _FLOAT32_SITES else np.float64
        return as_points(self.sites).astype(dtype, copy=False), known[first].astype(dtype), inverse
