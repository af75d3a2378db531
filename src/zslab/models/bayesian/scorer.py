"""Scoring queries against every column, a chunk at a time, on the CPU or a GPU."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from zslab.evaluate.ranking import Leaders
from zslab.models.bayesian.bounds import Bounds, SampleMeans
from zslab.models.bayesian.predictive import StudentTs, predictives
from zslab.models.bayesian.prior import Prior
from zslab.models.bayesian.statistics import Statistics
from zslab.models.bayesian.tiles import Tile, exact_tile, needed_precision, padded
from zslab.runtime.arrays import Floats, Indices, chunks
from zslab.runtime.backend import Backend, Tensor
from zslab.runtime.parallel import thread_map

Precision = Literal["auto", "float32", "float64"]
Densities = Iterator[tuple[Tensor, Tile, Tensor]]  # query rows, a tile, and its log densities

_TILE_ROWS = 384  # of a tile's basis: enough for a fast matrix product
_TILE_COLUMNS = 192
_TILE_SCORES = 512  # columns × priors of a tile, so that its densities stay in the CPU's cache
_CHUNK_QUERIES = 512  # and half as many under a grid, whose tiles hold more densities
_BUFFER_NUMBERS = 1 << 25  # the most numbers that a thread keeps in memory
_BOUND_RANKS = (0, 2)  # eigenpairs of each scatter that the bounds may use
_GRID_PRIORS = 128  # priors that are scored in one pass
_PROBES = 64  # queries on which pruning is tried


class Scorer:
    """Evaluates the PPDs of Eq 36 to 38 at queries, under one prior or several.

    The columns are the species, then the surrogate classes. `zslab.BZSL` describes the options.
    """

    def __init__(
        self,
        statistics: Statistics,
        priors: Sequence[Prior],
        local_prior: bool = False,
        precision: Precision = "auto",
        device: Any = "cpu",
    ) -> None:
        self._statistics = statistics
        self._priors = len(priors)
        self._local_prior = local_prior
        self._ppds = predictives(statistics, priors, local_prior)
        if precision == "auto":
            precision = needed_precision(self._ppds)
        self._backend = backend = Backend.on(device, precision)

        self._means = SampleMeans(self._ppds, backend)
        self._origin = backend.floats(statistics.origin, "float64")
        self._whitener = backend.floats(statistics.whitener, "float64")
        plan = [
            (ppd, rows, first)
            for ppd, first in zip(self._ppds, (0, len(statistics.counts)), strict=False)
            for rows in _group_by_rank(ppd, len(priors))
        ]
        self._tiles = thread_map(lambda part: exact_tile(*part, backend), plan)

    def log_density(self, vectors: Floats, leaders: Leaders | None = None) -> Floats:
        """log T(x | μ̄, Σ̄, v̄) under the first prior, as (queries, columns).

        With `leaders`, a density that cannot be among them may be given as −∞.
        """
        densities = np.empty((len(vectors), len(self._means)))
        jacobian = self._statistics.log_det_w / 2  # of the whitening

        def fill(part: slice, found: Densities) -> None:
            block = self._backend.empty(len(self._means), part.stop - part.start)
            if leaders:
                block[:] = -np.inf
            for rows, tile, density in found:
                is_whole = len(rows) == block.shape[1]
                block[tile.columns if is_whole else (tile.columns[:, None], rows)] = density[:, 0]
            np.subtract(self._backend.to_numpy(block).T, jacobian, densities[part], dtype=float)

        self._score(vectors, leaders, fill)
        return densities

    def best(self, vectors: Floats) -> Indices:
        """The column of highest density for each prior and query, as (priors, queries)."""
        columns = np.empty((self._priors, len(vectors)), np.int64)

        def fill(part: slice, found: Densities) -> None:
            columns[:, part] = self._argmax(found, part.stop - part.start)

        # Under a grid few columns lose everywhere, and the bounds cost as much as they save.
        winner = Leaders([np.arange(len(self._means))], 1) if self._priors == 1 else None
        self._score(vectors, winner, fill)
        return columns

    def _score(
        self, vectors: Floats, leaders: Leaders | None, take: Callable[[slice, Densities], None]
    ) -> None:
        """Hand each chunk's densities to `take`: all, or if it pays, those that may lead."""
        sample = vectors[:: len(vectors) // _PROBES + 1]
        if leaders and (bounds := self._cheapest_bounds(sample, leaders)):
            evaluate = partial(self._pruned_densities, bounds, leaders)
            # Pruning leaves each tile few queries, so it takes longer chunks.
            size = min(4 * _CHUNK_QUERIES, _BUFFER_NUMBERS // 2 // len(self._means))
        else:
            evaluate, size = partial(self._all_densities), self._chunk_queries

        def score(part: slice) -> None:
            take(part, evaluate(*self._whiten(vectors[part])))

        self._backend.map(score, chunks(len(vectors), size), "scoring")

    def _whiten(self, vectors: Floats) -> tuple[Tensor, Tensor]:
        """The whitened queries (n, d), and their squared distances to each x̄ (columns, n)."""
        backend = self._backend
        queries = (backend.floats(vectors, "float64") - self._origin) @ self._whitener
        return backend.floats(queries), self._means.distances(queries)

    def _argmax(self, densities: Densities, count: int) -> Indices:
        xp = self._backend.xp
        top = self._backend.floats(np.full((self._priors, count), -np.inf))
        winner = self._backend.indices(np.zeros(top.shape))
        for rows, tile, density in densities:
            highest = xp.amax(density, axis=0)
            prior, query = xp.where(highest > top[:, rows])
            top[prior, rows[query]] = highest[prior, query]
            winner[prior, rows[query]] = tile.columns[density[:, prior, query].argmax(axis=0)]
        return self._backend.to_numpy(winner)

    def _cheapest_bounds(self, sample: Floats, leaders: Leaders) -> Bounds | None:
        """Those that leave the fewest projections for a sample of the queries, if any pay.

        Pruned tiles cannot share projections, so pruning must save over half of them.
        """
        whitened = self._whiten(sample)
        heights = np.array([math.prod(tile.basis.shape[:2]) for tile in self._tiles])
        cheapest, least = None, 0.5 * heights.sum()
        for rank, bounds in zip(_BOUND_RANKS, self._bounds, strict=True):
            counts = [len(rows) for rows in self._survivors(bounds, leaders, *whitened)]
            if (work := heights @ counts / len(sample) + (rank + 1) * len(self._means)) < least:
                cheapest, least = bounds, work
        return cheapest

    def _survivors(
        self, bounds: Bounds, leaders: Leaders, queries: Tensor, distances: Tensor
    ) -> list[Tensor]:
        """For each tile, the queries at which one of its columns may lead."""
        alive = bounds.may_lead(queries, distances, *leaders)
        return [self._backend.xp.where(alive[tile.columns].any(axis=0))[0] for tile in self._tiles]

    def _pruned_densities(
        self, bounds: Bounds, leaders: Leaders, queries: Tensor, distances: Tensor
    ) -> Densities:
        xp, survivors = self._backend.xp, self._survivors(bounds, leaders, queries, distances)
        for tile, rows in zip(self._tiles, survivors, strict=True):
            if len(rows):
                projections, own = (
                    tile.project(xp, queries[rows]),
                    distances[tile.columns[:, None], rows],
                )
                yield rows, tile, tile.log_density(xp, projections, own)

    def _all_densities(self, queries: Tensor, distances: Tensor) -> Densities:
        """Every tile at every query. Surrogates reuse their species' projections."""
        xp, rows = self._backend.xp, self._backend.indices(np.arange(len(queries)))
        starts, mixing = self._shared_projections
        buffer = self._backend.empty(starts[-1], len(queries))
        for index, tile in enumerate(self._tiles):
            if index in mixing:
                mixer, sources, deltas = mixing[index]
                along_deltas = (deltas @ queries.T).reshape(len(mixer), -1, len(queries))
                projections = xp.concat([mixer @ buffer[sources], along_deltas], axis=1)
            else:
                kept = (
                    buffer[starts[index] : starts[index + 1]] if index + 1 < len(starts) else None
                )
                projections = tile.project(xp, queries, kept)
            yield rows, tile, tile.log_density(xp, projections, distances[tile.columns])

    @cached_property
    def _shared_projections(self) -> tuple[list[int], dict[int, tuple[Tensor, Tensor, Tensor]]]:
        """How to get the surrogates' projections from those of their species.

        A surrogate's scatter Σᵢ Sᵢ is spanned by its species' eigenvectors, so its projections are
        linear combinations of theirs, which cost far less than projecting again.

        Returns the row at which each species tile starts in a buffer of projections. Returns also,
        for each surrogate tile that can use the buffer, the coefficients of the combinations, the
        buffer's rows that they apply to, and the tile's δ, which are still projected directly.
        """
        statistics, backend = self._statistics, self._backend
        species = len(statistics.counts)
        starts, mixing, buffer_rows = [0], {}, {}
        for index, tile in enumerate([] if self._local_prior else self._tiles):
            columns, height = backend.to_numpy(tile.columns), tile.basis.shape[1]
            if columns[0] < species:
                for place, column in enumerate(columns):
                    rank = len(statistics.scatters.eigenvalues[column])
                    buffer_rows[column] = starts[-1] + place * height + np.arange(rank)
                starts.append(starts[-1] + len(columns) * height)
                continue
            mixers = [statistics.pooled.mixers[column - species] for column in columns]
            if all(mixer.size for mixer in mixers):
                groups = (statistics.members[column - species] for column in columns)
                sources = [np.concatenate([buffer_rows[i] for i in group]) for group in groups]
                most = max(map(len, sources))
                mixing[index] = (
                    backend.floats(padded(mixers, (tile.rank, most))),
                    backend.indices(padded(sources, (most,), int)),
                    tile.basis[:, tile.rank :].reshape(-1, statistics.width),
                )
        return starts, mixing

    @cached_property
    def _chunk_queries(self) -> int:
        per_query = self._shared_projections[0][-1] + 3 * len(self._means)
        most = _CHUNK_QUERIES if self._priors == 1 else _CHUNK_QUERIES // 2
        return int(np.clip(_BUFFER_NUMBERS // per_query, 64, most))

    @cached_property
    def _bounds(self) -> list[Bounds]:
        return [Bounds(self._ppds, self._tiles, self._backend, rank) for rank in _BOUND_RANKS]


def best_over_grid(
    statistics: Statistics, vectors: Floats, priors: Sequence[Prior], **options: Any
) -> Indices:
    """`Scorer.best` for any number of priors, in bounded memory."""
    order = sorted(range(len(priors)), key=lambda i: (priors[i].kappa0, priors[i].kappa1))
    columns = np.empty((len(priors), len(vectors)), np.int64)
    for part in chunks(len(priors), _GRID_PRIORS):
        scorer = Scorer(statistics, [priors[i] for i in order[part]], **options)
        columns[order[part]] = scorer.best(vectors)
    return columns


def _group_by_rank(ppd: StudentTs, priors: int) -> list[Indices]:
    """Group columns into tiles, in order of rank so that little is padded."""
    heights = np.array([len(v) for v in ppd.scatters.eigenvalues]) + ppd.deltas.shape[1]
    most = np.clip(_TILE_SCORES // priors, 1, _TILE_COLUMNS)
    groups: list[list[int]] = [[]]
    for column in np.argsort(heights, kind="stable"):
        size = len(groups[-1])
        if size and (size >= most or (size + 1) * heights[column] > _TILE_ROWS):
            groups.append([])
        groups[-1].append(int(column))
    return [np.array(group) for group in groups]
