"""Local alignment with affine gaps (Smith–Waterman–Gotoh) of one read to 32 references at once.

Each reference is a lane of the processor's vector registers. It is laid beside the read on the
strand and the diagonal that their shared words suggest, and aligned within a band around that.

Everything that compiled code calls is in this file, since Numba's cache sees no other's changes.
"""

import numpy as np

from zslab.runtime.arrays import Array
from zslab.runtime.compiled import compiled

LANES = 32
MATCH, MISMATCH, GAP_OPEN, GAP_EXTEND = 2, -2, 5, 1  # A gap of n bases costs 5 + n.

# What is measured of each alignment. "Clipped" bases lie beside the alignment in both sequences.
PAIR_FIELDS = (
    *("score", "bits", "matches", "substitutions", "gaps", "gap_bases", "clipped", "unaligned"),
    *("core_differences", "core_sites", "inner_differences", "inner_sites", "private"),
)
(
    SCORE, BITS, MATCHES, SUBSTITUTIONS, GAPS, GAP_BASES, CLIPPED, UNALIGNED,
    CORE_DIFFERENCES, CORE_SITES, INNER_DIFFERENCES, INNER_SITES, PRIVATE,
) = range(len(PAIR_FIELDS))  # fmt: skip
# What is measured of each read: the bases that some reference aligns to, and the two references
# that explain it best as a chimera.
READ_FIELDS = ("length", "span", "left", "right", "left_gain", "right_gain", "unexplained")
LENGTH, SPAN, LEFT, RIGHT, LEFT_GAIN, RIGHT_GAIN, UNEXPLAINED = range(len(READ_FIELDS))

_UNKNOWN, _OUTSIDE = 4, 5  # the codes of an ambiguous base, and of a place past a reference's end
_UNCOVERED, _SAME, _DIFFERENT, _GAP, _NEUTRAL = range(5)  # the state of a read's base in a lane
_SEED = 8
_LEAST_BAND, _MOST_BAND = 12, 192
_CHEAP_CELLS = 12_000  # A short read gets a band this large in any case.
_MOST_CELLS = 1_200_000
_DIAGONAL_SEEDS = 6  # that show an indel to be real, and so widen the band
_SHORT_END = 12  # A clipped end this short holds true differences, and is counted after all.
_PRIMER, _POOR_END = 27, 60  # the bases at each end that the core and the inner part leave out
_HIGHEST = 32_000


@compiled
def align_all(
    reads: Array, read_starts: Array, bases: Array, starts: Array, chosen: Array
) -> tuple[Array, Array]:
    """Align each read to the references in its row of `chosen`, where −1 is an empty lane.

    Sequences are codes laid end to end. Returns the PAIR_FIELDS, of shape (reads, lanes, fields),
    and the READ_FIELDS, of shape (reads, fields).
    """
    pairs = np.zeros((len(chosen), LANES, len(PAIR_FIELDS)), np.float32)
    whole = np.zeros((len(chosen), len(READ_FIELDS)), np.int32)
    seeds = np.zeros(4**_SEED, np.int32)
    table = np.empty(0, np.int16)
    for row in range(len(chosen)):
        read = reads[read_starts[row] : read_starts[row + 1]]
        whole[row, LENGTH] = (read < _UNKNOWN).sum()
        if chosen[row].max() < 0 or len(read) < _SEED:
            continue
        lanes, band, lengths, firsts = _lay_out(read, bases, starts, chosen[row], seeds)
        if len(table) < (len(read) + 1) * (band + 1) * LANES:
            table = np.empty((len(read) + 1) * (band + 1) * LANES, np.int16)
        best, best_rows = _fill(read, lanes, band, table)
        states = np.zeros((LANES, len(read)), np.uint8)
        ends = np.zeros((LANES, 4), np.int64)
        gains = _match_bits(read)
        for lane in range(LANES):
            column = best[lane::LANES].argmax()
            if lengths[lane] and best[column * LANES + lane] > 0:
                end = (int(best_rows[column * LANES + lane]), int(column))
                shape = (band, lane, firsts[lane], lengths[lane])
                _trace(
                    read,
                    lanes,
                    table,
                    shape,
                    end,
                    gains,
                    states[lane],
                    ends[lane],
                    pairs[row, lane],
                )
        _summarise(states, ends, pairs[row], whole[row])
    return pairs, whole


