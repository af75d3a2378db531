"""Aligning a read to a window's profile, with affine gaps (Gotoh), in compiled code."""

import numpy as np

from zslab.runtime.arrays import Array
from zslab.runtime.compiled import compiled

_MISSING, _DELETED = 4, 5
_LONGEST_DELETION = 30  # A longer one is a stretch that was not sequenced.
_NEVER = -(1 << 28)
_START, _DIAGONAL, _INSERTION, _DELETION = range(4)  # how the best path reaches a cell
_INSERTION_GOES_ON, _DELETION_GOES_ON = 4, 8


@compiled
def place(scores: Array, read: Array, opening: int, extension: int) -> tuple[Array, int, int, int]:
    """The read's base at each site, the score, the indels, and the longest stretch out of frame.

    `scores` is (5, sites). Overhangs are free. An end that does not belong, such as an adapter, is
    left off at the price of one gap.
    """
    count, width = len(read), scores.shape[1]
    paths = np.zeros((count + 1, width + 1), np.uint8)
    above, here = np.zeros(width + 1, np.int32), np.zeros(width + 1, np.int32)
    insertions = np.full(width + 1, _NEVER, np.int32)
    best, row, site = 0, 0, 0
    for i in range(1, count + 1):
        gains, path = scores[read[i - 1]], paths[i]
        above, here = here, above
        for j in range(width):
            opened, extended = above[j + 1] - opening, insertions[j + 1] - extension
            insertions[j + 1] = inserted = max(opened, extended)
            matched = above[j] + gains[j]
            here[j + 1] = score = max(matched, inserted, -opening)
            step = _DIAGONAL if score == matched else _INSERTION if score == inserted else _START
            path[j + 1] = step + _INSERTION_GOES_ON * (extended > opened)
        deleted, score = _NEVER, 0
        for j in range(width):
            opened, extended = score - opening, deleted - extension
            deleted, score = max(opened, extended), here[j + 1]
            path[j + 1] |= _DELETION_GOES_ON * (extended > opened) | _DELETION * (deleted > score)
            here[j + 1] = score = max(score, deleted)
        top = int(here.argmax())
        if here[top] - opening * (i < count) > best:
            best, row, site = int(here[top]) - opening * (i < count), i, top
        if here[width] > best:
            best, row, site = int(here[width]), i, width
    return _trace(scores, read, paths, row, site, opening, extension)


@compiled
def _trace(
    scores: Array, read: Array, paths: Array, row: int, site: int, opening: int, extension: int
) -> tuple[Array, int, int, int]:
    sites = np.full(scores.shape[1], _MISSING, np.uint8)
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
            while paths[row, site - length + 1] & _DELETION_GOES_ON:
                length += 1
            site -= length
        if length <= _LONGEST_DELETION:
            indels, score = indels + 1, score - opening - extension * (length - 1)
            shift += length if step == _DELETION else -length
            if step == _DELETION:
                sites[site : site + length] = _DELETED
    return sites, score, indels, off_frame
