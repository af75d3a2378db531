"""Barcodes as their k-mer spectra."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from zslab.embed.barcodes.base import BarcodeEmbedder
from zslab.embed.barcodes.bases import DELETED, kmers
from zslab.embed.base import Encoder
from zslab.runtime.arrays import Floats, Indices, unit_rows
from zslab.runtime.context import Context


@dataclass(frozen=True)
class KmerEncoder(Encoder):
    k: int

    def __call__(self, sites: Indices) -> Floats:
        closed = np.take_along_axis(sites, np.argsort(sites == DELETED, kind="stable"), axis=1)
        values, known = kmers(closed, self.k)
        width = 4**self.k
        bins = values + width * np.arange(len(sites))[:, None]
        counts = np.bincount(bins[known], minlength=width * len(sites)).astype(np.float32)
        return unit_rows(counts.reshape(len(sites), width))


class Kmer(BarcodeEmbedder):
    """Barcodes as their k-mer counts, scaled to unit length.

    Only the library's window is counted, so a read's strand and overhangs do not matter.

    Parameters
    ----------
    k : int
        The length of a k-mer. The other settings are those of `zslab.embed.base.ViewEmbedder`.
    """

    k: int = Field(5, ge=1, le=6)

    def learn(self, sites: Indices, labels: Indices, context: Context) -> KmerEncoder:
        return KmerEncoder(self.k)
