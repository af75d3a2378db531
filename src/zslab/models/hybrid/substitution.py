"""How each site of a window changes between the species of one genus, as the library shows it.

A match at a site that never changes within a genus, in a base that is rare elsewhere, says far
more than a match at a saturated one. Every score is a sum over the sites that a query has.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from zslab.embed.barcodes.bases import MISSING
from zslab.runtime import simd
from zslab.runtime.arrays import Array, Floats, Indices, Mask, chunks
from zslab.runtime.compiled import compiled, inlined, summing, unsigned

_PRIOR_PAIRS = 5.0
_MOST_MEMBERS = 24  # of a genus that a query is scored against, beside its neighbours
_UNIT = 1024  # Log odds are summed as integers of this fineness, which the compiler vectorises.
_CROWD = 5  # OTUs of other genera, whose scores say how generic an OTU is
_CROWD_PAIRS = 50_000_000


@dataclass(frozen=True)
class Substitution:
    """The log odds of a query's bases in a congener, against the library at large."""

    consensus: Indices  # (otus, sites), padded to whole SIMD vectors
    members: Indices  # the OTUs that have a genus, genus by genus
    starts: Indices  # (genera + 1,) where each genus's members start
    change: Floats  # (sites, from, to) the probability of a congener's base
    background: Floats  # (sites, 4)
    crowding: Floats  # (otus,) how well those of other genera score against each

    @classmethod
    def of(
        cls, consensus: Indices, genus: Indices, is_kept: Mask, crowding: Floats | None = None
    ) -> Self:
        """`genus` and `is_kept` are per OTU. `crowding` is measured unless it is given."""
        members = np.flatnonzero(is_kept & (genus >= 0))
        members = members[np.argsort(genus[members], kind="stable")]
        starts = np.searchsorted(genus[members], np.arange(genus.max() + 2))
        pairs, background = _count_pairs(consensus, members, starts)
        background = (background + 0.5) / (background + 0.5).sum(axis=1, keepdims=True)
        pairs += _PRIOR_PAIRS * (np.eye(4) + background[:, None]) / 2
        change = (pairs / pairs.sum(axis=2, keepdims=True)).astype(np.float32)
        background = background.astype(np.float32)
        if crowding is None:
            crowding = _crowding(consensus, genus, np.log(change / background[:, None]))
        return cls(consensus, members, starts, change, background, crowding)

    def scores(self, sites: Indices, genera: Indices, neighbours: Indices) -> Floats:
        """(queries, genera, 3), a site: the best member's score, the mixture's, and the crowding.

        `genera` has each query's own, or −1. `neighbours` has an OTU of each, which always counts.
        """
        own = (self.consensus, self.members, self.starts, self.crowding)
        return _genus_scores(self._padded(sites), genera, neighbours, *self._odds, *own)

    def of_otus(self, sites: Indices, otus: Indices) -> Floats:
        """(queries, otus): each query's score against its own OTUs, for each site that it has."""
        return _otu_scores(self._padded(sites), otus, self._odds[1], self.consensus)

    def _padded(self, sites: Indices) -> Indices:
        padded = np.full((len(sites), self.consensus.shape[1]), MISSING, np.uint8)
        padded[:, : sites.shape[1]] = sites
        return padded

    @cached_property
    def _odds(self) -> tuple[Floats, Indices]:
        """By (a member's base, the query's base, site); and their logarithms, as integers."""
        odds = np.ascontiguousarray((self.change / self.background[:, None]).transpose(1, 2, 0))
        return odds, np.round(_UNIT * np.log(odds)).astype(np.int16)


@compiled
def consensus_of(sites: Array, starts: Array) -> Array:
    """The commonest base at each site within each run of rows, or MISSING where they have none."""
    width = sites.shape[1] + -sites.shape[1] % simd.WIDTH
    consensus = np.full((len(starts) - 1, width), MISSING, np.uint8)
    for otu in range(len(consensus)):
        most = np.zeros(sites.shape[1], np.int32)
        for base in range(4):
            count = np.zeros(sites.shape[1], np.int32)
            for row in range(starts[otu], starts[otu + 1]):
                for site in range(len(count)):
                    count[site] += sites[row, site] == base
            for site in range(len(count)):
                consensus[otu, site] = base if count[site] > most[site] else consensus[otu, site]
                most[site] = max(most[site], count[site])
    return consensus


@compiled
def _count_pairs(consensus: Array, members: Array, starts: Array) -> tuple[Array, Array]:
    """Each OTU counts once, paired with each of its congeners in turn; each genus counts once."""
    width = consensus.shape[1]
    pairs, background = np.zeros((width, 4, 4)), np.zeros((width, 4))
    for genus in range(len(starts) - 1):
        counts = np.zeros((width, 6), np.int32)
        for otu in members[starts[genus] : starts[genus + 1]]:
            for site in range(width):
                counts[site, consensus[otu, site]] += 1
        for site in range(width):
            own = counts[site]
            depth = own[0] + own[1] + own[2] + own[3]
            for base in range(4):
                if own[base]:
                    background[site, base] += own[base] / depth
                    for other in range(4):
                        pairs[site, base, other] += (
                            own[base] * (own[other] - (base == other)) / max(depth - 1, 1)
                        )
    return pairs, background


