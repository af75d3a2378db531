"""OTUs: a library's species, and in their place clusters of the records that name none."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zslab.data.library import SPECIES
from zslab.embed.barcodes import words
from zslab.embed.barcodes.bases import Reads
from zslab.runtime.arrays import Array, Indices, distinct, distinct_within, rows_by_label

_SHARED_WORDS = 0.78  # of 8 bases, which two reads about 3% apart have


@dataclass(frozen=True)
class Records:
    """A library's distinct records, which are called references, in the order of their OTUs."""

    items: Array  # reads, or vectors
    otu: Indices
    rows: Indices  # of the library: the first record of each reference
    reference: Indices  # of each of the library's records
    taxa: Indices  # (otus, ranks)

    @property
    def copies(self) -> Indices:
        """The number of specimens that have each reference."""
        return np.bincount(self.reference)

    @classmethod
    def of_reads(cls, reads: Array, taxa: Indices) -> Self:
        """Records of one lineage that name no species are clustered by their words."""
        lineage, cluster = distinct(taxa)[1], np.zeros(len(taxa), int)
        if len(unnamed := np.flatnonzero(taxa[:, SPECIES] < 0)):
            encoded = Reads.of(reads[unnamed])
            sketches = words.sketch_all(encoded.bases, encoded.starts)[0]
            for own in filter(len, rows_by_label(lineage[unnamed], 0)):
                cluster[unnamed[own]] = words.cluster_sketches(sketches[own], _SHARED_WORDS)
        return cls._of(reads, taxa, cluster)

    @classmethod
    def of_vectors(cls, vectors: Array, taxa: Indices) -> Self:
        return cls._of(vectors, taxa, np.zeros(len(taxa), int))

    @classmethod
    def _of(cls, items: Array, taxa: Indices, cluster: Indices) -> Self:
        keys, otu = np.unique(np.column_stack([taxa, cluster]), axis=0, return_inverse=True)
        first, inverse = distinct_within(items, otu)
        # A search compares only the first few of a far OTU, so the long and the common come first.
        lengths = np.log2([len(item) + 1 for item in items[first]])
        order = np.lexsort((-np.bincount(inverse), -np.round(4 * lengths), otu[first]))
        rows = first[order]
        return cls(
            items[rows], otu[rows], rows, np.argsort(order)[inverse], keys[:, :-1].astype(np.int32)
        )
