"""Scoring each query against a few columns of its own."""

from dataclasses import replace

import numpy as np

from zslab.models.bayesian.predictive import StudentTs, predictives
from zslab.models.bayesian.prior import Prior
from zslab.models.bayesian.statistics import Statistics
from zslab.models.bayesian.tiles import exact_tile, needed_precision
from zslab.runtime.arrays import Array, Floats, Indices, rows_by_label
from zslab.runtime.backend import Backend
from zslab.runtime.compiled import summing

_PADDING = 1.6  # the largest ratio between the ranks of two columns in a tile


class Shortlist:
    """Evaluates Eq 37 and 38 at chosen pairs of a query and a column, under one prior."""

    def __init__(self, statistics: Statistics, prior: Prior) -> None:
        ppds = predictives(statistics, [prior], local_prior=False)
        self._statistics = statistics
        backend = Backend.on("cpu", needed_precision(ppds))
        self._species, self._surrogates = (_Pairs(ppd, backend) for ppd in ppds)

    def log_densities(
        self, vectors: Floats, species: Indices, surrogates: Indices
    ) -> tuple[Floats, Floats]:
        """The log densities of each query's chosen columns, in whitened space.

        `species` and `surrogates` have a row of indices for each query, and the two results have
        their shapes.
        """
        queries = (vectors - self._statistics.origin) @ self._statistics.whitener

        def densities(pairs: _Pairs, columns: Indices) -> Floats:
            rows = np.repeat(np.arange(len(queries)), columns.shape[1])
            return pairs.log_density(queries, rows, columns.ravel()).reshape(columns.shape)

        return densities(self._species, species), densities(self._surrogates, surrogates)


class _Pairs:
    """Scores pairs of a query and a column.

    Each pair has sums of its own, so its rounding never depends on the other pairs.
    """

    def __init__(self, ppd: StudentTs, backend: Backend) -> None:
        heights = np.array([len(values) + 1 for values in ppd.scatters.eigenvalues])
        sizes = np.ceil(np.log(heights) / np.log(_PADDING))
        self._tile_of = np.unique(sizes, return_inverse=True)[1]
        self._means, self._backend = ppd.sample_means, backend
        self.tiles = [exact_tile(ppd, rows, 0, backend) for rows in rows_by_label(self._tile_of, 0)]

    def log_density(self, queries: Floats, rows: Indices, columns: Indices) -> Floats:
        """The log density of the whitened `queries[rows[i]]` under `columns[i]`, for each i."""
        floats, densities = self._backend.floats, np.empty(len(rows))
        points = floats(queries)
        order = np.argsort(columns, kind="stable")  # so that each basis is fetched once
        of_tiles = rows_by_label(self._tile_of[columns[order]], len(self.tiles))
        distances = floats(_squared_distances(queries, rows, self._means, columns))
        for tile, places in zip(self.tiles, of_tiles, strict=True):
            if len(pairs := order[places]):
                slots = np.searchsorted(tile.columns, columns[pairs])
                projections = _project(points, rows[pairs], tile.basis, slots)[..., None]
                gathered = replace(tile, basis=tile.basis[:, :0]).take(columns[pairs])
                densities[pairs] = gathered.log_density(
                    np, projections, distances[pairs, None]
                ).ravel()
        return densities


@summing
def _project(points: Array, rows: Array, bases: Array, slots: Array) -> Array:
    """(pairs, height): each row's projections on the basis in its slot."""
    projections = np.zeros((len(rows), bases.shape[1]), bases.dtype)
    for pair in range(len(rows)):
        row, slot = rows[pair], slots[pair]
        for axis in range(bases.shape[1]):
            total = projections[pair, axis]
            for index in range(bases.shape[2]):
                total += bases[slot, axis, index] * points[row, index]
            projections[pair, axis] = total
    return projections


@summing
def _squared_distances(points: Array, rows: Array, means: Array, columns: Array) -> Array:
    distances = np.empty(len(rows))
    for pair in range(len(rows)):
        row, column, total = rows[pair], columns[pair], 0.0
        for index in range(points.shape[1]):
            total += (points[row, index] - means[column, index]) ** 2
        distances[pair] = total
    return distances