@compiled
def _lay_out(
    read: Array, bases: Array, starts: Array, chosen: Array, seeds: Array
) -> tuple[Array, int, Array, Array]:
    """The references' bases by (place, lane), so that the read's base i meets places i to i + band.

    Also returns the band, each reference's length, and the place of its first base.
    """
    count = len(read)
    _mark_seeds(read, seeds, True)
    lengths, firsts = np.zeros(LANES, np.int64), np.zeros(LANES, np.int64)
    reverse, centres = np.zeros(LANES, np.bool_), np.zeros(LANES, np.int64)
    band = max(_LEAST_BAND, _CHEAP_CELLS // count if count < 400 else 0)
    for lane in range(LANES):
        if chosen[lane] >= 0:
            reference = bases[starts[chosen[lane]] : starts[chosen[lane] + 1]]
            reverse[lane], low, high = _diagonals(reference, count, seeds)
            lengths[lane], centres[lane] = len(reference), (low + high) // 2
            band = max(band, high - low + _LEAST_BAND)
    _mark_seeds(read, seeds, False)
    band = min(band, _MOST_BAND, max(_MOST_CELLS // count, _LEAST_BAND))

    lanes = np.full((count + band + 1) * LANES, _OUTSIDE, np.uint8)
    for lane in range(LANES):
        first = firsts[lane] = band // 2 - centres[lane]
        start, length = starts[max(chosen[lane], 0)], lengths[lane]
        for place in range(max(first, 0), min(first + length, count + band)):
            if reverse[lane]:
                base = bases[np.uint64(start + length - 1 - (place - first))]
                base = 3 - base if base < _UNKNOWN else base
            else:
                base = bases[np.uint64(start + place - first)]
            lanes[np.uint64(place * LANES + lane)] = base
    return lanes, band, lengths, firsts


@compiled
def _mark_seeds(read: Array, seeds: Array, is_set: bool) -> None:
    """Note where each of the read's words ends, negated for the word on the other strand."""
    word = other = run = 0
    for place in range(len(read)):
        base = int(read[place])
        word = (word << 2 | base & 3) & (4**_SEED - 1)
        other = other >> 2 | (3 - (base & 3)) << (2 * _SEED - 2)
        run = run + 1 if base < _UNKNOWN else 0
        if run >= _SEED:
            seeds[other] = -place * is_set
            seeds[word] = place * is_set


@compiled
def _diagonals(reference: Array, count: int, seeds: Array) -> tuple[bool, int, int]:
    """Whether the reference is on the other strand, and its lowest and highest real diagonal."""
    length = len(reference)
    size = length + count + _SEED
    votes = np.zeros(2 * size, np.int16)
    word = peak = most = 0
    for place in range(length):
        word = (word << 2 | reference[place] & 3) & (4**_SEED - 1)
        seed = seeds[np.uint64(word)]
        # Written without branches, which would be mispredicted half of the time.
        forward = place - seed + count
        backward = size + (length + _SEED - 2 - place) + seed + count
        diagonal = forward if seed >= 0 else backward
        votes[np.uint64(diagonal)] = total = votes[np.uint64(diagonal)] + (seed != 0)
        peak, most = diagonal if total > most else peak, max(most, total)
    own = votes[size:] if peak >= size else votes[:size]
    low = high = centre = peak % size
    for diagonal in range(max(centre - _MOST_BAND // 2, 0), min(centre + _MOST_BAND // 2, size)):
        support = own[np.uint64(diagonal)]
        if support >= _DIAGONAL_SEEDS and support >= _DIAGONAL_SEEDS + abs(diagonal - centre) // 16:
            low, high = min(low, diagonal), max(high, diagonal)
    return peak >= size, low - count, high - count


@compiled
def _fill(read: Array, lanes: Array, band: int, table: Array) -> tuple[Array, Array]:
    """Fill the table of scores, whose rows are (column of the band, lane), after a row of zeros.

    Returns the highest score of each column and lane, and its row. Every step is cast to 16 bits,
    and the loops are flat, so that the compiler makes vector code of them.
    """
    width, stride = np.uint64(band * LANES), np.uint64((band + 1) * LANES)
    i16, step, one = np.int16, np.uint64(LANES), np.uint64(1)
    opening, extension = i16(GAP_OPEN + GAP_EXTEND), i16(GAP_EXTEND)
    down, across, ungapped = np.zeros(stride, i16), np.zeros(stride, i16), np.zeros(stride, i16)
    best, best_rows = np.zeros(width, i16), np.zeros(width, np.int32)
    table[:stride] = 0
    for row in range(np.uint64(len(read))):
        base, above, theirs = read[row], np.uint64(row) * stride, np.uint64(row) * step
        same = i16(MATCH if base < _UNKNOWN else 0)
        other = i16(MISMATCH if base < _UNKNOWN else 0)
        for x in range(width):
            code = lanes[theirs + x]
            gain = i16(same if code == base else other)
            gain = i16(0 if code == _UNKNOWN else gain)
            gain = i16(-_HIGHEST if code == _OUTSIDE else gain)
            gap = max(i16(table[above + x + step] - opening), i16(down[x + step] - extension))
            down[x] = gap
            ungapped[x] = min(max(max(i16(table[above + x] + gain), gap), i16(0)), i16(_HIGHEST))
        for x in range(width):
            across[x + step] = max(i16(ungapped[x] - opening), i16(across[x] - extension))
        for x in range(width):
            table[above + stride + x] = max(ungapped[x], across[x])
        for x in range(step):
            table[above + stride + width + x] = 0
        for x in range(width):
            score, record, at = ungapped[x], best[x], best_rows[x]
            best_rows[x], best[x] = (
                np.int32(row + one) if score > record else at,
                max(score, record),
            )
    return best, best_rows


@compiled
def _match_bits(read: Array) -> Array:
    """What a match at each base says for homology. One that follows from the last says little."""
    counts = np.ones((5, 5))
    for place in range(1, len(read)):
        counts[read[place - 1], read[place]] += 1
    bits = np.empty((5, 5), np.float32)
    for before in range(5):
        bits[before] = np.minimum(np.log2(0.85 * counts[before].sum() / counts[before]), 2)
    gains = np.ones(len(read), np.float32)
    for place in range(1, len(read)):
        gains[place] = bits[read[place - 1], read[place]]
    return gains


@compiled
def _trace(
    read: Array,
    lanes: Array,
    table: Array,
    shape: tuple[int, int, int, int],
    end: tuple[int, int],
    gains: Array,
    states: Array,
    ends: Array,
    pair: Array,
) -> None:
    """Walk one lane's alignment back from its end, and note the state of each of the read's bases.

    `ends` gets where the alignment starts and stops in the read, and how many of the reference's
    bases lie before and after it.
    """
    band, lane, first, length = shape
    stride = (band + 1) * LANES
    row, column = np.int64(end[0]), np.int64(end[1])
    pair[SCORE] = table[row * stride + column * LANES + lane]
    ends[1], ends[3] = row, first + length - (row + column)
    last_column, gaps, gap_bases, after_gap = column, 0, 0, False
    while True:
        cell = row * stride + column * LANES + lane
        score = table[np.uint64(cell)]
        if score == 0:
            break
        base, theirs = read[np.uint64(row - 1)], lanes[np.uint64((row - 1 + column) * LANES + lane)]
        state = _state(base, theirs)
        gain = MATCH * (state == _SAME) + MISMATCH * (state == _DIFFERENT)
        if theirs != _OUTSIDE and score == min(table[np.uint64(cell - stride)] + gain, _HIGHEST):
            row -= 1
            states[np.uint64(row)] = _GAP if after_gap and state != _DIFFERENT else state
            after_gap = False
            continue
        for size in range(1, band + 1):
            before = score + GAP_OPEN + size * GAP_EXTEND
            if size <= column and table[cell - size * LANES] == before:
                column, after_gap = column - size, True
                break
            if size < min(band - column, row) and table[cell - size * (stride - LANES)] == before:
                row, column = row - size, column + size
                states[row : row + size] = _NEUTRAL
                states[row] = _GAP
                break
        else:
            break  # Only a score that reached the ceiling has no predecessor.
        gaps, gap_bases = gaps + 1, gap_bases + size
    ends[0], ends[2] = row, row + column - first
    bits = np.float32(0)
    for place in range(ends[0], ends[1]):
        state = states[np.uint64(place)]
        bits += gains[np.uint64(place)] * (state == _SAME) - np.float32(2.2) * (state == _DIFFERENT)
    pair[BITS], pair[GAPS], pair[GAP_BASES] = bits - 5 * gaps - gap_bases, gaps, gap_bases

    before, after = min(ends[0], ends[2]), min(len(read) - ends[1], ends[3])
    if before <= _SHORT_END:
        for place in range(ends[0] - before, ends[0]):
            states[place] = _state(read[place], lanes[(place + column) * LANES + lane])
        ends[0], ends[2] = ends[0] - before, ends[2] - before
    if after <= _SHORT_END:
        for place in range(ends[1], ends[1] + after):
            states[place] = _state(read[place], lanes[(place + last_column) * LANES + lane])
        ends[1], ends[3] = ends[1] + after, ends[3] - after


@compiled
def _state(base: int, theirs: int) -> int:
    return _NEUTRAL if max(base, theirs) >= _UNKNOWN else _SAME + (base != theirs)


@compiled
def _count(states: Array, state: int) -> int:
    total = np.int32(0)
    for place in range(len(states)):
        total = np.int32(total + (states[place] == state))
    return int(total)


@compiled
def _summarise(states: Array, ends: Array, pairs: Array, whole: Array) -> None:
    """Count each lane's differences, within the span of the read that any good lane aligns to.

    What lies outside that span, such as an adapter, counts against no reference.
    """
    count = states.shape[1]
    start, stop, top = count, 0, pairs[:, SCORE].max()
    supported = np.zeros(count, np.uint8)
    for lane in range(LANES):
        if pairs[lane, SCORE] >= max(top / 2, 1):
            start, stop = min(start, ends[lane, 0]), max(stop, ends[lane, 1])
        own = states[lane]
        for place in range(count):
            supported[place] |= own[place] == _SAME
    if stop <= start:
        return
    whole[SPAN] = stop - start
    for lane in range(LANES):
        own, pair, (first, last, before, after) = states[lane], pairs[lane], ends[lane]
        pair[MATCHES], pair[SUBSTITUTIONS] = _count(own, _SAME), _count(own, _DIFFERENT)
        left, right = max(min(first - start, before), 0), max(min(stop - last, after), 0)
        pair[CLIPPED], pair[UNALIGNED] = left + right, min(first, before) + min(count - last, after)
        for field, margin in ((CORE_DIFFERENCES, _PRIMER), (INNER_DIFFERENCES, _POOR_END)):
            trim = min(margin, (stop - start) * margin // 220)
            low, high = start + trim, stop - trim
            part = own[low:high]
            clipped = max(min(first, high) - max(first - left, low), 0)
            clipped += max(min(last + right, high) - max(last, low), 0)
            differences = _count(part, _DIFFERENT) + _count(part, _GAP)
            pair[field] = differences + clipped / 2
            pair[field + 1] = differences + _count(part, _SAME) + clipped
        private = np.int32(0)
        for place in range(count):
            private = np.int32(private + ((own[place] == _DIFFERENT) & (supported[place] == 0)))
        pair[PRIVATE] = private
    nearest = pairs[:, SCORE].argmax()
    if pairs[nearest, SUBSTITUTIONS] + pairs[nearest, CLIPPED] >= 4:
        _split(states[:, start:stop], whole)


@compiled
def _split(states: Array, whole: Array) -> None:
    """The best two parents: one for the read up to some point, and another from there on.

    Each one's gain is the number of bases, on its own side, at which it alone is right. A base
    that a reference does not reach counts as a quarter of a difference.
    """
    step = 8
    points = states.shape[1] // step
    running = np.zeros((points + 1, LANES), np.int32)  # in quarters
    costs = np.array([1, 0, 4, 4, 0], np.int32)
    for lane in range(LANES):
        own, total = states[lane], 0
        for point in range(points):
            for place in range(point * step, (point + 1) * step):
                total += costs[own[np.uint64(place)]]
            running[point + 1, lane] = total
    least, cut = 1 << 30, 0
    for point in range(4, points - 3):
        before, after = running[point], running[-1] - running[point]
        if before.min() + after.min() < least:
            least, cut = before.min() + after.min(), point * step
            whole[LEFT], whole[RIGHT] = before.argmin(), after.argmin()
    left, right = states[whole[LEFT]], states[whole[RIGHT]]
    whole[UNEXPLAINED] = least // 4 if cut else 0
    whole[LEFT_GAIN] = ((left == _SAME) & (right == _DIFFERENT))[:cut].sum()
    whole[RIGHT_GAIN] = ((right == _SAME) & (left == _DIFFERENT))[cut:].sum()
