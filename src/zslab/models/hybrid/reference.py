"""A library made ready for queries: of reads, or of vectors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from zslab.data.dataset import Classes, Dataset
from zslab.data.library import GENUS, SPECIES
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.base import BarcodeEmbedder, Spelling
from zslab.embed.barcodes.bases import MISSING, Reads, as_reads
from zslab.embed.barcodes.index import Hiding, Neighbours, ReadIndex
from zslab.embed.base import ViewEmbedder
from zslab.models.bayesian.prior import LibraryPrior
from zslab.models.hybrid.densities import Densities
from zslab.models.hybrid.evidence import (
    GENUS_CANDIDATES,
    SPECIES_CANDIDATES,
    Candidates,
    Evidence,
    at,
)
from zslab.models.hybrid.otus import Records
from zslab.models.hybrid.substitution import Substitution, consensus_of
from zslab.models.hybrid.vector_index import VectorIndex
from zslab.runtime.arrays import Array, Floats, Indices, chunks, distinct, rows_by_label, unit_rows
from zslab.runtime.context import Context
from zslab.runtime.parallel import cores, thread_map

_BLOCKS = 256, 2048  # queries that a thread takes at once
_RERANKING = 4  # the weight of the substitution model in choosing the references to align
# BZSL is not asked about a read that is this near one OTU, and this far from all others.
_PLAIN_MATCH, _NO_RIVAL = 0.01, 0.04
_MOST_READS = 10  # of an OTU, for BZSL: more add time and no accuracy
_MOST_BZSL_OTUS = 30_000  # Past this, BZSL's statistics would outweigh the rest of the model.


@dataclass(frozen=True)
class Reference(ABC):
    """References are a library's distinct records, in the order of their OTUs."""

    has_reads: ClassVar[bool]

    taxa: Indices  # (otus, ranks), as in a `Library`
    otu: Indices  # per reference
    copies: Indices  # per reference: the specimens that have it, which is 0 if it is held out
    densities: Densities | None

    def evidence(self, items: Array, hiding: Hiding | None = None) -> Evidence:
        """What the library says of each query, whatever the other queries are."""
        first, inverse = distinct(items) if hiding is None else (np.arange(len(items)),) * 2
        hiding = hiding or Hiding.nothing(len(self.otu), len(items))
        self.prepare()
        size = int(np.clip(-(-len(first) // cores()), *_BLOCKS))
        blocks = [first[rows] for rows in chunks(len(first), size)]
        return Evidence.join(
            thread_map(lambda rows: self._block(items[rows], hiding.of(rows)), blocks)
        ).take(inverse)

    def prepare(self) -> None:
        """Compute what threads would otherwise each compute."""
        _ = self._sizes, self.densities and self.densities.shortlist

    @abstractmethod
    def _block(self, items: Array, hiding: Hiding) -> Evidence: ...

    @cached_property
    def _sizes(self) -> tuple[Indices, Indices]:
        """Each OTU's number of specimens, and of OTUs in its genus."""
        specimens = np.bincount(self.otu, self.copies).astype(np.int32)
        genus = self.taxa[:, GENUS]
        return specimens, np.where(
            genus >= 0, np.bincount(genus + 1, specimens > 0)[genus + 1], 1
        ).astype(np.int32)

    def _gathered(
        self, neighbours: Neighbours, coverage: Floats, rows: Indices, vectors: Floats | None
    ) -> tuple[Evidence, Candidates]:
        """The neighbours with the library's counts, and their genera.

        The queries of `rows`, which have `vectors`, get BZSL's densities too.
        """
        otu = neighbours.otu
        lanes = Candidates.of(otu, self.taxa[:, SPECIES], SPECIES_CANDIDATES).lane
        genera = Candidates.of(otu, self.taxa[:, GENUS], GENUS_CANDIDATES)
        of_species = np.zeros(lanes.shape, np.float32)
        of_genera = np.zeros((*genera.taxon.shape, 4), np.float32)
        if self.densities and vectors is not None:
            species = np.where(lanes >= 0, at(otu, lanes), -1)
            odds = self.densities.log_odds(vectors, species[rows], genera.taxon[rows])
            of_species[rows], of_genera[rows, :, 0] = odds
        counts = (self.copies[neighbours.reference], *(sizes[otu] for sizes in self._sizes))
        copies, specimens, genus_size = (np.maximum(count, 1) for count in counts)
        unaligned = np.empty((len(otu), 0), np.uint8), np.zeros(len(otu), bool)
        scores = (lanes, of_species, of_genera, coverage)
        return Evidence(neighbours, copies, specimens, genus_size, *scores, *unaligned), genera


@dataclass(frozen=True)
class ReadReference(Reference):
    has_reads = True

    index: ReadIndex
    window: Window | None
    substitution: Substitution | None

    def _block(self, items: Array, hiding: Hiding) -> Evidence:
        reads, substitution = Reads.of(items), self.substitution
        if self.window is None or substitution is None:
            neighbours = self.index.search(reads, hiding)
            return self._gathered(neighbours, np.zeros(len(items)), np.arange(0), None)[0]
        aligned = self.window.align_encoded(reads)
        sites = aligned.sites
        neighbours = self.index.search(
            reads, hiding, lambda rows, otus: _RERANKING * substitution.of_otus(sites[rows], otus)
        )
        coverage = np.count_nonzero(sites < MISSING, axis=1) / sites.shape[1]
        first, second = neighbours.distance[:, :2].T
        rows = np.flatnonzero((coverage > 0) & ((first > _PLAIN_MATCH) | (second < _NO_RIVAL)))
        vectors = self.densities.embedding(sites[rows]) if self.densities and len(rows) else None
        evidence, genera = self._gathered(neighbours, coverage, rows, vectors)
        nearest = at(neighbours.otu, genera.lane)
        evidence.genus_scores[..., 1:] = substitution.scores(sites, genera.taxon, nearest)
        return replace(evidence, sites=sites, frameshift=aligned.frameshift)


@dataclass(frozen=True)
class VectorReference(Reference):
    has_reads = False

    index: VectorIndex

    def _block(self, items: Array, hiding: Hiding) -> Evidence:
        assert self.densities
        vectors = self.densities.embedding(items)
        neighbours = self.index.search(vectors, hiding)
        return self._gathered(neighbours, np.ones(len(items)), np.arange(len(items)), vectors)[0]


@dataclass(frozen=True)
class Builder(ABC):
    """Builds a library's reference, whole or with some specimens held out."""

    records: Records
    embedder: ViewEmbedder
    prior: LibraryPrior
    context: Context

    @abstractmethod
    def build(self, copies: Indices) -> Reference:
        """`copies` is the number of specimens of each reference that are kept."""

    def _densities(self, items: Array, rows: Indices) -> Densities:
        """BZSL, fitted on these references."""
        otu = self.records.otu[rows]
        otus, labels = np.unique(otu, return_inverse=True)
        train = Dataset(rows, labels, Classes(otus), {self.embedder.view: items})
        embedding, kept, vectors = self.embedder.fit(train, self.context)
        return Densities.of(embedding, vectors, otu[kept], self.records.taxa[:, GENUS], self.prior)


@dataclass(frozen=True)
class VectorBuilder(Builder):
    def build(self, copies: Indices) -> VectorReference:
        records, rows = self.records, np.flatnonzero(copies)
        densities = self._densities(records.items[rows], rows)
        vectors = unit_rows(densities.embedding(records.items)).astype(np.float32)
        index = VectorIndex(vectors, records.otu, records.taxa)
        return VectorReference(records.taxa, records.otu, copies, densities, index)


@dataclass(frozen=True)
class ReadBuilder(Builder):
    window: Window | None

    def build(self, copies: Indices) -> ReadReference:
        records, genus = self.records, self.records.taxa[:, GENUS]
        reference = ReadReference(records.taxa, records.otu, copies, None, self.index, None, None)
        is_kept = np.bincount(records.otu, copies) > 0
        if self.window is None or not (is_kept & (genus >= 0)).any():
            return reference
        whole = self._substitution
        substitution = Substitution.of(whole.consensus, genus, is_kept, whole.crowding)
        densities = self._of_commonest(copies) if len(genus) <= _MOST_BZSL_OTUS else None
        return replace(
            reference, window=self.window, densities=densities, substitution=substitution
        )

    @cached_property
    def index(self) -> ReadIndex:
        return ReadIndex.of(Reads.of(self.records.items), self.records.otu, self.records.taxa)

    @cached_property
    def sites(self) -> Indices:
        assert self.window
        return self.window.align(self.records.items).sites

    @cached_property
    def _substitution(self) -> Substitution:
        genus = self.records.taxa[:, GENUS]
        consensus = consensus_of(self.sites, self.index.otu_starts)
        return Substitution.of(consensus, genus, np.ones(len(genus), bool))

    def _of_commonest(self, copies: Indices) -> Densities:
        kept = np.flatnonzero(copies)
        by_otu = (kept[own] for own in rows_by_label(self.records.otu[kept], 0))
        rows = np.concatenate(
            [own[np.argsort(-copies[own], kind="stable")[:_MOST_READS]] for own in by_otu]
        )
        if isinstance(self.embedder, BarcodeEmbedder):
            return self._densities(self.sites[rows], rows)
        densities = self._densities(as_reads(self.sites[rows]), rows)
        spelling = Spelling(densities.embedding.encoder)
        return replace(densities, embedding=replace(densities.embedding, encoder=spelling))
