"""What the embedders of barcodes share: they work on aligned sites."""

from abc import abstractmethod
from dataclasses import dataclass

from zslab.data.dataset import Dataset
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.window import find_window
from zslab.embed.base import Encoder, ViewEmbedder
from zslab.runtime.arrays import Array, Floats, Indices
from zslab.runtime.context import Context


@dataclass(frozen=True)
class Aligning:
    window: Window
    of_sites: Encoder

    def __call__(self, reads: Array) -> Floats:
        return self.of_sites(self.window.align(reads).sites)


class BarcodeEmbedder(ViewEmbedder):
    """Takes reads, or sites that are aligned already."""

    view: str = "barcodes"

    def encoder(self, train: Dataset, context: Context) -> Encoder:
        items = train.views[self.view]
        if items.ndim == 2:
            return self.learn(items, train.labels, context)
        window = find_window(items)
        return Aligning(window, self.learn(window.align(items).sites, train.labels, context))

    @abstractmethod
    def learn(self, sites: Indices, labels: Indices, context: Context) -> Encoder:
        """How to turn (reads, sites) into vectors."""
