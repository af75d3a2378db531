"""The share of a file's queries that are of species the library lacks."""

from collections.abc import Iterable

import numpy as np

from zslab.models.hybrid.calibrator import estimate_novel_share
from zslab.runtime.arrays import Floats

_LOG_ODDS = np.linspace(-12, 12, 97)
_SAMPLE = 4000
_LEAST_QUERIES = 50
_PLAIN_DIFFERENCE = 0.25


class NoveltyTally:
    """A histogram of the queries' odds of being known, which is all that the estimate needs."""

    def __init__(self) -> None:
        self._counts = np.zeros(len(_LOG_ODDS))

    def add(self, known_at_even_odds: Floats) -> None:
        p = np.clip(known_at_even_odds, 1e-9, 1 - 1e-9)
        edges = (_LOG_ODDS[1:] + _LOG_ODDS[:-1]) / 2
        self._counts += np.bincount(
            np.digitize(np.log(p / (1 - p)), edges), minlength=len(_LOG_ODDS)
        )

    @property
    def share(self) -> float:
        return estimate_novel_share(1 / (1 + np.exp(-_LOG_ODDS)), self._counts)

    def contradicts(self, assumed: float) -> bool:
        return bool(
            self._counts.sum() >= _LEAST_QUERIES and abs(self.share - assumed) > _PLAIN_DIFFERENCE
        )


def even_sample[T](items: Iterable[T]) -> list[T]:
    """A few thousand items at even steps through a stream of unknown length."""
    sample: list[T] = []
    step = 1
    for number, item in enumerate(items):
        if number % step == 0:
            sample.append(item)
        if len(sample) == 2 * _SAMPLE:
            sample, step = sample[::2], 2 * step
    return sample
