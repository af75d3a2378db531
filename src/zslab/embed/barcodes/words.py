"""The compiled loops of the index: reads as sets of words, and the vote that finds neighbours.

A word is a k-mer or its reverse complement, whichever is less, so that strands do not matter. A
sketch is a read's 8-base words hashed into 2,048 bits, so that two are compared in a few steps.
"""

import numpy as np

from zslab.embed.barcodes.bases import MISSING
from zslab.runtime import simd
from zslab.runtime.arrays import Array
from zslab.runtime.compiled import compiled, inlined, unsigned

SKETCH_WORDS = 32  # of 64 bits
SHORTLIST = 128  # OTUs whose references are compared by their sketches

_SKETCH_K = 8
_SKETCH_BITS = 64 * SKETCH_WORDS
_RARITY_STEPS = 16  # the fineness of a histogram
_VOTE_STEPS, _MOST_STEPS = 4096, 1 << 14  # Shares of the vote are ranked as integers.
# Every reference is compared of the leading OTUs, and of those that nearly tie with the first.
_LEADING, _MOST_TIED, _TIED = 6, 32, 0.85
_FEW_REFERENCES = 3  # of any other OTU
# Where a reference has this much of the read, about 1% away, far OTUs add nothing. Beside the
# leading ones, only those with this share of its votes are kept.
_NEARLY_SAME, _NEAR_RIVAL = 0.92, 0.5
_FREE_OTUS = 9  # the nearest OTUs, which are aligned whatever their genus
_PER_GENUS = 2  # after those, so that the lanes hold many genera
_REFERENCES = (3, 2)  # that are aligned of the nearest OTUs; of the others, one


@compiled
def _scrambled(word: int) -> int:
    return (word * 0x9E3779B1 & 0xFFFFFFFF) >> 16


@compiled
def _words(read: Array, k: int, sampling: int, out: Array) -> Array:
    """The read's words, of which one in `sampling` is kept, chosen by the word itself."""
    forward = backward = run = count = 0
    for base in read:
        forward = (forward << 2 | base & 3) & (4**k - 1)
        backward = backward >> 2 | (3 - (base & 3)) << (2 * k - 2)
        run = run + 1 if base < MISSING else 0
        out[unsigned(count)] = word = min(forward, backward)
        count += (run >= k) & (_scrambled(word) * sampling < 1 << 16)
    return out[:count]


@compiled
def sketch_all(bases: Array, starts: Array) -> tuple[Array, Array]:
    """Each read's sketch, and a hash of the read that is the same on either strand."""
    sketches = np.zeros((len(starts) - 1, SKETCH_WORDS), np.uint64)
    hashes = np.zeros(len(starts) - 1, np.uint64)
    scratch = np.empty(np.diff(starts).max() + 1, np.int32)
    for row in range(len(hashes)):
        read = bases[starts[row] : starts[row + 1]]
        for word in _words(read, _SKETCH_K, 1, scratch):
            bit = _scrambled(word) % _SKETCH_BITS
            sketches[row, bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)
        forward = backward = np.uint64(0xCBF29CE484222325)  # FNV-1a
        for place in range(len(read)):
            other = read[len(read) - 1 - place]
            other = 3 - other if other < MISSING else other
            forward = (forward ^ np.uint64(read[place])) * np.uint64(0x100000001B3)
            backward = (backward ^ np.uint64(other)) * np.uint64(0x100000001B3)
        hashes[row] = min(forward, backward)
    return sketches, hashes


@compiled
def invert(
    bases: Array, starts: Array, otu_starts: Array, k: int, sampling: int
) -> tuple[Array, ...]:
    """Where each word's list of OTUs starts, those lists, and each OTU's number of words."""
    word_starts = np.zeros(4**k + 1, np.uint32)
    sizes = np.zeros(len(otu_starts) - 1, np.float32)
    postings = np.empty(0, np.uint32)
    scratch = np.empty(np.diff(starts).max() + 1, np.int32)
    for is_filling in (False, True):
        last_otu = np.full(4**k, -1, np.int32)
        for otu in range(len(sizes) - 1, -1, -1):
            for row in range(otu_starts[otu], otu_starts[otu + 1]):
                for word in _words(bases[starts[row] : starts[row + 1]], k, sampling, scratch):
                    if last_otu[word] == otu:
                        continue
                    last_otu[word] = otu
                    if is_filling:
                        word_starts[word] -= 1
                        postings[word_starts[word]] = otu
                    else:
                        word_starts[word] += 1
                        sizes[otu] += 1
        if not is_filling:
            for word in range(1, len(word_starts)):
                word_starts[word] += word_starts[word - 1]
            postings = np.empty(word_starts[-1], np.uint32)
    return word_starts, postings, sizes


