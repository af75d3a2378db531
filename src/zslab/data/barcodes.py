"""A reference library of barcodes as a dataset."""

import csv
import gzip
from pathlib import Path

import numpy as np
from pydantic import FilePath

from zslab.data.dataset import Classes, Dataset, Source
from zslab.runtime.arrays import texts
from zslab.runtime.cache import Cache


class Barcodes(Source):
    path: FilePath

    @property
    def name(self) -> str:
        return self.path.name.split(".")[0]

    def load(self, cache: Cache) -> Dataset:
        return cache.fetch(Dataset, self, lambda: _read(self.path))


def _read(path: Path) -> Dataset:
    with gzip.open(path, "rt") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    names, first, labels = np.unique(
        [row["species"] for row in rows], return_index=True, return_inverse=True
    )
    genera, genus = np.unique([rows[row]["genus"] for row in first], return_inverse=True)
    reads = texts(row["sequence"].replace("-", "").upper() for row in rows)
    classes = Classes(texts(names), genus, texts(genera))
    return Dataset(texts(row["id"] for row in rows), labels, classes, {"barcodes": reads})
