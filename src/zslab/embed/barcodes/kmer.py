"""Barcodes as their k-mer spectra."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from zslab.data.dataset import Dataset
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.bases import DELETED, encode, kmers, reverse_complement, stack
from zslab.embed.barcodes.window import common_window
from zslab.embed.base import Encoder, ViewEmbedder
from zslab.runtime.arrays import Array, Floats, Indices, chunks, unit_rows
from zslab.runtime.context import Context

_CHUNK_READS = 256


@dataclass(frozen=True)
class KmerEncoder(Encoder):
    k: int
    window: Window | None = None

    def __call__(self, reads: Array) -> Floats:
        counts = np.zeros((len(reads), 4**self.k), np.float32)
        whole = np.arange(len(reads))
        if self.window:
            aligned = self.window.align(reads)
            sites = aligned.sites
            counts += self._count(
                np.take_along_axis(sites, np.argsort(sites == DELETED, kind="stable"), axis=1)
            )
            whole = whole[~aligned.is_placed]
        for rows in (whole[part] for part in chunks(len(whole), _CHUNK_READS)):
            codes = [encode(read) for read in reads[rows]]
            for strand in (codes, [*map(reverse_complement, codes)]):
                counts[rows] += self._count(stack(strand, self.k))
        return unit_rows(counts)

    def _count(self, codes: Indices) -> Indices:
        values, known = kmers(codes, self.k)
        bins = values + 4**self.k * np.arange(len(codes))[:, None]
        return np.bincount(bins[known], minlength=4**self.k * len(codes)).reshape(len(codes), -1)


class Kmer(ViewEmbedder):
    """Barcodes as their k-mer counts, scaled to unit length. It needs no alignment.

    A read that lies on the library's window is counted there, so overhangs do not matter. Any
    other is counted whole, on both strands.

    Parameters
    ----------
    k : int
        The length of a k-mer. The other settings are those of `zslab.embed.base.ViewEmbedder`.
    """

    view: str = "barcodes"
    k: int = Field(5, ge=1, le=6)

    def encoder(self, train: Dataset, context: Context) -> KmerEncoder:
        return KmerEncoder(self.k, common_window(train.views[self.view]))
