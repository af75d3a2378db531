"""Reads as small integers, and their k-mers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from zslab.runtime.arrays import Array, Floats, Indices, Mask, texts

MISSING = 4  # after A, C, G, T: an ambiguity code, or a site that the read does not cover
DELETED = 5  # a site that the read skips
SEED_LENGTH = 8  # of the k-mers that say where on a window a read lies
LETTERS = bytes.maketrans(bytes(range(5)), b"ACGTN")

_CODES = bytes("ACGT".find(chr(byte).upper().replace("U", "T")) % 5 for byte in range(256))
_COMPLEMENTS = bytes([3, 2, 1, 0, *range(4, 256)])


@dataclass(frozen=True)
class Reads:
    """Reads as codes from 0 to 4, laid end to end."""

    bases: Indices
    starts: Indices  # (reads + 1,)

    @classmethod
    def of(cls, texts: Sequence[str] | Array) -> Self:
        """Each read is put on the strand that sorts first, so that no result depends on it."""
        codes = [min(read, reverse_complement(read)) for read in map(encode, texts)]
        starts = np.cumsum([0, *map(len, codes)], dtype=np.int64)
        return cls(np.frombuffer(bytearray().join(codes), np.uint8), starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def part(self, rows: slice) -> Reads:
        starts = self.starts[rows.start : rows.stop + 1]
        return Reads(self.bases[starts[0] : starts[-1]], starts - starts[0])


def encode(read: str) -> bytes:
    """One code a base. Gap marks go, since they belong to someone else's alignment."""
    return read.encode("ascii", "replace").translate(_CODES, b"-.~ ")


def as_reads(sites: Indices) -> Array:
    """Aligned sites as text, without deleted sites or uncovered ends."""
    return texts(
        row.tobytes().translate(LETTERS, bytes([DELETED])).strip(b"N").decode() for row in sites
    )


def known_bases(read: bytes) -> int:
    return len(read) - read.count(MISSING)


def reverse_complement(read: bytes) -> bytes:
    return read[::-1].translate(_COMPLEMENTS)


def stack(reads: Sequence[bytes], least: int = 0) -> Indices:
    """(reads, the longest's length or `least`), padded on the right with MISSING."""
    width = max(least, *map(len, reads))
    padded = b"".join(read.ljust(width, bytes([MISSING])) for read in reads)
    return np.frombuffer(padded, np.uint8).reshape(len(reads), width)


def kmers(codes: Indices, k: int, stride: int = 1) -> tuple[Indices, Mask]:
    """The k-mer that starts at every `stride`-th base, and whether all its bases are known."""
    starts = codes.shape[1] - k + 1
    values = np.zeros(codes[:, :starts:stride].shape, np.min_scalar_type(4**k - 1))
    flags = np.zeros(values.shape, np.uint8)
    for offset in range(k):
        bases = codes[:, offset : offset + starts : stride]
        values = values << 2 | bases & 3
        flags |= bases
    return values, flags < MISSING


def site_counts(sites: Indices) -> Indices:
    """(sites, 4): how many reads have each base."""
    return np.stack([(sites == base).sum(axis=0) for base in range(4)], axis=1)


def damage(sites: Indices, shares: Floats, random: np.random.Generator) -> Indices:
    """Copies with a share of each read's sites missing: scattered in half, at the ends in half."""
    shares = shares[:, None]
    split, kind = random.random((2, len(sites), 1))
    position = np.arange(sites.shape[1]) / sites.shape[1]
    trimmed = (position < shares * split) | (position >= 1 - shares * (1 - split))
    scattered = random.random(sites.shape, np.float32) < shares
    return np.where(np.where(kind < 0.5, trimmed, scattered), np.uint8(MISSING), sites)
