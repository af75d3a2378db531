"""Barcodes as their aligned sites, one-hot."""

from dataclasses import dataclass

import numpy as np

from zslab.data.dataset import Dataset
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.bases import MISSING
from zslab.embed.barcodes.window import find_window
from zslab.embed.base import ViewEmbedder
from zslab.runtime.arrays import Array, Floats, Indices
from zslab.runtime.context import Context

# The corners of a tetrahedron lie as far apart as four one-hot vectors, in three dimensions.
CORNERS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], np.float32) / 2

_MEAN_SAMPLE = 2000


@dataclass(frozen=True)
class SiteEncoder:
    window: Window
    points: Floats  # (sites, 6, 3): where each code lies at each site

    def __call__(self, reads: Array) -> Floats:
        return self.of_sites(self.window.align(reads).sites)

    def of_sites(self, sites: Indices) -> Floats:
        codes = sites + 6 * np.arange(len(self.window), dtype=np.int32)
        return self.points.reshape(-1, 3).take(codes, axis=0).reshape(len(sites), -1)


def site_encoder(window: Window, sites: Indices) -> SiteEncoder:
    """A missing site takes the mean of `sites` there, and a deleted one the tetrahedron's centre."""
    counts = np.stack([(sites == base).sum(axis=0) for base in range(4)], axis=1)
    points = np.zeros((len(window), 6, 3), np.float32)
    points[:, :MISSING] = CORNERS
    points[:, MISSING] = counts @ CORNERS / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return SiteEncoder(window, points)


class Sites(ViewEmbedder):
    quick = True

    view: str = "barcodes"

    def encoder(self, train: Dataset, context: Context) -> SiteEncoder:
        reads = train.views[self.view]
        window = find_window(reads)
        return site_encoder(window, window.align(reads[:: -(-len(reads) // _MEAN_SAMPLE)]).sites)
