"""Neighbours among vectors, such as image features, in the form that `ReadIndex` gives them."""

from dataclasses import dataclass

import numpy as np

from zslab.embed.barcodes.index import RATES, Hiding, Neighbours
from zslab.embed.barcodes.pairwise import LANES
from zslab.runtime.arrays import Floats, Indices, chunks, unit_rows

_HELD_PAIRS = 1 << 22
_SAME = 1e-6


@dataclass(frozen=True)
class VectorIndex:
    """References of unit length, in the order of their OTUs. Distance is (1 − cosine) / 2."""

    vectors: Floats
    otu: Indices  # per reference
    taxa: Indices  # (otus, ranks)

    def search(self, vectors: Floats, hiding: Hiding | None = None) -> Neighbours:
        hiding = hiding or Hiding.nothing(len(self.otu), len(vectors))
        parts = chunks(len(vectors), max(_HELD_PAIRS // len(self.otu), 16))
        return Neighbours.join([self._search(vectors[rows], hiding.of(rows)) for rows in parts])

    def _search(self, vectors: Floats, hiding: Hiding) -> Neighbours:
        count, starts = len(vectors), np.searchsorted(self.otu, np.arange(len(self.taxa)))
        distances = (1 - unit_rows(vectors).astype(float) @ self.vectors.T) / 2
        rank, taxon = hiding.taxa.T
        is_hidden = (taxon[:, None] == self.taxa[:, rank].T) & (taxon >= 0)[:, None]
        distances[is_hidden[:, self.otu] | hiding.references] = 2
        of_otus = np.minimum.reduceat(distances, starts, axis=1)
        places = np.where(distances == of_otus[:, self.otu], np.arange(len(self.otu)), 0)
        padding = ((0, 0), (0, max(LANES - len(starts), 0)))
        nearest = np.pad(np.maximum.reduceat(places, starts, axis=1), padding)
        of_otus = np.pad(of_otus, padding, constant_values=2)
        otu = np.argsort(of_otus, axis=1, kind="stable")[:, :LANES]
        found = np.take_along_axis(of_otus, otu, axis=1)
        distance, is_equal = np.clip(found, 1e-4, 1), found < _SAME
        return Neighbours(
            otu=np.where(found < 2, otu, -1),
            reference=np.take_along_axis(nearest, otu, axis=1),
            **dict.fromkeys(("distance", "core_distance", "inner_distance"), distance),
            **dict.fromkeys(RATES, np.ones_like(distance)) | {"substitutions": distance},
            second_distance=distance,
            **dict.fromkeys(("similarity", "vote", "identity"), 1 - distance),
            overlap=np.zeros(otu.shape, np.int32),
            is_exact=is_equal,
            is_equal=is_equal,
            length=np.ones(count, np.int32),
            span=np.ones(count, np.int32),
            is_homologous=np.ones(count, bool),
            parents=np.full((count, 2), -1),
        )
