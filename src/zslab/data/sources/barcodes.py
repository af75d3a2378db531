"""A reference library of barcodes, alone or paired with images or features."""

from dataclasses import replace

from zslab.data.dataset import Dataset, file_name
from zslab.data.library import read_library
from zslab.data.sources.listed import ListedSource
from zslab.runtime.cache import Cache
from zslab.runtime.errors import UserError
from zslab.runtime.settings import ExistingFile


class Barcodes(ListedSource):
    """A reference library of DNA barcodes: `dataset=barcodes`.

    Its views are `barcodes`, and `images` or `features` where the specimens have them. Records that
    are not named to species are set aside. docs/data.md lists the layouts that are read.

    Parameters
    ----------
    path : path
        A FASTA or GenBank file, or a CSV, TSV or xlsx table; gzipped, in an archive, or plain.
    taxonomy : path, optional
        QIIME 2's second file, with each record's id and lineage. It replaces the names in FASTA
        headers and a table's lineage column, and fills the blanks in a table's other columns.
    marker : str, optional
        Which marker to keep, where the records name several. By default it is the commonest.
    features : path, optional
        An .npy, or an .npz with `features`, that holds a vector for each specimen. Rows are paired
        by the table's `feature_row` column, else by the file's `ids`, else in order.
    unseen_classes : path, optional
        A text file with a class to hold out for testing on each line. By default the protocol draws
        them.
    validation_classes : path, optional
        Likewise for validation, among the other classes. It needs `unseen_classes`.
    attributes, text_encoder
        See `zslab.data.sources.described.DescribedSource`.
    """

    screened = True

    path: ExistingFile
    taxonomy: ExistingFile | None = None
    marker: str | None = None
    features: ExistingFile | None = None

    @property
    def name(self) -> str:
        return file_name(self.path)

    def load(self, cache: Cache) -> Dataset:
        # Image paths are relative to the table, so its place counts as well as its content.
        return cache.fetch(Dataset, (self, str(self.path.absolute())), self._read)

    def _read(self) -> Dataset:
        library = read_library(self.path.absolute(), self.taxonomy, self.marker, self.features)
        dataset = library.dataset()
        if not len(dataset):
            raise UserError(
                f"{self.path} has no record named to species, so nothing can be scored."
            )
        classes = self.described(dataset.classes)
        return replace(dataset, classes=classes, holdouts=self.holdouts(classes.names))