@inlined
def _shared_bits(first: Array, row: int, second: Array, other: int) -> int:
    total = np.uint64(0)
    for word in range(SKETCH_WORDS):  # The compiler knows this as a population count.
        x = first[row, word] & second[other, word]
        x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
        x = (x & np.uint64(0x3333333333333333)) + (
            (x >> np.uint64(2)) & np.uint64(0x3333333333333333)
        )
        x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        total += (x * np.uint64(0x0101010101010101)) >> np.uint64(56)
    return int(np.int64(total))


@compiled
def count_bits(sketches: Array) -> Array:
    bits = np.empty(len(sketches), np.int32)
    for row in range(len(sketches)):
        bits[row] = _shared_bits(sketches, row, sketches, row)
    return bits


@compiled
def _containment(shared: int, size: int, other: int) -> tuple[float, float]:
    """The share of one sketch that another has, and that share of the smaller one.

    Both are less what chance would give. The arguments count their shared bits, and each one's.
    """
    excess = shared - size * other / _SKETCH_BITS
    of_first = excess / (size * (1 - other / _SKETCH_BITS) + 1)
    return of_first, max(of_first, excess / (other * (1 - size / _SKETCH_BITS) + 20))


@compiled
def cluster_sketches(sketches: Array, least_shared: float) -> Array:
    """Number reads by the first earlier leader that shares this much of their words."""
    labels, leaders, count = np.empty(len(sketches), np.int64), np.empty(len(sketches), np.int64), 0
    bits = count_bits(sketches)
    for row in range(len(sketches)):
        labels[row] = count
        for label, leader in enumerate(leaders[:count]):
            shared = _shared_bits(sketches, row, sketches, leader)
            if _containment(shared, bits[row], bits[leader])[0] >= least_shared:
                labels[row] = label
                break
        if labels[row] == count:
            leaders[count], count = row, count + 1
    return labels


