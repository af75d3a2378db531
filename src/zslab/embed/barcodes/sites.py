"""Barcodes as their aligned sites, one-hot."""

from dataclasses import dataclass

import numpy as np

from zslab.embed.barcodes.base import BarcodeEmbedder
from zslab.embed.barcodes.bases import MISSING, site_counts
from zslab.embed.base import Encoder
from zslab.runtime.arrays import Floats, Indices
from zslab.runtime.context import Context

# The corners of a tetrahedron lie as far apart as four one-hot vectors, in three dimensions.
CORNERS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], np.float32) / 2


@dataclass(frozen=True)
class SiteEncoder(Encoder):
    points: Floats  # (sites, 6, 3): where each code lies at each site

    def __call__(self, sites: Indices) -> Floats:
        codes = sites + 6 * np.arange(len(self.points), dtype=np.int32)
        return self.points.reshape(-1, 3).take(codes, axis=0).reshape(len(sites), -1)


class Sites(BarcodeEmbedder):
    """Barcodes as their aligned sites, each a corner of a tetrahedron in place of one-hot.

    A missing site takes the training mean, and a deleted one the tetrahedron's centre. The
    settings are those of `zslab.embed.base.ViewEmbedder`.
    """

    def learn(self, sites: Indices, labels: Indices, context: Context) -> SiteEncoder:
        counts = site_counts(sites)
        points = np.zeros((len(counts), 6, 3), np.float32)
        points[:, :MISSING] = CORNERS
        points[:, MISSING] = counts @ CORNERS / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return SiteEncoder(points)