@inlined
def _for_query(sites: Array, row: int, table: Array, blank: Any, own: Array) -> None:
    """Fill `own`, by (a member's base, site), with the table's entries for this query's bases."""
    for base in range(4):
        for site in range(sites.shape[1]):
            own[base, site] = _by_base(sites[row, site], table[base], site, blank)


@inlined
def _by_base(base: int, table: Array, site: int, blank: Any) -> float:
    """table[base, site], chosen among all four so that loops of it vectorise."""
    a, c, g, t = table[0, site], table[1, site], table[2, site], table[3, site]
    found: float = (a if base == 0 else c) if base < 2 else (g if base == 2 else t)
    return found if base < MISSING else blank


@inlined
def _log_odds(consensus: Array, otu: int, own: Array) -> float:
    width, i16, total = own.shape[1], np.int16, simd.full(0, np.int32)
    for site in range(0, width, simd.WIDTH):
        bases, odds = simd.load(consensus, otu * width + site, i16), simd.full(0, i16)
        for base in range(4):
            odds = simd.where(bases == base, simd.load(own, base * width + site, i16), odds)
        total = total + simd.convert(odds, np.int32)
    return float(simd.total(total)) / _UNIT


@compiled
def _otu_scores(sites: Array, otus: Array, log_odds: Array, consensus: Array) -> Array:
    scores, own = np.zeros(otus.shape, np.float32), np.empty((4, sites.shape[1]), np.int16)
    for row in range(len(sites)):
        _for_query(sites, row, log_odds, np.int16(0), own)
        known = (sites[row] < MISSING).sum() + 1
        for place, otu in enumerate(otus[row]):
            if otu >= 0:
                scores[row, place] = _log_odds(consensus, otu, own) / known
    return scores


@summing
def _genus_scores(
    sites: Array, genera: Array, neighbours: Array, odds: Array, log_odds: Array,
    consensus: Array, members: Array, starts: Array, crowding: Array,
) -> Array:  # fmt: skip
    width, f32 = sites.shape[1], np.float32
    scores = np.zeros((*genera.shape, 3), f32)
    own, own_log = np.empty((4, width), f32), np.empty((4, width), np.int16)
    counts, mixture = np.empty((4, width), np.uint8), np.empty(width, f32)
    for row in range(len(sites)):
        _for_query(sites, row, odds, f32(1), own)
        _for_query(sites, row, log_odds, np.int16(0), own_log)
        coverage = (sites[row] < MISSING).sum() / width
        for slot, genus in enumerate(genera[row]):
            if genus < 0 or starts[genus] == starts[genus + 1]:
                continue
            size = starts[genus + 1] - starts[genus]
            best, crowd, count = _log_odds(consensus, neighbours[row, slot], own_log), 0.0, 0
            counts[:] = 0
            for place in range(0, size, -(-size // _MOST_MEMBERS)):
                otu = members[starts[genus] + place]
                best = max(best, _log_odds(consensus, otu, own_log))
                crowd, count = crowd + crowding[otu], count + 1
                for base in range(4):
                    for site in range(width):
                        counts[base, site] += consensus[otu, site] == np.uint8(base)
            scores[row, slot, 0] = best / width
            scores[row, slot, 1] = _log_mixture(counts, own, mixture) / width
            scores[row, slot, 2] = crowd / count * coverage / width
    return scores


@summing
def _log_mixture(counts: Array, odds: Array, mixture: Array) -> float:
    """Σ log(the members' mean odds), with one logarithm for many sites. `mixture` is scratch."""
    for site in range(len(mixture)):
        summed = depth = np.float32(1e-6)
        for base in range(4):
            summed += np.float32(counts[base, site]) * odds[base, site]
            depth += np.float32(counts[base, site])
        mixture[site] = summed / depth
    total = 0.0
    for first in range(0, len(mixture), simd.WIDTH):
        product = 1.0
        for site in range(simd.WIDTH):
            product *= mixture[unsigned(first + site)]
        total += np.log(product)
    return total


def _crowding(consensus: Indices, genus: Indices, log_odds: Floats) -> Floats:
    count = int(np.clip(_CROWD_PAIRS // len(genus), 200, 2000))
    sample = slice(None, None, -(-len(genus) // count))
    others = np.eye(6, 4, dtype=np.float32)[consensus[sample]].reshape(len(genus[sample]), -1)
    table = np.pad(log_odds, ((0, 0), (0, 2), (0, 0))).reshape(-1, 4)
    crowding = np.empty(len(genus), np.float32)
    for rows in chunks(len(genus), 1024):
        odds = table.take(consensus[rows] + 6 * np.arange(len(log_odds)), axis=0)
        scores = odds.reshape(len(odds), -1) @ others.T
        scores[genus[rows, None] == genus[sample]] = -np.inf
        best = np.sort(scores)[:, -_CROWD:]
        found = np.isfinite(best)
        crowding[rows] = best.sum(axis=1, where=found) / np.maximum(found.sum(axis=1), 1)
    return crowding