@compiled
def shortlist_all(
    reads: tuple[Array, Array, Array],
    words: tuple[Array, Array, Array, int, int, int],
    references: tuple[Array, Array, Array, Array],
    hiding: tuple[Array, Array, Array, Array],
    forced: Array,
) -> tuple[Array, Array, Array, Array]:
    """For each read: the leading OTUs, or −1; three references of each; its vote; its likeness.

    The references are the one that has most of the read, the nearest, and the second nearest.
    `hiding` has masks of the references and OTUs that no read sees, and for each read a (rank,
    taxon) and a reference that it does not see. `forced` has OTUs that each read's list must hold.
    """
    bases, starts, read_sketches = reads
    word_starts, postings, sizes, k, sampling, budget = words
    sketches, bits, otu_starts, taxa = references
    hidden, hidden_otus, hidden_taxa, own = hiding
    otus = np.full((len(forced), SHORTLIST), -1, np.int64)
    members = np.full((len(forced), SHORTLIST, 3), -1, np.int32)
    otu_votes, likeness = np.zeros(otus.shape, np.float32), np.full(otus.shape, -np.inf, np.float32)
    votes, scratch = np.zeros(len(sizes), np.float32), np.empty(np.diff(starts).max() + 1, np.int32)
    steps, listed = np.zeros(len(sizes) + simd.WIDTH, np.int16), np.zeros(SHORTLIST, np.int16)
    seen, keys = np.zeros(4**k // 8, np.uint8), 4**k / 2 / sampling
    for row, size in enumerate(count_bits(read_sketches)):
        found = _distinct(_words(bases[starts[row] : starts[row + 1]], k, sampling, scratch), seen)
        total = _vote(found, word_starts, postings, budget, votes)
        _rank(votes, total, len(found), sizes, keys, hidden_otus, steps)
        rank, taxon = hidden_taxa[row]
        for otu in range(len(taxa) if taxon >= 0 else 0):
            steps[otu] *= taxa[otu, rank] != taxon
        count = _find_leaders(steps, forced[row], otus[row], listed)
        tied = max(_bar(listed, _MOST_TIED), _TIED * _bar(listed, 1))
        leading, given = min(_bar(listed, _LEADING), tied), (forced[row] >= 0).sum()
        least = 0.0
        for is_leading in (True, False):
            for place in range(count):
                if is_leading != (place < given or listed[place] >= leading):
                    continue
                otu, fullest, nearest, second = otus[row, place], -1.0, -1.0, -1.0
                left = len(bits) if is_leading else _FEW_REFERENCES * (listed[place] >= least)
                for member in range(otu_starts[otu], otu_starts[otu + 1]):
                    if not left:
                        break
                    if hidden[member] or member == own[row]:
                        continue
                    shared, left = _shared_bits(read_sketches, row, sketches, member), left - 1
                    of_read, of_smaller = _containment(shared, size, bits[member])
                    if of_read > fullest:
                        fullest, members[row, place, 0] = of_read, member
                    if of_smaller > nearest:
                        second, members[row, place, 2] = nearest, members[row, place, 1]
                        nearest, members[row, place, 1] = of_smaller, member
                    elif of_smaller > second:
                        second, members[row, place, 2] = of_smaller, member
                if members[row, place, 0] < 0:
                    otus[row, place] = -1
                    continue
                otu_votes[row, place] = listed[place] / _VOTE_STEPS
                likeness[row, place] = (fullest + nearest) / 2
                if fullest >= _NEARLY_SAME:
                    least = _NEAR_RIVAL * listed[place]
    return otus, members, otu_votes, likeness


@compiled
def _distinct(words: Array, seen: Array) -> Array:
    """`seen` has a bit for each word, which is clear before and after."""
    count = 0
    for word in words:
        words[count] = word
        count += 1 - (seen[word >> 3] >> (word & 7) & 1)
        seen[word >> 3] |= 1 << (word & 7)
    for word in words[:count]:
        seen[word >> 3] = 0
    return words[:count]


@compiled
def _vote(words: Array, word_starts: Array, postings: Array, budget: int, votes: Array) -> float:
    """Add each word's rarity to the OTUs that have it, and return the sum of those rarities.

    Only the rarest words vote, to a budget of postings. A word that no OTU has counts in the sum
    as if one had it, so that a share is the same whether the read's own OTU is absent or hidden.
    """
    lists, rarity = np.empty((len(words), 2), np.uint32), np.empty(len(words), np.float32)
    for index, word in enumerate(words):
        lists[index, 0], lists[index, 1] = word_starts[word], word_starts[word + 1]
    costs = np.zeros(_RARITY_STEPS * 24, np.int64)
    for index in range(len(words)):
        count = int(lists[index, 1]) - int(lists[index, 0])
        rarity[index] = np.log(np.float32(1 + len(votes) / max(count, 1)))
        costs[int(rarity[index] * _RARITY_STEPS)] += count
    least = len(costs)
    while least and budget > 0:
        least -= 1
        budget -= costs[least]
    total = 1e-9
    for index, weight in enumerate(rarity):
        if weight * _RARITY_STEPS >= least:
            for posting in range(lists[index, 0], lists[index, 1]):
                votes[postings[posting]] += weight
            total += float(weight)
    return total


@compiled
def _rank(
    votes: Array, total: float, words: int, sizes: Array, keys: float, hidden: Array, steps: Array
) -> None:
    """Empty `votes` into `steps`: each OTU's share of the total, or 0 if it has none or is hidden.

    Many words collect votes by chance, and a short reference cannot collect them all.
    """
    f32 = np.float32
    per_vote, per_word = f32(1 / total), f32(1 / keys)
    for otu in range(len(votes)):
        shortness = np.sqrt(max(f32(words) / (sizes[otu] + f32(1)), f32(1)))
        beyond_chance = votes[otu] * per_vote - min(sizes[otu] * per_word, f32(0.5))
        step = min(max(beyond_chance * shortness * f32(_VOTE_STEPS), f32(1)), f32(_MOST_STEPS - 1))
        steps[otu] = np.int32(step if (votes[otu] > 0) & ~hidden[otu] else f32(0))
        votes[otu] = 0


@compiled
def _bar(steps: Array, count: int) -> int:
    """The highest step that `count` of the values reach, or 1. It is found by bisection."""
    low, high = 1, _MOST_STEPS
    while high - low > 1:
        middle, reaching = (low + high) // 2, simd.full(0, np.int32)
        for start in range(0, len(steps) - simd.WIDTH + 1, simd.WIDTH):
            is_below = simd.load(steps, start, np.int16) < middle
            reaching = simd.where(is_below, reaching, reaching + 1)
        low, high = (middle, high) if simd.total(reaching) >= count else (low, middle)
    return low


@compiled
def _find_leaders(steps: Array, forced: Array, top: Array, listed: Array) -> int:
    """Fill `top` with the forced OTUs and those of most votes, and `listed` with their steps.

    Returns how many there are.
    """
    count, listed[:] = 0, 0
    for otu in forced:
        if otu >= 0 and steps[otu] >= 0:
            top[count], listed[count], steps[otu], count = otu, steps[otu], -1, count + 1
    # Of a large library, only a few blocks of OTUs can hold a leader.
    blocks = len(steps) // simd.WIDTH
    peaks = np.zeros(blocks + simd.WIDTH, np.int16)
    for block in range(blocks):
        peaks[block] = simd.highest(simd.load(steps, block * simd.WIDTH, np.int16))
    least, passed, size = _bar(peaks, len(top)), np.empty(len(steps), np.int32), 0
    for block in range(blocks):
        if peaks[block] >= least:
            for otu in range(block * simd.WIDTH, (block + 1) * simd.WIDTH):
                passed[unsigned(size)] = otu
                size += steps[unsigned(otu)] >= least
    values = np.zeros(size + simd.WIDTH, np.int16)
    for index in range(size):
        values[index] = steps[passed[index]]
    bar = _bar(values, len(top) - count)
    for is_tied in (False, True):
        for index in range(size):
            if count < len(top) and (values[index] == bar if is_tied else values[index] > bar):
                top[count], listed[count], count = passed[index], values[index], count + 1
    return count


@compiled
def deal_all(order: Array, members: Array, genus: Array, lanes: int) -> tuple[Array, Array]:
    """Each read's references to align, or −1, and the place of each in its shortlist.

    They are taken in `order`: first a few OTUs of each genus, and then any that are left.
    """
    chosen = np.full((len(order), lanes), -1, np.int64)
    places = np.zeros((len(order), lanes), np.int64)
    for row in range(len(order)):
        is_dealt, count, otus = np.zeros(order.shape[1], np.bool_), 0, 0
        for is_capped in (True, False):
            for place in order[row]:
                if count == lanes or members[row, place, 0] < 0 or is_dealt[place]:
                    continue
                congeners, own = 0, genus[row, place]
                for lane in range(count):
                    congeners += genus[row, places[row, lane]] == own
                if is_capped and otus >= _FREE_OTUS and own >= 0 and congeners >= _PER_GENUS:
                    continue
                first, most = count, _REFERENCES[otus] if otus < len(_REFERENCES) else 1
                for member in members[row, place]:
                    if (
                        member >= 0
                        and count - first < most
                        and member not in chosen[row, first:count]
                    ):
                        chosen[row, count], places[row, count], count = member, place, count + 1
                is_dealt[place], otus = True, otus + 1
    return chosen, places


@compiled
def best_of_otus(otu: Array, distance: Array) -> tuple[Array, Array]:
    """Each read's nearest lane of each OTU, the nearest first, or −1; and that OTU's next lane.

    An OTU's lanes lie side by side. Where it has only one, that is also its next.
    """
    best, second = np.full(otu.shape, -1, np.int64), np.zeros(otu.shape, np.int64)
    for row in range(len(otu)):
        count, lane = 0, 0
        while lane < otu.shape[1]:
            own = other = lane
            lane += 1
            while lane < otu.shape[1] and otu[row, lane] == otu[row, own]:
                if distance[row, lane] < distance[row, own]:
                    own, other = lane, own
                elif other == own or distance[row, lane] < distance[row, other]:
                    other = lane
                lane += 1
            if distance[row, own] == np.inf:
                continue
            place, count = count, count + 1
            while place and distance[row, best[row, place - 1]] > distance[row, own]:
                best[row, place], second[row, place] = best[row, place - 1], second[row, place - 1]
                place -= 1
            best[row, place] = own
            second[row, place] = other if distance[row, other] < np.inf else own
    return best, second
