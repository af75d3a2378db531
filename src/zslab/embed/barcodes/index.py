"""An index of reference reads, which finds a read's neighbours and aligns it to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Self

import numpy as np

from zslab.data.library import GENUS
from zslab.embed.barcodes import pairwise, words
from zslab.embed.barcodes.bases import Reads
from zslab.runtime.arrays import Array, Floats, Indices, Mask, chunks
from zslab.runtime.parallel import thread_map

_MANY_OTUS = 50_000  # past which words are longer, and only some are indexed
_POSTINGS = 12_000, 30_000  # that are read for one query, 3 an OTU; a huge library gets more
_CHUNK_READS = 1024
_MOST_EQUAL = 12  # OTUs with a reference that equals the read, which are always aligned
_LEAST_BITS = 24
_PRIOR_DIFFERENCES = 0.25  # in one site more, which is how shares are shrunk
# The aligner's counts that neighbours hold as shares of the overlap.
RATES = (
    *("substitutions", "gaps", "private", "transversions", "slips"),
    *("rare_matches", "rare_differences"),
)

# Some rows of the reads, and the OTUs that are shortlisted for each → what to add to their merit.
Rerank = Callable[[slice, Indices], Floats]


@dataclass(frozen=True)
class Hiding:
    """What queries do not see of a library, so that it can be asked about its own records."""

    references: Mask  # (references,) hidden from all
    taxa: Indices  # (queries, 2) a rank and a taxon of it, or −1
    own: Indices  # (queries,) a reference, or −1

    @classmethod
    def nothing(cls, references: int, queries: int) -> Self:
        return cls(np.zeros(references, bool), np.full((queries, 2), -1), np.full(queries, -1))

    def of(self, rows: slice | Indices) -> Hiding:
        return Hiding(self.references, self.taxa[rows], self.own[rows])


@dataclass(frozen=True)
class Neighbours:
    """Each query's nearest reference in each of its nearest OTUs, the nearest first.

    Distances are shares of the compared sites, shrunk so that a longer exact match is nearer.
    Vectors have no alignment, so theirs are all (1 − cosine) / 2, and their counts are 0.
    """

    # (queries, lanes)
    otu: Indices  # −1 where they run out
    reference: Indices
    distance: Floats  # substitutions, gaps, and half of the clipped bases
    core_distance: Floats  # the same without the ends where primers lie
    inner_distance: Floats  # the same without the ends where Sanger reads are poor
    substitutions: Floats
    gaps: Floats
    # The next five leave out the ends where primers lie, but for `slips`.
    private: Floats  # substitutions by a base that no neighbour has, which may be errors
    transversions: Floats
    slips: Floats  # gaps that only change the length of a run of one base
    rare_matches: Floats  # in bits a site: a match says the more, the fewer neighbours have it
    rare_differences: Floats  # likewise
    second_distance: Floats  # to another reference of the OTU, if one was aligned; else `distance`
    similarity: Floats  # the score, as a share of what a perfect overlap would score
    vote: Floats  # the share of the query's words that the OTU has, weighted by rarity
    identity: Floats  # matches, as a share of `overlap`
    overlap: Indices  # the aligned sites, a gap counting as one
    is_exact: Mask  # they agree wherever they overlap
    is_equal: Mask  # they are the same read
    # (queries,)
    length: Indices  # in known bases
    span: Indices  # of the query, that references align to
    is_homologous: Mask  # the best alignment is better than chance
    parents: Indices  # (queries, 2) the OTUs of a likely chimera, or −1

    @property
    def unshrunk_distance(self) -> Floats:
        """`distance` as a plain share, which is 0 for an exact match of any length."""
        differences = self.distance * (self.overlap + 1) - _PRIOR_DIFFERENCES
        return differences / np.maximum(self.overlap, 1)

    def take(self, rows: Indices | Mask) -> Neighbours:
        return Neighbours(*(getattr(self, field.name)[rows] for field in fields(self)))

    @staticmethod
    def join(parts: Sequence[Neighbours]) -> Neighbours:
        names = (field.name for field in fields(Neighbours))
        return Neighbours(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))


@dataclass(frozen=True)
class ReadIndex:
    """References in the order of their OTUs, and for each word the OTUs that have it.

    A query's rarest words vote for OTUs. The leaders' references are ranked by their sketches,
    and the best 32 are aligned.
    """

    references: Reads
    otu_starts: Indices  # (otus + 1,) where each OTU's references start
    taxa: Indices  # (otus, ranks)
    sketches: Indices
    hashes: Indices  # of the references, sorted
    by_hash: Indices  # the reference of each
    k: int
    sampling: int
    word_starts: Indices
    postings: Indices
    sizes: Floats  # (otus,) the number of indexed words

    @classmethod
    def of(cls, references: Reads, otu: Indices, taxa: Indices) -> Self:
        """`otu` gives each reference's row of `taxa`, and is sorted."""
        k, sampling = (12, 2) if len(taxa) > _MANY_OTUS else (9, 1)
        otu_starts = np.searchsorted(otu, np.arange(len(taxa) + 1))
        sketches, hashes = words.sketch_all(references.bases, references.starts)
        order = np.argsort(hashes, kind="stable")
        inverted = words.invert(references.bases, references.starts, otu_starts, k, sampling)
        taxa = np.ascontiguousarray(taxa, np.int32)
        return cls(
            references, otu_starts, taxa, sketches, hashes[order], order, k, sampling, *inverted
        )

    @cached_property
    def otu(self) -> Indices:
        """The OTU of each reference."""
        return np.repeat(np.arange(len(self.taxa)), np.diff(self.otu_starts))

    @cached_property
    def _bits(self) -> Indices:
        return words.count_bits(self.sketches)

    def search(
        self, reads: Reads, hiding: Hiding | None = None, rerank: Rerank | None = None
    ) -> Neighbours:
        """The result for one read depends on no other."""
        hiding = hiding or Hiding.nothing(len(self.references), len(reads))
        is_hidden = hiding.references[: len(self.taxa)]
        if hiding.references.any():
            is_hidden = np.logical_and.reduceat(hiding.references, self.otu_starts[:-1])
        _ = self.otu, self._bits  # These are computed once, before the threads start.

        def search(rows: slice) -> Neighbours:
            return self._search(
                reads.part(rows), hiding.of(rows), is_hidden, rerank and partial(rerank, rows)
            )

        return Neighbours.join(thread_map(search, chunks(len(reads), _CHUNK_READS), "searching"))

    def _search(
        self,
        reads: Reads,
        hiding: Hiding,
        is_hidden: Mask,
        rerank: Callable[[Indices], Floats] | None,
    ) -> Neighbours:
        sketches, hashes = words.sketch_all(reads.bases, reads.starts)
        equal = self._equal(hashes, hiding)
        forced = np.column_stack([equal, hiding.own])
        forced = np.where(forced >= 0, self.otu[forced], -1)
        budget = max(int(np.clip(3 * len(self.taxa), *_POSTINGS)), len(self.taxa) // 3)
        otus, members, votes, likeness = words.shortlist_all(
            (reads.bases, reads.starts, sketches),
            (self.word_starts, self.postings, self.sizes, self.k, self.sampling, budget),
            (self.sketches, self._bits, self.otu_starts, self.taxa),
            (hiding.references, is_hidden, hiding.taxa, hiding.own),
            forced,
        )
        merit = likeness + (votes / 2 + rerank(otus) if rerank else votes)
        query, which = np.nonzero(forced >= 0)
        is_own = otus[query] == forced[query, which, None]
        merit[query, is_own.argmax(axis=1)] += 99 * is_own.any(axis=1)
        order = np.argsort(-merit, axis=1)
        chosen, places = words.deal_all(order, members, self.taxa[otus, GENUS], pairwise.LANES)
        votes = np.take_along_axis(votes, places, axis=1)
        otu = np.where(chosen >= 0, self.otu[chosen], -1)
        # Where an OTU has the read itself, that reference takes its lane.
        query, which = np.nonzero(equal >= 0)
        is_own = otu[query] == forced[query, which, None]
        query, which, lane = (x[is_own.any(axis=1)] for x in (query, which, is_own.argmax(axis=1)))
        chosen[query, lane] = equal[query, which]
        is_equal = np.zeros(chosen.shape, bool)
        is_equal[query, lane] = True
        own = self.references
        pairs, whole = pairwise.align_all(reads.bases, reads.starts, own.bases, own.starts, chosen)
        least_bits = np.log2(len(own.bases) * np.maximum(whole[:, pairwise.LENGTH], 1.0)) + 2
        return _neighbours(otu, chosen, votes, is_equal, pairs, whole, least_bits)

    def _equal(self, hashes: Indices, hiding: Hiding) -> Indices:
        """(reads, some): the visible references that equal each read, or −1."""
        places = np.searchsorted(self.hashes, hashes)[:, None] + np.arange(_MOST_EQUAL)
        is_found = places < len(self.hashes)
        places *= is_found
        found = self.by_hash[places]
        rank, taxon = hiding.taxa.T[..., None]
        is_found &= (self.hashes[places] == hashes[:, None]) & ~hiding.references[found]
        is_found &= (found != hiding.own[:, None]) & (
            (taxon < 0) | (self.taxa[self.otu[found], rank] != taxon)
        )
        return np.where(is_found, found, -1)


def cluster_reads(texts: Sequence[str], radius: float) -> Indices:
    """Number reads by the first leader within `radius` of them. The longest reads lead."""
    reads, labels = Reads.of(texts), np.empty(len(texts), int)
    left, label = np.argsort(-np.diff(reads.starts), kind="stable"), 0
    while len(left):
        lanes = np.pad(left, (0, -len(left) % pairwise.LANES), constant_values=-1).reshape(
            -1, pairwise.LANES
        )
        leader = Reads.of([texts[left[0]]] * len(lanes))
        pairs = pairwise.align_all(leader.bases, leader.starts, reads.bases, reads.starts, lanes)[0]
        matches, *differences = pairs.reshape(-1, pairs.shape[2])[
            : len(left), [pairwise.MATCHES, pairwise.SUBSTITUTIONS, pairwise.GAPS]
        ].T
        overlap = matches + sum(differences)
        near = (matches >= (1 - radius) * overlap) & (2 * overlap >= np.diff(reads.starts)[left])
        near[0] = True
        labels[left[near]], left, label = label, left[~near], label + 1
    return labels


def _neighbours(
    otu: Indices,
    chosen: Indices,
    votes: Floats,
    is_equal: Mask,
    pairs: Floats,
    whole: Indices,
    least_bits: Floats,
) -> Neighbours:
    """Turn the aligner's counts into distances, and keep each OTU's best lane."""
    count = dict(zip(pairwise.PAIR_FIELDS, np.moveaxis(pairs, 2, 0).copy(), strict=True))
    read = dict(zip(pairwise.READ_FIELDS, whole.T, strict=True))
    differences = count["substitutions"] + count["gaps"]
    overlap = count["matches"] + differences

    def share(part: Floats, sites: Floats) -> Floats:
        return (part + _PRIOR_DIFFERENCES) / (sites + 1)

    distance = share(differences + count["clipped"] / 2, overlap + count["clipped"])
    # A reference that overlaps little of the read may be near by chance.
    longest = np.maximum(overlap.max(axis=1, keepdims=True), 1)
    doubt = np.clip(1 - (overlap + count["clipped"]) / np.minimum(longest / 2, 100), 0, 1)
    distance = np.where(is_equal, share(0 * overlap, overlap), distance + doubt / 2)
    distance = np.where((otu >= 0) & ((overlap > 0) | is_equal), distance, np.inf)
    lanes, second_lanes = words.best_of_otus(otu, distance - is_equal)
    is_found, rows = lanes >= 0, np.arange(len(otu))[:, None] * otu.shape[1]
    flat = rows + np.maximum(lanes, 0)

    def column(values: Array, blank: object) -> Array:
        return np.where(is_found, values.take(flat), blank)  # type: ignore[call-overload]

    gains = np.minimum(read["left_gain"], read["right_gain"])
    is_chimera = (gains >= 5) & (gains >= 0.012 * read["span"]) & (3 * read["unexplained"] <= gains)
    parents = np.take_along_axis(otu, whole[:, [pairwise.LEFT, pairwise.RIGHT]], axis=1)
    is_exact = is_equal | ((differences + count["clipped"] == 0) & (doubt == 0))
    similarity = count["score"] / pairwise.MATCH / (overlap + count["unaligned"] + 1) * (1 - doubt)
    return Neighbours(
        otu=column(otu, -1),
        reference=column(chosen, 0),
        distance=column(distance, 1),
        **{
            f"{part}_distance": column(
                share(count[f"{part}_differences"], count[f"{part}_sites"]) + doubt / 2, 1
            )
            for part in ("core", "inner")
        },
        **{name: column(share(count[name], overlap), 1) for name in RATES},
        second_distance=np.where(is_found, distance.take(rows + second_lanes), 1),
        similarity=column(similarity, 0),
        vote=column(votes, 0),
        identity=column(count["matches"] / np.maximum(overlap, 1), 0),
        overlap=column(overlap.astype(np.int32), 0),
        is_exact=column(is_exact, False),
        is_equal=column(is_equal, False),
        length=read["length"],
        span=read["span"],
        is_homologous=(count["bits"].max(axis=1) >= np.maximum(least_bits, _LEAST_BITS))
        | is_equal.any(axis=1),
        parents=np.where((is_chimera & (parents[:, 0] != parents[:, 1]))[:, None], parents, -1),
    )
