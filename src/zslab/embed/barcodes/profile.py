"""Aligning reads to a window's profile, in compiled code.

Most reads of a marker differ from each other by substitutions alone. Seed k-mers vote for such a
read's strand and offset; only the reads that this leaves in doubt are aligned with gaps (Gotoh),
within a band around the offsets that have votes.
"""

import numpy as np

from zslab.embed.barcodes.bases import DELETED, MISSING, SEED_LENGTH
from zslab.runtime import simd
from zslab.runtime.arrays import Array
from zslab.runtime.compiled import compiled, unsigned

_SEED_STRIDE = 4
_REAL_VOTES = 3  # that show an offset to be more than chance
_MARGIN = 32  # of the band, on each side of those offsets
_LONGEST_DELETION = 30  # A longer one is a stretch that was not sequenced.
_NEVER = -(1 << 28)
_START, _DIAGONAL, _INSERTION, _DELETION = range(4)  # how the best path reaches a cell
# Flags: an insertion that reaches this cell, or a deletion that leaves it, was opened earlier.
_INSERTION_GOES_ON, _DELETION_GOES_ON = 4, 8


@compiled
def place_all(
    scores: Array, seeds: Array, bases: Array, starts: Array, opening: int, extension: int
) -> tuple[Array, Array, Array]:
    """Each read's base at each site, its score, and its longest stretch out of frame.

    `scores` is (5, sites), and `seeds` has the site where each k-mer starts, or −1.
    """
    count = len(starts) - 1
    sites = np.empty((count, scores.shape[1]), np.uint8)
    totals, off_frame = np.empty(count, np.int32), np.zeros(count, np.int32)
    for row in range(count):
        read = bases[starts[row] : starts[row + 1]]
        other = np.empty_like(read)
        for index in range(len(read)):
            base = read[len(read) - 1 - index]
            other[index] = 3 - base if base < MISSING else base
        offset, votes, band = _vote(read, seeds, scores.shape[1])
        other_offset, other_votes, other_band = _vote(other, seeds, scores.shape[1])
        strand_is_clear = max(votes, other_votes) >= 3 * min(votes, other_votes) + 4
        if strand_is_clear:
            if other_votes > votes:
                read, offset, band = other, other_offset, other_band
            totals[row], fall = _lay(scores, read, offset, sites[row])
            # Past an indel the running score falls, by more than the gap would have cost.
            if fall <= opening:
                continue
        else:
            band = (-len(read), scores.shape[1])
        totals[row] = _NEVER
        for strand in (read, other):
            placed, score, _, shifted = _place_within(band, scores, strand, opening, extension)
            if score > totals[row]:
                totals[row], off_frame[row] = score, shifted
                for site, base in enumerate(placed):
                    sites[row, site] = base
            if strand_is_clear:
                break
    return sites, totals, off_frame


@compiled
def _vote(read: Array, seeds: Array, width: int) -> tuple[int, int, tuple[int, int]]:
    """The site of the read's first base, how many seeds agree on it, and the band of offsets."""
    tally = np.zeros(len(read) + width, np.int32)
    best, low, high = 0, len(tally), 0
    for first in range(0, len(read) - SEED_LENGTH + 1, _SEED_STRIDE):
        word = flags = 0
        for index in range(SEED_LENGTH):
            base = read[unsigned(first + index)]
            word, flags = word << 2 | base & 3, flags | base
        if flags < MISSING and seeds[word] >= 0:
            own = seeds[word] - first + len(read)
            tally[own] += 1
            if tally[own] > tally[best] or (tally[own] == tally[best] and own < best):
                best = own
            if tally[own] == _REAL_VOTES:
                low, high = min(low, own), max(high, own)
    return best - len(read), tally[best], (low - len(read) - _MARGIN, high - len(read) + _MARGIN)


@compiled
def _lay(scores: Array, read: Array, offset: int, sites: Array) -> tuple[int, int]:
    """Fill in the sites without gaps. Returns the score, and its furthest fall along the way."""
    sites[:] = MISSING
    score = peak = fall = 0
    for site in range(max(offset, 0), min(offset + len(read), len(sites))):
        sites[unsigned(site)] = base = read[unsigned(site - offset)]
        score += scores[base, unsigned(site)]
        peak = max(peak, score)
        fall = max(fall, peak - score)
    return score, fall


