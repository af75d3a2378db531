"""Finding the window that a library's reads have in common, with no knowledge of the marker."""

import heapq
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from zslab.embed.barcodes.alignment import UNITS_PER_BIT, Placement, Window
from zslab.embed.barcodes.bases import (
    LETTERS,
    MISSING,
    SEED_LENGTH,
    encode,
    kmers,
    known_bases,
    reverse_complement,
    site_counts,
    stack,
)
from zslab.runtime.arrays import Array, Floats, Indices, texts
from zslab.runtime.errors import UserError
from zslab.runtime.parallel import thread_map

MOST_UNPLACED = 0.05

_CHECKED = 1000  # reads that are tried on the window
_SAMPLE = 300  # reads that the window is learnt from
_LEAST_BASES = 30
MOST_SITES = 5000
_LEAST_COVERAGE = 0.2  # of the best-covered site's
_NO_SEEDS = np.empty(0, np.int32)


def common_window(reads: Array) -> Window | None:
    """The library's window, unless that would leave over 5% of its reads unplaced."""
    sample = _sample(reads, _CHECKED)
    is_barcodes = sample and np.quantile([*map(known_bases, sample)], 0.75) <= MOST_SITES
    return (
        _window_of(sample[:_SAMPLE])
        if is_barcodes and unplaced_share(reads) <= MOST_UNPLACED
        else None
    )


def check_window(reads: Array, method: str) -> None:
    """Refuse a method that needs a window, for a library that has none."""
    if (share := unplaced_share(reads)) > MOST_UNPLACED:
        raise UserError(
            f"{method} needs reads that lie on one window, and {share:.0%} of these do not, as "
            "with ITS or with fragments from all over a gene. "
            "Use embedder=kmer, model=hybrid or model=top_hit."
        )


def unplaced_share(reads: Array) -> float:
    """The share of a library's distinct reads that do not lie on its window, from a sample."""
    return _unplaced_share(_sample(reads, _CHECKED))


def find_window(reads: Array) -> Window:
    """Grow a profile from one central read, and keep the sites that many reads cover."""
    return _window_of(_sample(reads, _SAMPLE))


def _sample(reads: Array, count: int) -> tuple[bytes, ...]:
    return _by_hash(frozenset(reads))[:count]


@lru_cache(4)  # Each job of a sweep checks the same reads.
def _by_hash(reads: frozenset[str]) -> tuple[bytes, ...]:
    """A fair sample that does not depend on the order of the file."""
    usable = {read for read in map(encode, reads) if known_bases(read) >= _LEAST_BASES}
    return tuple(heapq.nsmallest(_CHECKED, usable, key=lambda read: (zlib.crc32(read), read)))


@lru_cache(4)
def _unplaced_share(sample: tuple[bytes, ...]) -> float:
    window = _window_of(sample[:_SAMPLE])
    aligned = window.align(texts(read.translate(LETTERS).decode() for read in sample))
    return float((~aligned.is_placed).mean())


@lru_cache(4)
def _window_of(sample: Sequence[bytes]) -> Window:
    if not sample:
        raise UserError(
            f"No barcode has {_LEAST_BASES} known bases. Is the reads' column named sequence?"
        )
    background = np.bincount(np.frombuffer(b"".join(sample), np.uint8), minlength=5)[:4] + 1.0
    background /= background.sum()

    founder, sample = _founder(sample, background)
    sites = stack([founder])
    for reach in (len(founder) // 2, len(founder) // 2, 0):
        # Free sites on both sides let overhanging reads extend the window.
        padded = np.pad(sites, ((0, 0), (reach, reach)), constant_values=MISSING)
        placed = thread_map(_profile(padded, background).place, sample)
        scores = np.array([placement.score for placement in placed])
        sites = np.stack([p.sites for p in placed])[scores >= np.median(scores) / 4]
        coverage = (sites < MISSING).sum(axis=0)
        sites = sites[:, coverage >= _LEAST_COVERAGE * coverage.max()]
    return Window(_profile(sites, background).scores, _seeds(sites))


def _founder(sample: Sequence[bytes], background: Floats) -> tuple[bytes, list[bytes]]:
    """A long, typical read that needs few gaps; and the sample, turned to the commoner strand."""
    lengths = np.array([known_bases(read) for read in sample])
    typical = np.quantile(lengths, 0.75, method="nearest")
    if typical > MOST_SITES:
        raise UserError(
            f"These reads are about {typical:,} bases long, and a barcode may have "
            f"{MOST_SITES:,}. Cut them to one marker."
        )
    words = [_words(read) for read in sample]
    frequency = np.bincount(np.concatenate(words), minlength=4**SEED_LENGTH)
    centrality = np.array([frequency[own].sum() for own in words]) / np.maximum(lengths, typical)
    shortlist = [sample[row] for row in np.argsort(-centrality, kind="stable")[:4]]

    def placements(founder: bytes, reads: Sequence[bytes]) -> list[Placement]:
        return thread_map(_profile(stack([founder]), background).place, reads)

    others = [reverse_complement(read) for read in sample]
    both = zip(placements(shortlist[0], sample), placements(shortlist[0], others), strict=True)
    turn = np.array([reverse.score > forward.score for forward, reverse in both])
    turn ^= turn.mean() > 0.5
    turned = {a: b if flip else a for a, b, flip in zip(sample, others, turn, strict=True)}
    oriented = list(turned.values())
    founder = min(
        (turned[read] for read in shortlist),
        key=lambda read: sum(placed.indels for placed in placements(read, oriented[:60])),
    )
    return founder, oriented


def _words(read: bytes) -> Indices:
    values, known = kmers(stack([read]), SEED_LENGTH)
    return np.unique(values[known])


def _profile(sites: Indices, background: Floats) -> Window:
    """Log-odds of each base at each site. Few reads leave much room for bases not yet met."""
    counts = site_counts(sites)
    depth = counts.sum(axis=1, keepdims=True)
    unmet = np.maximum(0.1, 1 / (depth + 1) ** 1.5)
    odds = (1 - unmet) * counts / np.maximum(depth, 1) / background + unmet
    scores = np.round(UNITS_PER_BIT * np.log2(odds)).astype(np.int16)
    return Window(np.pad(scores, ((0, 0), (0, 1))), _NO_SEEDS)


def _seeds(sites: Indices) -> Indices:
    """For each k-mer, the site where the sample has it most often."""
    values, known = kmers(sites, SEED_LENGTH)
    pairs = values[known].astype(np.int64) * sites.shape[1] + np.nonzero(known)[1]
    pairs, counts = np.unique(pairs, return_counts=True)
    words, starts = np.divmod(pairs[np.lexsort((-counts, pairs // sites.shape[1]))], sites.shape[1])
    words, commonest = np.unique(words, return_index=True)
    seeds = np.full(4**SEED_LENGTH, -1, np.int32)
    seeds[words] = starts[commonest]
    return seeds
