"""Placing reads on a window of sites."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zslab.embed.barcodes.bases import MISSING, Reads
from zslab.runtime.arrays import Array, Indices, Mask, chunks, distinct
from zslab.runtime.parallel import thread_map

UNITS_PER_BIT = 4  # the aligner's scores are integers

_GAP_OPEN, _GAP_EXTEND = 10 * UNITS_PER_BIT, UNITS_PER_BIT // 2
_LEAST_BITS = 25  # of log-odds against bases at random; below this a read is not the marker
_CHANCE_SHIFT = 30  # sites; the aligner may split one indel of whole codons round fewer
_CHUNK_READS = 2048


@dataclass(frozen=True)
class Alignment:
    sites: Indices  # (reads, sites): a base, MISSING or DELETED; all MISSING if it does not belong
    frameshift: Mask  # (reads,) indels shift a long stretch by other than whole codons

    @property
    def is_placed(self) -> Mask:
        """(reads,) whether each lies on the window."""
        return np.asarray(self.sites.min(axis=1) < MISSING)


@dataclass(frozen=True)
class Placement:
    sites: Indices  # (sites,)
    score: int
    indels: int
    off_frame: int  # the longest stretch that indels shift by other than whole codons


@dataclass(frozen=True)
class Window:
    """The sites of a marker that a library covers."""

    scores: Indices  # (sites, 5) log-odds of each base, and 0 for MISSING
    seeds: Indices  # (4 ** SEED_LENGTH,) the site where a k-mer starts, or −1

    def __len__(self) -> int:
        return len(self.scores)

    def align(self, reads: Array) -> Alignment:
        """Align reads (str). The result for one depends neither on the others nor on its strand."""
        first, inverse = distinct(reads)
        found = self.align_encoded(Reads.of(reads[first]))
        return Alignment(found.sites[inverse], found.frameshift[inverse])

    def align_encoded(self, reads: Reads) -> Alignment:
        from zslab.embed.barcodes.profile import place_all  # Numba is slow to import.

        sites = np.empty((len(reads), len(self)), np.uint8)
        scores, off_frame = np.empty((2, len(reads)), np.int32)

        def place(rows: slice) -> None:
            part = reads.part(rows)
            sites[rows], scores[rows], off_frame[rows] = place_all(
                self._by_base, self.seeds, part.bases, part.starts, _GAP_OPEN, _GAP_EXTEND
            )

        thread_map(place, chunks(len(reads), _CHUNK_READS), "aligning")
        sites[scores < _LEAST_BITS * UNITS_PER_BIT] = MISSING
        return Alignment(sites, off_frame > _CHANCE_SHIFT)

    def place(self, read: bytes) -> Placement:
        """The best alignment of one strand, with affine gaps and free ends."""
        from zslab.embed.barcodes.profile import place  # Numba is slow to import.

        codes = np.frombuffer(bytearray(read), np.uint8)  # Read-only arrays would compile anew.
        return Placement(*place(self._by_base, codes, _GAP_OPEN, _GAP_EXTEND))

    @cached_property
    def _by_base(self) -> Indices:
        """In the narrowest integers that the aligner can work in, which are the fastest."""
        most = self.scores.max(axis=1).sum() + _GAP_EXTEND * len(self)
        return np.ascontiguousarray(self.scores.T, np.int16 if most < 32_000 else np.int32)
