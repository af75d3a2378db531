"""Leaving out the reads of a library that are not of its marker."""

from dataclasses import replace

import numpy as np

from zslab.data.dataset import Dataset
from zslab.data.library import describe_set_aside
from zslab.embed.barcodes.bases import MISSING
from zslab.embed.barcodes.window import find_window
from zslab.runtime.arrays import Mask
from zslab.runtime.cache import Cache

REASON = "too short, or another marker"


def of_one_marker(dataset: Dataset, cache: Cache) -> Dataset:
    """No label is read."""
    reads = dataset.views["barcodes"]

    def test() -> Mask:
        return find_window(reads).align(reads).sites.min(axis=1) < MISSING

    aligns = cache.fetch(np.ndarray, (REASON, reads), test)
    if aligns.all():
        return dataset
    remarks = (*dataset.remarks, *describe_set_aside({REASON: dataset.ids[~aligns]}))
    return replace(dataset.take(np.flatnonzero(aligns)), remarks=remarks)
