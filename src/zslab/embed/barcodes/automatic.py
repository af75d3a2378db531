"""The embedder that suits a library's marker."""

from zslab.data.dataset import Dataset
from zslab.embed.barcodes.kmer import Kmer
from zslab.embed.barcodes.sites import Sites
from zslab.embed.barcodes.window import common_window
from zslab.embed.base import Encode, ViewEmbedder
from zslab.runtime.context import Context


class SitesOrKmer(ViewEmbedder):
    """`Sites` where a window holds 95% of the training reads, and otherwise `Kmer`.

    The settings are those of `zslab.embed.base.ViewEmbedder`.
    """

    view: str = "barcodes"

    def encoder(self, train: Dataset, context: Context) -> Encode:
        kind = Sites if common_window(train.views[self.view]) else Kmer
        return kind(view=self.view).encoder(train, context)
