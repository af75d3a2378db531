"""Barcodes as their k-mer spectra."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from zslab.data.dataset import Dataset
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.bases import DELETED, kmers
from zslab.embed.barcodes.window import find_window
from zslab.embed.base import ViewEmbedder
from zslab.runtime.arrays import Array, Floats
from zslab.runtime.context import Context


@dataclass(frozen=True)
class KmerEncoder:
    """Counts within the library's window, so strand and overhangs do not matter. Unit length."""

    window: Window
    k: int

    def __call__(self, reads: Array) -> Floats:
        sites = self.window.align(reads).sites
        closed = np.take_along_axis(sites, np.argsort(sites == DELETED, kind="stable"), axis=1)
        values, known = kmers(closed, self.k)
        width = 4**self.k
        bins = values + width * np.arange(len(reads))[:, None]
        counts = np.bincount(bins[known], minlength=width * len(reads)).astype(np.float32)
        counts = counts.reshape(len(reads), width)
        return counts / np.maximum(np.linalg.norm(counts, axis=1, keepdims=True), 1)


class Kmer(ViewEmbedder):
    quick = True

    view: str = "barcodes"
    k: int = Field(5, ge=1, le=6)

    def encoder(self, train: Dataset, context: Context) -> KmerEncoder:
        return KmerEncoder(find_window(train.views[self.view]), self.k)
