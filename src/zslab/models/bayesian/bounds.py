"""Cheap bounds on every column's log density, which rule most columns out of the highest few.

A column cannot have one of a query's k highest densities if its upper bound is below the lower
bounds of k others. Pruning by that rule changes no answer. `tiles.bounding_tile` has the bounds.
"""

from collections.abc import Sequence

import numpy as np

from zslab.models.bayesian.predictive import StudentTs
from zslab.models.bayesian.tiles import Tile, bounding_tile
from zslab.runtime.arrays import Indices, chunks
from zslab.runtime.backend import Backend, Tensor

_TILE_COLUMNS = 48
_PARTS = 32  # of a group of columns, whose highest bounds cost far less to find than to sort all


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

    def may_lead(
        self, queries: Tensor, distances: Tensor, groups: Sequence[Indices], depth: int
    ) -> Tensor:
        """Whether a column may be among the `depth` highest of its group: (columns, n).

        `groups` lists the columns of each. A column in none of them never leads.
        """
        backend, xp = self._backend, self._backend.xp
        lower, upper = backend.empty(2, *distances.shape)
        for tile in self._tiles:
            bounds = tile.log_density(xp, tile.project(xp, queries), distances[tile.columns])
            lower[tile.columns], upper[tile.columns] = bounds[:, 0], bounds[:, 1]
        alive = xp.zeros_like(upper, dtype=xp.bool)
        for group in groups:
            # Each part's best is another column, so `depth` columns reach the floor.
            parts = [backend.indices(group[i::_PARTS]) for i in range(min(_PARTS, len(group)))]
            best = np.sort([backend.to_numpy(xp.amax(lower[part], axis=0)) for part in parts], 0)
            floor = best[-depth] if depth <= len(parts) else np.full(len(queries), -np.inf)
            floor = floor - 1e-4 * (np.abs(floor) + queries.shape[1])  # room for rounding
            for part in parts:
                alive[part] = upper[part] >= backend.floats(floor)
        return alive
