"""Placing reads on a window of sites.

Most reads of a marker differ from each other by substitutions alone. Seed k-mers vote for such a
read's strand and offset, in bulk; only the reads that this leaves in doubt go to the aligner.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import parasail

from zslab.embed.barcodes.bases import DELETED, MISSING, encode, kmers, reverse_complement, stack
from zslab.runtime.arrays import Array, Indices, Mask, distinct
from zslab.runtime.parallel import thread_map

SEED_LENGTH = 8
UNITS_PER_BIT = 4  # the aligner's scores are integers

_SEED_STRIDE = 4
_GAP_OPEN, _GAP_EXTEND = 10 * UNITS_PER_BIT, UNITS_PER_BIT // 2
_LEAST_BITS = 25  # of log-odds against bases at random; below this a read is not the marker
_LONGEST_DELETION = 30  # a longer one is a stretch that was not sequenced
_CHANCE_SHIFT = 30  # sites; the aligner may split one indel of whole codons round fewer
_CHUNK_BASES = 1 << 19
_LETTERS = bytes(range(ord("0"), ord("a"))).ljust(256)  # 5 for reads' codes, the rest for sites


@dataclass(frozen=True)
class Alignment:
    sites: Indices  # (reads, sites): a base, MISSING or DELETED; all MISSING if it does not belong
    frameshift: Mask  # (reads,) indels shift a long stretch by other than whole codons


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
        sites = np.full(len(self), MISSING, np.uint8)
        if not read:
            return Placement(sites, 0, 0, 0)
        fits_16_bits = min(len(self), len(read)) < 1500
        align = parasail.sg_trace_scan_16 if fits_16_bits else parasail.sg_trace_scan_32
        letters, matrix = self._for_aligner
        result = align(letters, read.translate(_LETTERS), _GAP_OPEN, _GAP_EXTEND, matrix)
        cigar = result.cigar  # owns the memory that `seq` views
        steps = [("MIDNSHP=X"[step & 15], step >> 4) for step in cigar.seq.tolist()]
        bases = np.frombuffer(read, np.uint8)
        site = base = shift = stretch = off_frame = 0
        indels = []
        for position, (operation, length) in enumerate(steps):
            inside = 0 < position < len(steps) - 1 and length <= _LONGEST_DELETION
            if operation not in "ID":
                sites[site : site + length] = bases[base : base + length]
                stretch = (stretch + length) * (shift % 3 > 0)
                off_frame = max(off_frame, stretch)
            elif inside:
                indels.append(length)
                shift += length if operation == "I" else -length
                if operation == "I":  # the window is the aligner's "query"
                    sites[site : site + length] = DELETED
            site += length * (operation != "D")
            base += length * (operation != "I")
        penalty = sum(_GAP_OPEN + _GAP_EXTEND * (length - 1) for length in indels)
        return Placement(sites, int(self._gains(sites).sum()) - penalty, len(indels), off_frame)

    def _gains(self, sites: Indices) -> Indices:
        return self.scores.take(
            np.minimum(sites, MISSING) + 5 * np.arange(len(self), dtype=np.int32)
        )

    @cached_property
    def _for_aligner(self) -> tuple[bytes, Any]:
        """The aligner takes letters, not a profile: sites that favour the same bases share one."""
        tolerated = self.scores[:, :4] > -1.5 * UNITS_PER_BIT
        kinds = np.column_stack([self.scores.argmax(axis=1), tolerated, self.scores.any(axis=1)])
        kind = 5 + np.unique(kinds, axis=0, return_inverse=True)[1]
        matrix = parasail.matrix_create(_LETTERS[: kind.max() + 1], 0, 0)
        for letter in range(5, kind.max() + 1):
            for base, score in enumerate(self.scores[kind == letter].mean(axis=0)):
                matrix[letter, base] = matrix[base, letter] = round(score)
        return kind.astype(np.uint8).tobytes().translate(_LETTERS), matrix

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
