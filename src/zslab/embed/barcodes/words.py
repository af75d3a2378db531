"""The compiled loops of the index: reads as sets of words, and the vote that finds neighbours.

A word is a k-mer or its reverse complement, whichever is less, so that strands do not matter. A
sketch is a read's 8-base words hashed into 2,048 bits, so that two are compared in a few steps.
"""

import numpy as np

from zslab.runtime.arrays import Array
from zslab.runtime.compiled import compiled

SKETCH_WORDS = 32  # of 64 bits
SHORTLIST = 128  # OTUs whose references are compared by their sketches

_SKETCH_K = 8
_SKETCH_BITS = 64 * SKETCH_WORDS
_UNKNOWN = 4
_RARITY_STEPS, _VOTE_STEPS = 16, 512  # the fineness of two histograms
_FREE_LANES = 10  # the nearest OTUs, which are aligned whatever their genus
_PER_GENUS = 2  # after those, so that the lanes hold many genera
_SECOND_REFERENCES = 2  # the nearest OTUs, of which a second reference is aligned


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
        run = run + 1 if base < _UNKNOWN else 0
        out[np.uint64(count)] = word = min(forward, backward)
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
            other = 3 - other if other < _UNKNOWN else other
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


@compiled
def _shared_bits(first: Array, second: Array) -> int:
    total = np.uint64(0)
    for word in range(SKETCH_WORDS):  # The compiler knows this as a population count.
        x = first[word] & second[word]
        x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
        x = (x & np.uint64(0x3333333333333333)) + (
            (x >> np.uint64(2)) & np.uint64(0x3333333333333333)
        )
        x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        total += (x * np.uint64(0x0101010101010101)) >> np.uint64(56)
    return int(np.int64(total))


@compiled
def count_bits(sketches: Array) -> Array:
    return np.array([_shared_bits(sketch, sketch) for sketch in sketches], np.int32)


