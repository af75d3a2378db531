"""Scoring each query against a few columns of its own."""

import numpy as np

from zslab.models.bayesian.predictive import StudentTs, predictives
from zslab.models.bayesian.prior import Prior
from zslab.models.bayesian.statistics import Statistics
from zslab.models.bayesian.tiles import exact_tile, needed_precision
from zslab.runtime.arrays import Floats, Indices, chunks, rows_by_label
from zslab.runtime.backend import Backend

_PADDING = 1.25  # the largest ratio between the ranks of two columns in a tile
_GATHERED_NUMBERS = 1 << 18  # few enough to stay in the CPU's cache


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

    Each pair has a matrix product of its own, so its rounding never depends on the other pairs.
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
        of_tiles = rows_by_label(self._tile_of[columns], len(self.tiles))
        for tile, pairs in zip(self.tiles, of_tiles, strict=True):
            for part in chunks(len(pairs), _GATHERED_NUMBERS // tile.basis[0].size):
                own = pairs[part]
                gathered, points = tile.take(columns[own]), queries[rows[own]]
                projections = gathered.basis @ floats(points)[..., None]
                points -= self._means[columns[own]]
                distances = floats(np.einsum("ij,ij->i", points, points))[:, None]
                densities[own] = gathered.log_density(np, projections, distances).ravel()
        return densities
