"""What the embedders of barcodes share: they work on aligned sites."""

from abc import abstractmethod
from dataclasses import dataclass

from zslab.data.dataset import Dataset
from zslab.data.task import Task
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.bases import as_reads
from zslab.embed.barcodes.window import check_window, find_window
from zslab.embed.base import Encode, Encoder, ViewEmbedder
from zslab.runtime.arrays import Array, Floats, Indices
from zslab.runtime.context import Context


@dataclass(frozen=True)
class Aligning(Encoder):
    """Aligns reads to the library's window, and encodes their sites."""

    window: Window
    of_sites: Encode

    def __call__(self, reads: Array) -> Floats:
        return self.of_sites(self.window.align(reads).sites)


@dataclass(frozen=True)
class Spelling(Encoder):
    """Spells aligned sites out as reads again, for an encoder that takes text."""

    of_reads: Encode

    def __call__(self, sites: Array) -> Floats:
        return self.of_reads(as_reads(sites))


class BarcodeEmbedder(ViewEmbedder):
    """Takes reads, or sites that are aligned already."""

    view: str = "barcodes"

    def check(self, task: Task) -> None:
        if self.parts(task)[0] is self:
            check_window(task.train.views[self.view], f"The {type(self).__name__.lower()} embedder")

    def encoder(self, train: Dataset, context: Context) -> Encode:
        items = train.views[self.view]
        if items.ndim == 2:
            return self.learn(items, train.labels, context)
        window = find_window(items)
        return Aligning(window, self.learn(window.align(items).sites, train.labels, context))

    @abstractmethod
    def learn(self, sites: Indices, labels: Indices, context: Context) -> Encode:
        """How to turn (reads, sites) into vectors."""