@compiled
def place(scores: Array, read: Array, opening: int, extension: int) -> tuple[Array, int, int, int]:
    """The read's base at each site, the score, the indels, and the longest stretch out of frame.

    `scores` is (5, sites), of a type that holds any total plus a gap across all sites. Overhangs
    are free. An end that does not belong, such as an adapter, is left off at the price of one gap.
    """
    return _place_within((-len(read), scores.shape[1]), scores, read, opening, extension)


@compiled
def _place_within(
    band: tuple[int, int], scores: Array, read: Array, opening: int, extension: int
) -> tuple[Array, int, int, int]:
    """As `place`, where a base's site less its place in the read is about within `band`."""
    count, width, kind = len(read), scores.shape[1], scores.dtype
    size = width + 1 + -width % simd.WIDTH  # a first column, and whole vectors
    gains, paths = np.zeros((5, size), kind), np.zeros((count + 1, size), np.uint8)
    for base in range(5):
        for site in range(width):
            gains[base, site + 1] = scores[base, site]
    # Two rows take turns, and the third is row 0. A cell outside the band is a start.
    table, insertions = np.full((3, size), -opening, kind), np.full(size, -2 * opening, kind)
    table[2], table[:, 0] = 0, 0
    columns = np.arange(size).astype(kind)
    # With this added to a row, the best place to open a deletion is a running maximum.
    ramp = (np.arange(size) * extension).astype(kind)
    best, row, site = 0, 0, 0
    for i in range(1, count + 1):
        above, here, own = ((i - 1) % 2 if i > 1 else 2) * size, i % 2 * size, read[i - 1] * size
        first = 1 + max(i + band[0] - 1, 0) // simd.WIDTH * simd.WIDTH
        if first > width:
            break
        table[i % 2, first - 1] = -opening * (first > 1)
        top = top_columns = records = simd.full(0, kind)
        for j in range(first, min(i + band[1] + 1, size), simd.WIDTH):
            opened = simd.load(table, above + j, kind) - opening
            extended = simd.load(insertions, j, kind) - extension
            inserted = simd.maximum(opened, extended)
            simd.store(insertions, j, inserted)
            matched = simd.load(table, above + j - 1, kind) + simd.load(gains, own + j, kind)
            score = simd.maximum(simd.maximum(matched, inserted), -opening)
            step = simd.where(score == inserted, _INSERTION, simd.full(_START, kind))
            step = simd.where(score == matched, _DIAGONAL, step)

            slope = simd.load(ramp, j, kind)
            lifted = score + slope
            running = simd.running_max(lifted)
            before = simd.maximum(simd.shifted(running, records), records)
            records = simd.maximum(records, simd.last(running))
            deleted = before - slope - (opening - extension)
            step = simd.where(deleted > score, _DELETION, step)
            step = simd.where(extended > opened, step | _INSERTION_GOES_ON, step)
            step = simd.where(lifted < before, step | _DELETION_GOES_ON, step)
            simd.store(paths, i * size + j, step)
            simd.store(table, here + j, simd.maximum(score, deleted))
            top_columns = simd.where(score > top, simd.load(columns, j, kind), top_columns)
            top = simd.maximum(top, score)
        peak = simd.highest(top)
        if peak - opening * (i < count) > best:
            best, row = peak - opening * (i < count), i
            site = size - simd.highest(
                simd.where(top == peak, simd.full(size, kind) - top_columns, 0)
            )
        if table[i % 2, width] > best:
            best, row, site = table[i % 2, width], i, width
    return _trace(scores, read, paths, row, site, opening, extension)


@compiled
def _trace(
    scores: Array, read: Array, paths: Array, row: int, site: int, opening: int, extension: int
) -> tuple[Array, int, int, int]:
    sites = np.full(scores.shape[1], MISSING, np.uint8)
    score = indels = shift = stretch = off_frame = 0
    while paths[row, site] & 3 != _START:  # The first row and column are starts.
        step = paths[row, site] & 3
        if step == _DIAGONAL:
            row, site = row - 1, site - 1
            sites[site] = read[row]
            score += scores[read[row], site]
            stretch = (stretch + 1) * (shift % 3 > 0)
            off_frame = max(off_frame, stretch)
            continue
        length = 1
        if step == _INSERTION:
            while paths[row - length + 1, site] & _INSERTION_GOES_ON:
                length += 1
            row -= length
        else:
            while paths[row, site - length] & _DELETION_GOES_ON:
                length += 1
            site -= length
        if length <= _LONGEST_DELETION:
            indels, score = indels + 1, score - opening - extension * (length - 1)
            shift += length if step == _DELETION else -length
            if step == _DELETION:
                sites[site : site + length] = DELETED
    return sites, score, indels, off_frame
