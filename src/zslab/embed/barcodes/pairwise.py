"""Local alignment with affine gaps (Smith–Waterman–Gotoh) of one read to 32 references at once.

Each reference is a lane of the processor's vector registers. It is laid beside the read on the
strand and the diagonal that their shared words suggest, and aligned within a band around that.
"""

import numpy as np

from zslab.embed.barcodes.bases import MISSING
from zslab.runtime import simd
from zslab.runtime.arrays import Array
from zslab.runtime.compiled import compiled, inlined, unsigned

LANES = simd.WIDTH
MATCH, MISMATCH, GAP_OPEN, GAP_EXTEND = 2, -2, 5, 1  # A gap of n bases costs 5 + n.

# What is measured of each alignment. "Clipped" bases lie beside the alignment in both sequences.
PAIR_FIELDS = (
    *("score", "bits", "matches", "substitutions", "gaps", "gap_bases", "clipped", "unaligned"),
    *("core_differences", "core_sites", "inner_differences", "inner_sites", "private"),
    *("transversions", "slips", "rare_matches", "rare_differences"),
)
(
    SCORE, BITS, MATCHES, SUBSTITUTIONS, GAPS, GAP_BASES, CLIPPED, UNALIGNED,
    CORE_DIFFERENCES, CORE_SITES, INNER_DIFFERENCES, INNER_SITES, PRIVATE,
    TRANSVERSIONS, SLIPS, RARE_MATCHES, RARE_DIFFERENCES,
) = range(len(PAIR_FIELDS))  # fmt: skip
# What is measured of each read: the bases that some reference aligns to, and the two references
# that explain it best as a chimera.
READ_FIELDS = ("length", "span", "left", "right", "left_gain", "right_gain", "unexplained")
LENGTH, SPAN, LEFT, RIGHT, LEFT_GAIN, RIGHT_GAIN, UNEXPLAINED = range(len(READ_FIELDS))

