"""Placing reads on a window of sites.

Most reads of a marker differ from each other by substitutions alone. Seed k-mers vote for such a
read's strand and offset, in bulk; only the reads that this leaves in doubt go to the aligner.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zslab.embed.barcodes.bases import MISSING, encode, kmers, reverse_complement, stack
from zslab.runtime.arrays import Array, Indices, Mask, distinct
from zslab.runtime.parallel import thread_map

SEED_LENGTH = 8
UNITS_PER_BIT = 4  # the aligner's scores are integers

_SEED_STRIDE = 4
_GAP_OPEN, _GAP_EXTEND = 10 * UNITS_PER_BIT, UNITS_PER_BIT // 2
_LEAST_BITS = 25  # of log-odds against bases at random; below this a read is not the marker
_CHANCE_SHIFT = 30  # sites; the aligner may split one indel of whole codons round fewer
_CHUNK_BASES = 1 << 19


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
        given = [encode(read) for read in reads[first]]
        canonical = [min(read, reverse_complement(read)) for read in given]
        sites = np.empty((len(given), len(self)), np.uint8)
        scores = np.empty(len(given), np.int32)
        frameshift = np.empty(len(given), bool)

        def place(rows: Indices) -> None:
            batch = [canonical[row] for row in rows]
            sites[rows], scores[rows], frameshift[rows] = self._place_all(batch)

        thread_map(place, self._batches([len(read) for read in given]), "aligning")
        sites[scores < _LEAST_BITS * UNITS_PER_BIT] = MISSING
        return Alignment(sites[inverse], frameshift[inverse])

    def place(self, read: bytes) -> Placement:
        """The best alignment of one strand, with affine gaps and free ends."""
        from zslab.embed.barcodes.profile import place  # Numba is slow to import.

        codes = np.frombuffer(read, np.uint8)
        return Placement(*place(self._by_base, codes, _GAP_OPEN, _GAP_EXTEND))

    def _gains(self, sites: Indices) -> Indices:
        return self.scores.take(
            np.minimum(sites, MISSING) + 5 * np.arange(len(self), dtype=np.int32)
        )

    @cached_property
    def _by_base(self) -> Indices:
        return np.ascontiguousarray(self.scores.T, np.int32)

    def _batches(self, lengths: Sequence[int]) -> list[Indices]:
        """Reads of like length together, so that one long read does not pad the rest."""
        order = np.argsort(lengths, kind="stable")
        cost = np.cumsum(np.take(lengths, order) + len(self)) // _CHUNK_BASES
        octave = np.log2(np.take(lengths, order) + len(self)).astype(int)
        return np.split(order, np.flatnonzero(np.diff(cost + octave)) + 1) if lengths else []

    def _place_all(self, reads: Sequence[bytes]) -> tuple[Indices, Indices, Mask]:
        strands = (reads, [reverse_complement(read) for read in reads])
        codes = np.stack([stack(strand, SEED_LENGTH) for strand in strands])
        offsets, votes = np.stack([self._vote(strand) for strand in codes], axis=1)
        reverse, rows = votes.argmax(axis=0), np.arange(len(reads))
        padded = np.pad(codes[reverse, rows], ((0, 0), (len(self),) * 2), constant_values=MISSING)
        frames = np.lib.stride_tricks.sliding_window_view(padded, len(self), axis=1)
        sites = frames[rows, len(self) - offsets[reverse, rows]]

        # Past an indel the running score falls, by more than the gap would have cost.
        running = np.cumsum(self._gains(sites), axis=1, dtype=np.int32)
        fall = (np.maximum(np.maximum.accumulate(running, axis=1), 0) - running).max(axis=1)
        scores, frameshift = running[:, -1], np.zeros(len(reads), bool)
        strand_is_clear = votes.max(axis=0) >= 3 * votes.min(axis=0) + 4
        for row in np.flatnonzero((fall > _GAP_OPEN) | ~strand_is_clear).tolist():
            tried = [reverse[row]] if strand_is_clear[row] else [0, 1]
            best = max(
                (self.place(strands[s][row]) for s in tried), key=lambda placed: placed.score
            )
            sites[row], scores[row] = best.sites, best.score
            frameshift[row] = best.off_frame > _CHANCE_SHIFT
        return sites, scores, frameshift

    def _vote(self, codes: Indices) -> Indices:
        """(2, reads): the site of each read's first base, and how many seeds agree on it."""
        values, known = kmers(codes, SEED_LENGTH, _SEED_STRIDE)
        starts = self.seeds.take(values)
        length = codes.shape[1]
        span = length + len(self)
        bins = starts + (length - _SEED_STRIDE * np.arange(values.shape[1]))
        bins += span * np.arange(len(codes))[:, None]
        tally = np.bincount(bins[known & (starts >= 0)], minlength=span * len(codes))
        tally = tally.reshape(len(codes), span)
        return np.stack([tally.argmax(axis=1) - length, tally.max(axis=1)])
