"""Leaving out the records of a library that are of another gene, or too short to be of any."""

from dataclasses import replace

import numpy as np

from zslab.data.dataset import Dataset
from zslab.data.library import RANKS, describe_set_aside
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.bases import MISSING, Reads, as_reads, encode, known_bases
from zslab.embed.barcodes.window import MOST_SITES, find_window, unplaced_share
from zslab.runtime.arrays import Array, Mask, distinct
from zslab.runtime.cache import Cache

REASON = "too short, or another marker"

_LEAST_BASES = 9  # the length of the index's words
# Shorter markers, such as the trnL loop, have valid records that are like no other.
_LEAST_TYPICAL = 100
_MOST_FOREIGN = 0.1
_MOST_DISTANT = 0.005
_LEAST_CONSERVED = 2 / 3
_CHECKED = 200
_COMPARED = 20_000


def is_foreign(reads: Array) -> Mask:
    """Which records are of another gene than the library's. No label is read.

    That can be told only of a conserved marker: where nearly every record lies on one window, the
    few that do not, and are like no record that does, are foreign. In a marker such as ITS, or
    among fragments from all over a gene, a valid record may be like no other, so all are kept.
    """
    first, inverse = distinct(reads)
    reads = reads[first]
    lengths = np.array([known_bases(encode(read)) for read in reads])
    foreign, few = lengths < _LEAST_BASES, min(2, len(reads) // 4) / len(reads)
    is_barcodes = _LEAST_TYPICAL <= np.quantile(lengths, 0.75) <= MOST_SITES
    if is_barcodes and unplaced_share(reads) <= max(_MOST_FOREIGN, few):
        window = find_window(reads)
        is_placed = window.align(reads).is_placed
        unplaced = np.flatnonzero(~is_placed & ~foreign)
        if len(unplaced) and _is_conserved(reads[is_placed], window):
            is_related = _is_like_any(reads[unplaced], reads[is_placed])
            if is_related.sum() / len(reads) <= max(_MOST_DISTANT, few):
                foreign[unplaced[~is_related]] = True
    return foreign[inverse]


def of_one_marker(dataset: Dataset, cache: Cache) -> Dataset:
    reads = dataset.views["barcodes"]
    foreign = cache.fetch(np.ndarray, (REASON, reads), lambda: is_foreign(reads))
    if not foreign.any():
        return dataset
    remarks = (*dataset.remarks, *describe_set_aside({REASON: dataset.ids[foreign]}))
    return replace(dataset.take(np.flatnonzero(~foreign)), remarks=remarks)


def _is_conserved(reads: Array, window: Window) -> bool:
    """Whether most reads are like the window's consensus.

    Lying on it does not show that: a window that a few reads made fits even unrelated ones.
    """
    consensus = as_reads(window.scores[None, :, :MISSING].argmax(axis=2).astype(np.uint8))
    sample = reads[:: -(-len(reads) // _CHECKED)]
    return bool(_is_like_any(sample, consensus).mean() >= _LEAST_CONSERVED)


def _is_like_any(reads: Array, others: Array) -> Mask:
    from zslab.embed.barcodes.index import ReadIndex  # Numba is slow to import.

    others = others[:: -(-len(others) // _COMPARED)]
    index = ReadIndex.of(
        Reads.of(others), np.arange(len(others)), np.full((len(others), len(RANKS)), -1)
    )
    return index.search(Reads.of(reads)).is_homologous
