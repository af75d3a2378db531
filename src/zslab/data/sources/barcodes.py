"""A reference library of barcodes, alone or paired with images or features."""

from dataclasses import replace

from zslab.data.dataset import Dataset, file_name
from zslab.data.library import read_library
from zslab.data.sources.listed import ListedSource
from zslab.runtime.cache import Cache
from zslab.runtime.errors import UserError
from zslab.runtime.settings import ExistingFile


class Barcodes(ListedSource):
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
        return replace(dataset, holdouts=self.holdouts(dataset.classes.names))
