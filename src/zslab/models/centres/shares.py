"""Sharing queries among centres by a softmax, without holding queries × centres.

A query x has the odds exp(x·cₖ/ε + uₖ) for a centre cₖ of potential uₖ. The centres come here
already divided by ε.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from zslab.runtime.arrays import Floats, chunks
from zslab.runtime.parallel import thread_map

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_CHUNK_PAIRS = 1 << 19  # per thread
_KEPT_PAIRS = 1 << 25  # the most odds that `SeenOdds` keeps
_LANES = 16  # partial sums; a fixed number, so that rounding does not depend on the cores
_LEAST_LOGIT = -40  # below the highest; lower would breed denormals


def assign(
    queries: Floats, centres: Floats, potential: Floats, rival: Floats
) -> tuple[Floats, Floats, Floats]:
    """Share each query among the centres and a rival, whose log odds for it are given.

    Returns each centre's number of queries, their sum, and each query's share that the rival gets.
    """
    left = np.empty(len(queries))

    def share(lane: list[slice]) -> tuple[Floats, Floats]:
        sizes, sums = np.zeros(len(centres)), np.zeros(centres.shape)
        for rows in lane:
            odds = np.empty((len(centres) + 1, rows.stop - rows.start), queries.dtype)
            own = np.matmul(centres, queries[rows].T, out=odds[:-1])
            own += potential[:, None]
            odds[-1] = rival[rows]
            _exponentiate(odds, odds.max(axis=0))
            odds /= odds.sum(axis=0)
            sizes += own.sum(axis=1)
            sums += own @ queries[rows]
            left[rows] = odds[-1]
        return sizes, sums

    parts = _chunks(queries, centres)
    lanes = [parts[first::_LANES] for first in range(min(_LANES, len(parts)))]
    sizes, sums = zip(*thread_map(share, lanes), strict=True)
    return np.sum(sizes, axis=0), np.sum(sums, axis=0), left


@dataclass(frozen=True)
class SeenOdds:
    """The odds for centres that never move, which are computed once for all potentials.

    Where they are too many to keep, each query keeps only its larger ones. The sum of its others
    is spread over the centres as those of all the queries are.
    """

    log_scale: Floats  # (queries,) by which each one's odds were divided, to make their sum 1
    kept: csr_array  # (queries, centres)
    rest: Floats  # (queries,) the sum of the others
    spread: Floats  # (centres,) their share of those

    @classmethod
    def of(cls, queries: Floats, centres: Floats) -> Self:
        from scipy.sparse import csr_array, vstack

        most = _KEPT_PAIRS // len(queries)
        least = 0 if len(centres) <= most else 1 / max(most, 1)
        log_scale, rest = np.empty((2, len(queries)))

        def split(rows: slice) -> tuple[csr_array, Floats]:
            odds = queries[rows] @ centres.T
            _exponentiate(odds, top := odds.max(axis=1, keepdims=True))
            odds /= (totals := odds.sum(axis=1, keepdims=True))
            log_scale[rows] = (top + np.log(totals)).ravel()
            large = np.divmod(np.flatnonzero(odds >= least), len(centres))
            kept = csr_array((odds[large], large), odds.shape, float)
            odds[large] = 0
            rest[rows] = odds.sum(axis=1)
            return kept, odds.sum(axis=0)

        kept, others = zip(*thread_map(split, _chunks(queries, centres)), strict=True)
        spread = np.sum(others, axis=0, dtype=float)
        return cls(log_scale, vstack(kept, "csr"), rest, spread / (spread.sum() or 1))

    def log_total(self, potential: Floats) -> Floats:
        """The log of each query's summed odds."""
        return self.log_scale + np.log(self._totals(np.exp(potential, dtype=float)))

    def sizes(self, potential: Floats, shares: Floats) -> Floats:
        """Each centre's number of queries, if they get `shares` of each query in all."""
        weights = np.exp(potential, dtype=float)
        scaled = shares / self._totals(weights)
        return weights * (scaled @ self.kept + (scaled @ self.rest) * self.spread)

    def _totals(self, weights: Floats) -> Floats:
        return self.kept @ weights + self.rest * (self.spread @ weights)


def _exponentiate(logits: Floats, top: Floats) -> None:
    logits -= top
    np.exp(np.maximum(logits, _LEAST_LOGIT, out=logits), out=logits)


def _chunks(queries: Floats, centres: Floats) -> list[slice]:
    return chunks(len(queries), int(np.clip(_CHUNK_PAIRS // len(centres), 512, 2048)))
