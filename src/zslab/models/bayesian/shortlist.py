"""Scoring each query against a few columns of its own, where a library has very many."""

import numpy as np

from zslab.models.bayesian.bounds import Anchors, Bounds
from zslab.models.bayesian.predictive import StudentTs, predictives
from zslab.models.bayesian.prior import Prior
from zslab.models.bayesian.statistics import Statistics
from zslab.models.bayesian.tiles import exact_tile, needed_precision
from zslab.runtime.arrays import Floats, Indices, chunks, rows_by_label, run_starts
from zslab.runtime.backend import Backend

_BOUND_RANK = 4
_PADDING = 1.25  # the most by which a tile's heights differ
_GATHERED_NUMBERS = 1 << 18  # within the CPU's cache


class Shortlist:
    """`Scorer`'s densities, each less the query's highest for any surrogate class."""

    def __init__(self, statistics: Statistics, prior: Prior) -> None:
        families = predictives(statistics, [prior], local_prior=False)
        self._statistics = statistics
        self._backend = backend = Backend.on("cpu", needed_precision(families))
        self._species, self._surrogates = (_Pairs(family, backend) for family in families)
        self._anchors = Anchors(families[1:], backend)
        self._bounds = Bounds(families[1:], self._surrogates.tiles, backend, _BOUND_RANK)

    def log_odds(
        self, vectors: Floats, species: Indices, surrogates: Indices
    ) -> tuple[Floats, Floats]:
        """At each query's own `species` and `surrogates`, which are both (queries, some)."""
        queries = (vectors - self._statistics.origin) @ self._statistics.whitener
        distances = self._anchors.distances(queries)
        rows, rivals = np.nonzero(
            self._bounds.contenders(self._backend.floats(queries), distances).T
        )
        of_rivals = self._surrogates.log_density(queries, rows, rivals)
        top = np.maximum.reduceat(of_rivals, run_starts(rows))[:, None]

        def odds(pairs: _Pairs, columns: Indices) -> Floats:
            rows = np.repeat(np.arange(len(queries)), columns.shape[1])
            return pairs.log_density(queries, rows, columns.ravel()).reshape(columns.shape) - top

        return odds(self._species, species), odds(self._surrogates, surrogates)


class _Pairs:
    """Each pair has a product of its own, so its rounding never depends on the others."""

    def __init__(self, family: StudentTs, backend: Backend) -> None:
        heights = np.array([len(values) + 1 for values in family.scatters.eigenvalues])
        sizes = np.ceil(np.log(heights) / np.log(_PADDING))
        self._tile_of = np.unique(sizes, return_inverse=True)[1]
        self._anchors, self._backend = family.anchors, backend
        self.tiles = [
            exact_tile(family, rows, 0, backend) for rows in rows_by_label(self._tile_of, 0)
        ]

    def log_density(self, queries: Floats, rows: Indices, columns: Indices) -> Floats:
        """For each pair of a row of the whitened `queries` and a column."""
        floats, densities = self._backend.floats, np.empty(len(rows))
        of_tiles = rows_by_label(self._tile_of[columns], len(self.tiles))
        for tile, pairs in zip(self.tiles, of_tiles, strict=True):
            for part in chunks(len(pairs), _GATHERED_NUMBERS // tile.basis[0].size):
                own = pairs[part]
                asked, points = tile.take(columns[own]), queries[rows[own]]
                projections = asked.basis @ floats(points)[..., None]
                points -= self._anchors[columns[own]]
                distances = floats(np.einsum("ij,ij->i", points, points))[:, None]
                densities[own] = asked.log_density(np, projections, distances).ravel()
        return densities
