"""Simulated reads as sequencing gives them, on which a library's model learns what to ignore."""

import numpy as np

from zslab.runtime.arrays import Array

_BASES = np.frombuffer(b"ACGT", np.uint8)
_SHORTEST = 90


def cropped(read: str, random: np.random.Generator) -> str:
    """A stretch of the read, from two thirds of it down to a sixth."""
    length = max(int(len(read) * np.exp(random.uniform(np.log(1 / 6), np.log(2 / 3)))), _SHORTEST)
    return read[random.integers(max(len(read) - length, 0) + 1) :][:length]


def with_primers(read: str, random: np.random.Generator) -> str:
    """An amplicon whose ends are those of degenerate primers, perhaps with tags and adapters."""
    bases = _codes(cropped(read, random) if len(read) > 300 and random.random() < 0.7 else read)
    rates = np.zeros(len(bases))
    if len(bases) > 140:
        rates[: random.integers(18, 28)], rates[-random.integers(18, 28) :] = random.uniform(
            0, 0.3, 2
        )
    tails = (
        random.choice(_BASES, size) for size in random.integers(45, size=2) * random.integers(2)
    )
    return (
        np.concatenate([next(tails), _substituted(bases, rates, random), next(tails)])
        .tobytes()
        .decode()
    )


def with_poor_ends(read: str, random: np.random.Generator) -> str:
    """A Sanger read, whose first and last bases are called badly."""
    bases = _codes(read)
    rates = np.zeros(len(bases))
    first, last = np.minimum(random.integers(15, 80, 2), len(bases) // 6 + 1)
    rates[:first], rates[-last:] = random.uniform(0.05, 0.45, 2)
    return _substituted(bases, rates, random).tobytes().decode()


def with_indels(read: str, random: np.random.Generator) -> str:
    """A nanopore read: up to 8% single-base indels, and fewer substitutions."""
    rate = random.uniform(0.01, 0.08)
    bases = _substituted(_codes(read), np.float64(rate * random.uniform(0.2, 0.9)), random)
    repeats = random.choice(3, len(bases), p=[rate / 2, 1 - rate, rate / 2])
    bases = np.repeat(bases, repeats)
    inserted = np.cumsum(repeats)[repeats == 2] - 1
    bases[inserted] = random.choice(_BASES, len(inserted))
    return bases.tobytes().decode()


def _codes(read: str) -> Array:
    return np.frombuffer(read.encode("ascii", "replace"), np.uint8)


def _substituted(bases: Array, rates: Array | np.float64, random: np.random.Generator) -> Array:
    return np.where(random.random(len(bases)) < rates, random.choice(_BASES, len(bases)), bases)
