"""What can be said of every column at little cost: its distance, and bounds on its density."""

from collections.abc import Sequence

import numpy as np

from zslab.models.bayesian.predictive import StudentTs
from zslab.models.bayesian.tiles import Tile, bounding_tile
from zslab.runtime.arrays import chunks
from zslab.runtime.backend import Backend, Tensor

_TILE_COLUMNS = 48


class Anchors:
    def __init__(self, families: Sequence[StudentTs], backend: Backend) -> None:
        points = np.concatenate([family.anchors for family in families])
        self._backend = backend
        self._points = backend.floats(points, "float64")
        self._norms = backend.floats((points**2).sum(axis=1, keepdims=True), "float64")

    def __len__(self) -> int:
        return len(self._points)

    def distances(self, queries: Tensor) -> Tensor:
        """(columns, n) squared distances, which need the queries in float64."""
        distances = self._points @ (-2 * queries).T
        distances += self._norms
        distances += (queries * queries).sum(axis=1)
        return self._backend.floats(distances)


class Bounds:
    """Under one prior, from each scatter's top `rank` directions. `exact` has every column."""

    def __init__(
        self, families: Sequence[StudentTs], exact: Sequence[Tile], backend: Backend, rank: int
    ) -> None:
        firsts = np.cumsum([0, *(len(family.anchors) for family in families)])
        peaks = np.empty((firsts[-1], 1))
        for tile in exact:
            peaks[backend.to_numpy(tile.columns)] = backend.to_numpy(tile.peak)[..., 0]
        self._backend = backend
        self._tiles = [
            bounding_tile(family, rows, first, backend, rank, peaks[first + rows])
            for family, first in zip(families, firsts, strict=False)
            for part in chunks(len(family.anchors), _TILE_COLUMNS)
            for rows in [np.arange(part.start, part.stop)]
        ]

    def contenders(self, queries: Tensor, distances: Tensor) -> Tensor:
        """(columns, n): whether a column's upper bound reaches the best lower bound."""
        xp = self._backend.xp
        lower, upper = self._backend.empty(2, *distances.shape)
        for tile in self._tiles:
            bounds = tile.log_density(xp, tile.project(queries), distances[tile.columns])
            lower[tile.columns], upper[tile.columns] = bounds[:, 0], bounds[:, 1]
        bar = xp.amax(lower, axis=0)
        return upper >= bar - 1e-4 * (xp.abs(bar) + queries.shape[1])  # room for rounding