@compiled
def _containment(first: Array, size: int, second: Array, other: int) -> tuple[float, float]:
    """The share of the first sketch that the second has, and that share of the smaller one.

    Both are less what chance would give. `size` and `other` are the sketches' numbers of bits.
    """
    excess = _shared_bits(first, second) - size * other / _SKETCH_BITS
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
            if (
                _containment(sketches[row], bits[row], sketches[leader], bits[leader])[0]
                >= least_shared
            ):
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
    """For each read: the leading OTUs, or −1; two references of each; its vote; and its likeness.

    `hiding` has masks of the references and OTUs that no read sees, and for each read a (rank,
    taxon) and a reference that it does not see. `forced` has OTUs that each read's list must hold.
    """
    bases, starts, read_sketches = reads
    word_starts, postings, sizes, k, sampling, budget = words
    sketches, bits, otu_starts, taxa = references
    hidden, hidden_otus, hidden_taxa, own = hiding
    otus = np.full((len(forced), SHORTLIST), -1, np.int64)
    members = np.full((len(forced), SHORTLIST, 2), -1, np.int64)
    otu_votes, likeness = np.zeros(otus.shape, np.float32), np.full(otus.shape, -np.inf, np.float32)
    votes, scratch = np.zeros(len(sizes), np.float32), np.empty(np.diff(starts).max() + 1, np.int32)
    seen = np.zeros(4**k // 8, np.uint8)
    for row, size in enumerate(count_bits(read_sketches)):
        found = _words(bases[starts[row] : starts[row + 1]], k, sampling, scratch)
        _vote(
            _distinct(found, seen), word_starts, postings, sizes, budget, 4**k / 2 / sampling, votes
        )
        _find_leaders(votes, hidden_otus, taxa, hidden_taxa[row], forced[row], otus[row])
        for place, otu in enumerate(otus[row]):
            fullest = nearest = -1.0
            for member in range(otu_starts[otu], otu_starts[otu + 1] if otu >= 0 else 0):
                if not hidden[member] and member != own[row]:
                    of_read, of_smaller = _containment(
                        read_sketches[row], size, sketches[member], bits[member]
                    )
                    if of_read > fullest:
                        fullest, members[row, place, 0] = of_read, member
                    if of_smaller > nearest:
                        nearest, members[row, place, 1] = of_smaller, member
            if members[row, place, 0] >= 0:
                otu_votes[row, place], likeness[row, place] = votes[otu], (fullest + nearest) / 2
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
def _vote(
    words: Array,
    word_starts: Array,
    postings: Array,
    sizes: Array,
    budget: int,
    keys: float,
    votes: Array,
) -> None:
    """Each OTU's share of the read's words, weighted by rarity. The rarest vote, to a budget."""
    counts = word_starts[words + 1] - word_starts[words]
    rarity = np.log(
        np.float32(1) + np.float32(len(votes)) / np.maximum(counts, 1).astype(np.float32)
    )
    costs = np.zeros(_RARITY_STEPS * 24, np.int64)
    for index in range(len(words)):
        costs[int(rarity[index] * _RARITY_STEPS)] += counts[index]
    least = len(costs)
    while least and budget > 0:
        least -= 1
        budget -= costs[least]
    votes[:], total = 0, np.float32(1e-9)
    for index, weight in enumerate(rarity):
        if counts[index] and int(weight * _RARITY_STEPS) >= least:
            start = word_starts[words[index]]
            for otu in postings[start : start + counts[index]]:
                votes[otu] += weight
            total += weight
    # Many words collect votes by chance, and a short reference cannot collect them all.
    per_vote, per_word, own = np.float32(1 / total), np.float32(1 / keys), np.float32(len(words))
    for otu in range(len(votes)):
        shortness = np.sqrt(max(own / (sizes[otu] + np.float32(1)), np.float32(1)))
        beyond_chance = votes[otu] * per_vote - min(sizes[otu] * per_word, np.float32(0.5))
        votes[otu] = beyond_chance * shortness if votes[otu] > 0 else np.float32(-1)


@compiled
def _find_leaders(
    votes: Array, hidden: Array, taxa: Array, hidden_taxon: Array, forced: Array, top: Array
) -> None:
    """Fill `top` with the forced OTUs, and the visible ones of the most votes."""
    rank, taxon = hidden_taxon
    # A histogram of the best votes so far gives a bar that few of the later ones pass.
    counts, passed, size, bar, above = (
        np.zeros(_VOTE_STEPS, np.int64),
        np.empty(len(votes), np.int64),
        0,
        0,
        0,
    )
    least = np.float32(-1)
    for otu in range(len(votes)):
        if votes[otu] > least and not hidden[otu] and (taxon < 0 or taxa[otu, rank] != taxon):
            counts[min(max(int(votes[otu] * _VOTE_STEPS), bar), _VOTE_STEPS - 1)] += 1
            passed[size], size, above = otu, size + 1, above + 1
            while above - counts[bar] >= len(top):
                above, bar = above - counts[bar], bar + 1
                least = np.float32(bar / _VOTE_STEPS)
    leaders = passed[:size][votes[passed[:size]] >= least]
    count = 0
    for otu in forced:
        if otu >= 0 and otu not in top[:count]:
            top[count], count = otu, count + 1
    given = top[:count]
    for otu in leaders[np.argsort(-votes[leaders], kind="mergesort")]:
        if count < len(top) and otu not in given:
            top[count], count = otu, count + 1


@compiled
def deal_all(order: Array, members: Array, genus: Array, lanes: int) -> tuple[Array, Array]:
    """Each read's references to align, or −1, and the place of each in its shortlist.

    They are taken in `order`: first a few OTUs of each genus, and then any that are left.
    """
    chosen, places = (
        np.full((len(order), lanes), -1, np.int64),
        np.zeros((len(order), lanes), np.int64),
    )
    for row in range(len(order)):
        is_dealt, count = np.zeros(order.shape[1], np.bool_), 0
        for is_capped in (True, False):
            for place in order[row]:
                if count == lanes or members[row, place, 0] < 0 or is_dealt[place]:
                    continue
                congeners = 0
                for lane in range(count):
                    congeners += genus[row, places[row, lane]] == genus[row, place]
                if (
                    is_capped
                    and count >= _FREE_LANES
                    and genus[row, place] >= 0
                    and congeners >= _PER_GENUS
                ):
                    continue
                is_dealt[place], (fullest, nearest) = True, members[row, place]
                for member in members[
                    row, place, : 1 + (count < 2 * _SECOND_REFERENCES and nearest != fullest)
                ]:
                    chosen[row, count], places[row, count], count = member, place, count + 1
    return chosen, places
