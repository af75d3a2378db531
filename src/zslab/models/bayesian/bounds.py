"""Cheap bounds on every column's log density, which rule most columns out of the argmax.

A column cannot have a query's highest density if its upper bound is below another column's lower
bound. Pruning by that rule changes no answer. `tiles.bounding_tile` derives the bounds.
"""

from collections.abc import Sequence

import numpy as np

from zslab.models.bayesian.predictive import StudentTs
from zslab.models.bayesian.tiles import Tile, bounding_tile
from zslab.runtime.arrays import chunks
from zslab.runtime.backend import Backend, Tensor

_TILE_COLUMNS = 48


class SampleMeans:
    """Every column's x̄, held ready for measuring queries against all of them at once."""

    def __init__(self, ppds: Sequence[StudentTs], backend: Backend) -> None:
        points = np.concatenate([ppd.sample_means for ppd in ppds])
        self._backend = backend
        self._points = backend.floats(points, "float64")
        self._norms = backend.floats((points**2).sum(axis=1, keepdims=True), "float64")

    def __len__(self) -> int:
        return len(self._points)

    def distances(self, queries: Tensor) -> Tensor:
        """‖x − x̄‖² (columns, n). The queries must be float64, since the terms nearly cancel."""
        distances = self._points @ (-2 * queries).T
        distances += self._norms
        distances += (queries * queries).sum(axis=1)
        return self._backend.floats(distances)


class Bounds:
    """Bounds on the log densities under one prior, from each scatter's top `rank` eigenpairs.

    The tiles `exact` must cover every column. They supply the normalising constants.
    """

    def __init__(
        self, ppds: Sequence[StudentTs], exact: Sequence[Tile], backend: Backend, rank: int
    ) -> None:
        firsts = np.cumsum([0, *(len(ppd.sample_means) for ppd in ppds)])
        log_z = np.empty((firsts[-1], 1))
        for tile in exact:
            log_z[backend.to_numpy(tile.columns)] = backend.to_numpy(tile.log_normaliser)[..., 0]
        self._backend = backend
        self._tiles = [
            bounding_tile(ppd, rows, first, backend, rank, log_z[first + rows])
            for ppd, first in zip(ppds, firsts, strict=False)
            for part in chunks(len(ppd.sample_means), _TILE_COLUMNS)
            for rows in [np.arange(part.start, part.stop)]
        ]

    def may_win(self, queries: Tensor, distances: Tensor) -> Tensor:
        """Whether each column's upper bound reaches each query's best lower bound: (columns, n)."""
        xp = self._backend.xp
        lower, upper = self._backend.empty(2, *distances.shape)
        for tile in self._tiles:
            bounds = tile.log_density(xp, tile.project(queries), distances[tile.columns])
            lower[tile.columns], upper[tile.columns] = bounds[:, 0], bounds[:, 1]
        best = xp.amax(lower, axis=0)
        return upper >= best - 1e-4 * (xp.abs(best) + queries.shape[1])  # room for rounding