_OUTSIDE = 5  # the code of a place past a reference's end
# The state of a read's base in a lane, as flags. A base that the lane does not reach has none.
_SAME, _TRANSITION, _TRANSVERSION, _GAP, _NEUTRAL = 1, 2, 4, 8, 16
_DIFFERENT = _TRANSITION | _TRANSVERSION
_SEED = 8
_SEED_OFFSETS = (0, 4, 2, 6, 1, 5, 3, 7)  # Every eighth word is tried, and then those between.
_ENOUGH_SEEDS = 10  # on one diagonal, to try no more
_DIAGONAL_SEEDS = 6  # that show an indel to be real, and so widen the band
_LEAST_BAND, _MOST_BAND = 12, 192
_CHEAP_CELLS = 8_000  # A short read with no near reference gets a band this large in any case.
_NEAR_BAND, _NEAR_LANES = 8, 8  # With one, it gets this band, which only these lanes may widen.
_MOST_CELLS = 1_200_000
_SHORT_END = 12  # A clipped end this short holds true differences, and is counted after all.
_PRIMER, _POOR_END = 27, 60  # the bases at each end that the core and the inner part leave out
_HIGHEST = 32_767
_FINE = 16  # Weights in bits are held as integers of this fineness.
# By the lanes that are of one kind at a base, and those of the other: the first kind's surprise.
_TALLIES = np.arange(LANES + 1) + 0.5
_SURPRISE = np.round(_FINE * np.log2(1 + _TALLIES / _TALLIES[:, None])).astype(np.int16)
_ALL, _CORE, _INNER, _UNSUPPORTED, _RARITY, _CONSERVATION, _HOMOLOGY = range(7)  # of `weights`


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
    memory = np.empty(0, np.int16)
    for row in range(len(chosen)):
        read = reads[read_starts[row] : read_starts[row + 1]]
        for base in read:
            whole[row, LENGTH] += base < MISSING
        if chosen[row].max() < 0 or len(read) < _SEED:
            continue
        lanes, band, extents = _lay_out(read, bases, starts, chosen[row], seeds)
        cells, needed = (len(read) + 1) * band * LANES, (2 * lanes.shape[1] + band + 2) * LANES
        if len(memory) < cells + needed:
            memory = np.empty(cells + needed, np.int16)
        table = memory[-memory.ctypes.data % 64 // 2 :]  # Vectors load fastest from whole lines.
        peaks = _fill(read, lanes, band, table, table[cells:])
        states = np.zeros((LANES, len(read) + -len(read) % LANES), np.uint8)
        ends = _trace(read, lanes, table, band, peaks, extents, states, pairs[row])
        _summarise(read, states, ends, pairs[row], whole[row])
    return pairs, whole


@compiled
def _lay_out(
    read: Array, bases: Array, starts: Array, chosen: Array, seeds: Array
) -> tuple[Array, int, Array]:
    """The references' bases by (lane, place), so that the read's base i meets places i to i + band.

    A last row pads them. Also returns the band, and the places where each lane starts and stops.
    """
    count = len(read)
    _mark_seeds(read, seeds, True)
    diagonals = _diagonals(count, bases, starts, chosen, seeds)
    _mark_seeds(read, seeds, False)
    # A read that shares half of its words with the first reference is decided by the near ones.
    is_near = 2 * _SEED * diagonals[0, 3] >= count
    least = _NEAR_BAND if is_near else _LEAST_BAND
    band = max(least, _CHEAP_CELLS // count if count < 400 and not is_near else 0)
    for lane in range(_NEAR_LANES if is_near else LANES):
        band = max(band, diagonals[lane, 2] - diagonals[lane, 1] + least)
    band = min(band, _MOST_BAND, max(_MOST_CELLS // count, _LEAST_BAND))

    lanes = np.full((LANES + 1, count + band + -(count + band) % 4), _OUTSIDE, np.uint8)
    extents = np.zeros((LANES, 2), np.int64)
    for lane in range(LANES):
        if chosen[lane] < 0:
            continue
        start, stop = starts[chosen[lane]], starts[chosen[lane] + 1]
        first = band // 2 - (diagonals[lane, 1] + diagonals[lane, 2]) // 2
        extents[lane, 0], extents[lane, 1] = first, first + stop - start
        low, high = max(first, 0), min(first + stop - start, count + band)
        if diagonals[lane, 0]:
            for place in range(low, high):
                base = bases[unsigned(stop - 1 + first - place)]
                lanes[lane, unsigned(place)] = base ^ 3 if base < MISSING else base
        else:
            for place in range(low, high):
                lanes[lane, unsigned(place)] = bases[unsigned(start - first + place)]
    return lanes, band, extents


@compiled
def _mark_seeds(read: Array, seeds: Array, is_set: bool) -> None:
    """Note where each of the read's words ends, negated for the word on the other strand."""
    word = other = run = 0
    for place in range(len(read)):
        base = int(read[place])
        word = (word << 2 | base & 3) & (4**_SEED - 1)
        other = other >> 2 | (3 - (base & 3)) << (2 * _SEED - 2)
        run = run + 1 if base < MISSING else 0
        if run >= _SEED:
            seeds[unsigned(other)] = -place * is_set
            seeds[unsigned(word)] = place * is_set


@compiled
def _diagonals(count: int, bases: Array, starts: Array, chosen: Array, seeds: Array) -> Array:
    """(lanes, 4): whether each is on the other strand; its lowest and its highest real diagonal;
    and the seeds on its best diagonal, in one pass.
    """
    longest = 0
    for reference in chosen:
        longest = max(longest, starts[reference + 1] - starts[max(reference, 0)])
    size = longest + count + _MOST_BAND  # diagonals of one strand
    votes, hits = np.zeros(2 * size, np.int32), np.empty(longest + 1, np.uint32)
    diagonals = np.zeros((LANES, 4), np.int64)
    for lane, reference in enumerate(chosen):
        start, length = starts[reference], starts[reference + 1] - starts[max(reference, 0)]
        found = passes = peak = most = 0
        while passes < _SEED and most < _ENOUGH_SEEDS:
            known = found
            for last in range(_SEED - 1 + _SEED_OFFSETS[passes], length, _SEED):
                word = 0
                for index in range(_SEED):
                    word = word << 2 | bases[unsigned(start + last - _SEED + 1 + index)] & 3
                seed = seeds[unsigned(word)]
                # Written without branches, which would be mispredicted half of the time.
                backward = size + (length + _SEED - 2 - last) + seed
                hits[unsigned(found)] = count + (last - seed if seed >= 0 else backward)
                found += seed != 0
            for hit in range(known, found):
                votes[hits[hit]] = total = votes[hits[hit]] + 1
                peak, most = int(hits[hit]) if total > most else peak, max(most, total)
            passes += 1
        low = high = peak
        for hit in range(found):
            support, away = votes[hits[hit]], int(hits[hit]) - peak
            needed = max((_DIAGONAL_SEEDS + abs(away) // 16) * passes, 2 * _SEED)
            away *= (_SEED * support >= needed) & (abs(away) < _MOST_BAND // 2)
            low, high = min(low, peak + away), max(high, peak + away)
            votes[hits[hit]] = 0
        if found:
            origin = count + size * (peak >= size)
            diagonals[lane, 0], diagonals[lane, 3] = peak >= size, most // passes
            diagonals[lane, 1], diagonals[lane, 2] = low - origin, high - origin
    return diagonals


@compiled
def _fill(read: Array, lanes: Array, band: int, table: Array, scratch: Array) -> Array:
    """Fill the table of scores, by (row, column of the band, lane), after a row of zeros.

    Returns each lane's highest score, and below it the first row that has it.
    """
    i16, places, stride = np.int16, lanes.shape[1], band * LANES
    codes, zero = _by_place(lanes), simd.full(0, i16)
    # `scratch` holds what a mismatch gains at each place, what an N does, and then the open gaps.
    for place in range(places):
        theirs = simd.load(codes, place * LANES, i16)
        simd.store(scratch, place * LANES, _gains(zero - 1, theirs))
        simd.store(scratch, (places + place) * LANES, _gains(zero + MISSING, theirs))
    gaps = 2 * places * LANES
    scratch[gaps : gaps + stride + LANES], table[:stride] = 0, 0

    best, best_rows = zero, simd.full(0, np.int32)
    for row in range(len(read)):
        above, is_known = row * stride, read[row] < MISSING
        base, others = read[row] if is_known else -1, (row if is_known else places + row) * LANES
        top, across, diagonal = zero, zero, simd.load(table, above, i16)
        for x in range(0, stride, LANES):
            up = simd.load(table, above + x + LANES, i16) if x + LANES < stride else zero
            down = simd.maximum(up - GAP_OPEN, simd.load(scratch, gaps + x + LANES, i16))
            down = simd.maximum(down - GAP_EXTEND, zero)
            simd.store(scratch, gaps + x, down)
            is_same = simd.load(codes, row * LANES + x, np.int8) == base
            gains = simd.where(is_same, MATCH, simd.load(scratch, others + x, i16))
            score = simd.maximum(simd.saturating_add(diagonal, gains), down)
            simd.store(table, above + stride + x, simd.maximum(score, across))
            across = simd.maximum(score - GAP_OPEN, across) - GAP_EXTEND
            top, diagonal = simd.maximum(top, score), up
        best_rows, best = simd.where(top > best, row + 1, best_rows), simd.maximum(best, top)
    peaks = np.empty((2, LANES), np.int64)
    simd.store(peaks, 0, best)
    simd.store(peaks, LANES, best_rows)
    return peaks


@compiled
def _by_place(lanes: Array) -> Array:
    """The transpose. Bases are moved four at a time, and then parted."""
    fours, codes = lanes.view(np.int32), np.empty((lanes.shape[1], LANES), np.uint8)
    moved = np.empty((fours.shape[1], LANES), np.int32)
    for four in range(len(moved)):
        for lane in range(LANES):
            moved[four, lane] = fours[lane, four]
    for place in range(len(codes)):
        own = simd.load(moved, place // 4 * LANES, np.int32) >> place % 4 * 8
        simd.store(codes, place * LANES, own)
    return codes


@inlined
def _gains(ours: Array, theirs: Array) -> Array:
    """What each pair of codes adds to a score."""
    gains = simd.where(ours == theirs, MATCH, simd.full(MISMATCH, np.int16))
    gains = simd.where(simd.maximum(ours, theirs) == MISSING, 0, gains)
    return simd.where(theirs == _OUTSIDE, -_HIGHEST, gains)


@inlined
def _states(ours: Array, theirs: Array) -> Array:
    """A, C, G and T are 0 to 3, so the two bases of a transition have an even sum."""
    states = simd.where(((ours + theirs) & 1) == 0, _TRANSITION, simd.full(_TRANSVERSION, np.int16))
    states = simd.where(ours == theirs, _SAME, states)
    return simd.where(simd.maximum(ours, theirs) < MISSING, states, _NEUTRAL)


@inlined
def _compare(read: Array, lanes: Array, first: int, place: int, block: Array) -> int:
    """Fill `block` with the states of 32 bases, and below them their gains. Returns their sum."""
    ours, theirs = simd.load(read, first, np.int16), simd.load(lanes, place, np.int16)
    simd.store(block, 0, _states(ours, theirs))
    simd.store(block, LANES, _gains(ours, theirs))
    return int(simd.total(_gains(ours, theirs)))


@compiled
def _trace(
    read: Array, lanes: Array, table: Array, band: int,
    peaks: Array, extents: Array, states: Array, pairs: Array,
) -> Array:  # fmt: skip
    """Walk each lane's alignment back from its end, and note the state of each of the read's bases.

    Returns, for each lane, where it starts and stops in the read, and how many of the reference's
    bases lie before and after it.
    """
    count, stride, places = len(read), band * LANES, lanes.shape[1]
    ends, block = np.zeros((LANES, 4), np.int64), np.empty((2, LANES), np.int16)
    padded = np.full(count + LANES, MISSING, np.uint8)
    for place in range(count):
        padded[place] = read[place]
    for lane in range(LANES):
        score, row, column = peaks[0, lane], int(peaks[1, lane]), 0
        if score == 0:
            continue
        while table[row * stride + column * LANES + lane] != score:
            column += 1
        pairs[lane, SCORE], stop, last_column, after_gap = score, row, column, False
        while score > 0:
            # Follow the diagonal for as long as it explains the score: a block at once, if it can.
            first, last, cell = max(row - LANES, 0), row, column * LANES + lane
            gain = _compare(padded, lanes, first, lane * places + first + column, block)
            if row >= LANES and score == table[first * stride + cell] + gain:
                simd.store(states, lane * states.shape[1] + first, simd.load(block, 0, np.int16))
                row, score = first, table[first * stride + cell]
            while row > first and score > 0:
                before = table[unsigned((row - 1) * stride + cell)]
                if score != min(before + block[1, unsigned(row - 1 - first)], _HIGHEST):
                    break
                row, score = row - 1, before
                states[lane, unsigned(row)] = block[0, unsigned(row - first)]
            if after_gap and row < last:
                own, after_gap = states[lane, last - 1], False
                states[lane, last - 1] = own if own & _DIFFERENT else _GAP
            if row == first or score == 0:
                continue

            cell += row * stride
            for size in range(1, band + 1):
                before = score + GAP_OPEN + size * GAP_EXTEND
                if size <= column and table[cell - size * LANES] == before:
                    column, after_gap = column - size, True
                    low, high = lanes[lane, row + column], lanes[lane, row + column + size - 1]
                    is_slip = low == high and (low == padded[row - 1] or low == padded[row])
                    break
                if (
                    size < min(band - column, row)
                    and table[cell - size * (stride - LANES)] == before
                ):
                    row, column = row - size, column + size
                    for place in range(row, row + size):
                        states[lane, place] = _GAP if place == row else _NEUTRAL
                    low, high = padded[row], padded[row + size - 1]
                    is_slip = low == high and (low == padded[row - 1] or low == padded[row + size])
                    break
            else:
                break  # Only a score that reached the ceiling has no predecessor.
            score = before
            pairs[lane, GAPS] += 1
            pairs[lane, GAP_BASES] += size
            pairs[lane, SLIPS] += is_slip

        spare_before, spare_after = (
            row + column - extents[lane, 0],
            extents[lane, 1] - stop - last_column,
        )
        left, right = min(row, spare_before), min(count - stop, spare_after)
        left, right = left * (left <= _SHORT_END), right * (right <= _SHORT_END)
        for first, size, diagonal in ((row - left, left, column), (stop, right, last_column)):
            _compare(padded, lanes, first, lane * places + first + diagonal, block)
            for index in range(size):
                states[lane, first + index] = block[0, index]
        ends[lane, 0], ends[lane, 1] = row - left, stop + right
        ends[lane, 2], ends[lane, 3] = spare_before - left, spare_after - right
    return ends


@compiled
def _summarise(read: Array, states: Array, ends: Array, pairs: Array, whole: Array) -> None:
    """Count each lane's differences, within the span of the read that any good lane aligns to.

    What lies outside that span, such as an adapter, counts against no reference.
    """
    count, nearest = len(read), pairs[:, SCORE].argmax()
    start, stop = count, 0
    for lane in range(LANES):
        if pairs[lane, SCORE] >= max(pairs[nearest, SCORE] / 2, 1):
            start, stop = min(start, ends[lane, 0]), max(stop, ends[lane, 1])
    if stop <= start:
        return
    whole[SPAN] = stop - start
    core, inner = (
        min(_PRIMER, (stop - start) * _PRIMER // 220),
        min(_POOR_END, (stop - start) * _POOR_END // 220),
    )
    weights = _weights(read, states, start + core, stop - core)
    weights[_INNER, start + inner : stop - inner] = 1
    for lane in range(LANES):
        if not pairs[lane, SCORE]:
            continue
        first, last, before, after = ends[lane, 0], ends[lane, 1], ends[lane, 2], ends[lane, 3]
        left, right = max(min(first - start, before), 0), max(min(stop - last, after), 0)
        pairs[lane, CLIPPED] = left + right
        pairs[lane, UNALIGNED] = min(first, before) + min(count - last, after)
        pairs[lane, MATCHES] = _sum(states, lane, _SAME, weights, _ALL)
        pairs[lane, SUBSTITUTIONS] = _sum(states, lane, _DIFFERENT, weights, _ALL)
        pairs[lane, TRANSVERSIONS] = _sum(states, lane, _TRANSVERSION, weights, _CORE)
        pairs[lane, PRIVATE] = _sum(states, lane, _DIFFERENT, weights, _UNSUPPORTED)
        pairs[lane, RARE_MATCHES] = _sum(states, lane, _SAME, weights, _RARITY) / _FINE
        pairs[lane, RARE_DIFFERENCES] = (
            _sum(states, lane, _DIFFERENT | _GAP, weights, _CONSERVATION) / _FINE
        )
        costs = 2.2 * pairs[lane, SUBSTITUTIONS] + 5 * pairs[lane, GAPS] + pairs[lane, GAP_BASES]
        pairs[lane, BITS] = _sum(states, lane, _SAME, weights, _HOMOLOGY) / _FINE - costs
        for field, part, trim in (
            (CORE_DIFFERENCES, _CORE, core),
            (INNER_DIFFERENCES, _INNER, inner),
        ):
            low, high = start + trim, stop - trim
            clipped = max(min(first, high) - max(first - left, low), 0)
            clipped += max(min(last + right, high) - max(last, low), 0)
            differences = _sum(states, lane, _DIFFERENT | _GAP, weights, part)
            pairs[lane, field] = differences + clipped / 2
            pairs[lane, field + 1] = (
                differences + _sum(states, lane, _SAME, weights, part) + clipped
            )
    if pairs[nearest, SUBSTITUTIONS] + pairs[nearest, CLIPPED] >= 4:
        _split(states, start + core, stop - core, whole)


@inlined
def _sum(states: Array, lane: int, flags: int, weights: Array, kind: int) -> int:
    """The total weight of the bases whose state in this lane has one of the flags."""
    width, sums = states.shape[1], simd.full(0, np.int16)
    for place in range(0, width, LANES):
        applies = (simd.load(states, lane * width + place, np.int16) & flags) != 0
        sums = simd.where(applies, sums + simd.load(weights, kind * width + place, np.int16), sums)
    return int(simd.total(sums))


@compiled
def _weights(read: Array, states: Array, start: int, stop: int) -> Array:
    """What each of the read's bases counts for, in each kind of sum.

    A match says the more, the fewer lanes have it, and so does a difference. For homology, a match
    that follows from the base before it says little. The kinds of difference are told only in the
    core, from `start` to `stop`: a primer's bases are like another species', not like errors.
    """
    i16, width = np.int16, states.shape[1]
    weights, tallies = np.zeros((7, width), i16), np.empty((2, width), np.uint8)
    for place in range(0, width, LANES):
        agreeing = differing = simd.full(0, i16)
        for lane in range(LANES):
            own = simd.load(states, lane * width + place, i16)
            agreeing = simd.where(own == _SAME, agreeing + 1, agreeing)
            differing = simd.where((own & (_DIFFERENT | _GAP)) != 0, differing + 1, differing)
        simd.store(tallies, place, agreeing)
        simd.store(tallies, width + place, differing)
    pairs, bits = np.ones((5, 5)), np.empty((5, 5), i16)
    for place in range(1, len(read)):
        pairs[read[place - 1], read[place]] += 1
    for before in range(5):
        for base in range(5):
            odds = 0.85 * pairs[before].sum() / pairs[before, base]
            bits[before, base] = _FINE * min(np.log2(odds), 2) + 0.5
    for place in range(len(read)):
        weights[_ALL, place] = 1
        weights[_HOMOLOGY, place] = bits[read[max(place - 1, 0)], read[place]]
    for place in range(start, stop):
        same, different = tallies[0, place], tallies[1, place]
        weights[_CORE, place], weights[_UNSUPPORTED, place] = 1, same == 0
        weights[_RARITY, place] = _SURPRISE[same, different]
        weights[_CONSERVATION, place] = _SURPRISE[different, same]
    return weights


@compiled
def _split(states: Array, start: int, stop: int, whole: Array) -> None:
    """The best two parents: one for the read up to some point, and another from there on.

    The parents are chosen by whole blocks, leaving out the one that holds the point. Each one's
    gain is the number of bases, on its own side, at which it alone is right.
    """
    first, blocks = start // LANES, (stop - 1) // LANES - start // LANES + 1
    if stop - start < 2 * LANES or blocks < 3:
        return
    i32, running = np.int32, np.zeros((blocks + 1, LANES), np.int32)
    for lane in range(LANES):
        for block in range(blocks):
            own = simd.load(states, lane * states.shape[1] + (first + block) * LANES, np.int16)
            # A base that a reference does not reach counts as a quarter of a difference.
            merits = simd.where(own == 0, -1, simd.full(0, np.int16))
            merits = simd.where((own & (_DIFFERENT | _GAP)) != 0, -4, merits)
            running[block + 1, lane] = running[block, lane] + simd.total(merits)
    totals, most, chosen = simd.load(running, blocks * LANES, i32), -(1 << 30), 0
    for block in range(1, blocks - 1):
        before = simd.load(running, block * LANES, i32)
        after = simd.load(running, (block + 1) * LANES, i32)
        merit = simd.highest(before) + simd.highest(after - before) + simd.highest(totals - after)
        if merit > most:
            most, chosen = merit, block
    left, right = running[chosen].argmax(), (running[blocks] - running[chosen + 1]).argmax()

    left_wins = right_wins = lead = cut_left = cut_right = neither = 0
    for place in range(start, stop):
        ours, theirs = states[left, place], states[right, place]
        left_wins += (ours == _SAME) & (theirs & _DIFFERENT != 0)
        right_wins += (theirs == _SAME) & (ours & _DIFFERENT != 0)
        neither += (
            (ours != _SAME) & (theirs != _SAME) & ((ours | theirs) & (_DIFFERENT | _GAP) != 0)
        )
        if left_wins - right_wins > lead:
            lead, cut_left, cut_right = left_wins - right_wins, left_wins, right_wins
    whole[LEFT], whole[RIGHT] = left, right
    whole[LEFT_GAIN], whole[RIGHT_GAIN] = cut_left, right_wins - cut_right
    whole[UNEXPLAINED] = neither + cut_right + left_wins - cut_left
