"""Barcodes as their k-mer spectra."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from zslab.embed.barcodes.base import BarcodeEmbedder
from zslab.embed.barcodes.bases import DELETED, kmers
from zslab.runtime.arrays import Floats, Indices, unit_rows
from zslab.runtime.context import Context


@dataclass(frozen=True)
class KmerEncoder:
    k: int

    def __call__(self, sites: Indices) -> Floats:
        closed = np.take_along_axis(sites, np.argsort(sites == DELETED, kind="stable"), axis=1)
        values, known = kmers(closed, self.k)
        width = 4**self.k
        bins = values + width * np.arange(len(sites))[:, None]
        counts = np.bincount(bins[known], minlength=width * len(sites)).astype(np.float32)
        return unit_rows(counts.reshape(len(sites), width))


class Kmer(BarcodeEmbedder):
    """Counts of unit length, within the library's window: strand and overhangs do not matter."""

    quick = True

    k: int = Field(5, ge=1, le=6)

    def learn(self, sites: Indices, labels: Indices, context: Context) -> KmerEncoder:
        return KmerEncoder(self.k)
