"""Clustering the queries, and leaving out those that belong to no class."""

import warnings
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import PositiveInt
from threadpoolctl import threadpool_limits

from zslab.data.task import Task, attributes, vectors
from zslab.models.centres.space import Problem
from zslab.runtime.arrays import Floats, Indices, Mask, chunks, unit_rows
from zslab.runtime.context import Context
from zslab.runtime.settings import Settings

_MOST_PAIRS = 10_000_000  # queries × clusters, past which K-means works on mini-batches
_TRIALS = 8  # rows that are tried for each seed of mini-batch K-means
_DRAWN_TOGETHER = 16  # seeds whose trials share a matrix product; fewer towards the end


class Clustering(Settings):
    """How the queries are clustered, into one cluster for each candidate.

    Parameters
    ----------
    method : {"kmeans", "spectral", "auto"}
        "auto" is spectral, unless the task is so large that K-means works on mini-batches.
    starts : int
        The number of random starts of K-means.
    components : int or None
        Cluster on this many of the queries' principal axes. None clusters in the full space.
    """

    method: Literal["kmeans", "spectral", "auto"] = "kmeans"
    starts: PositiveInt = 10
    components: PositiveInt | None = 128

    def membership(self, queries: Floats, count: int, context: Context) -> Indices:
        key = (self, queries, count, context.seed)
        return context.cache.fetch(
            np.ndarray, key, lambda: self._cluster(queries, count, context.seed)
        )

    def _cluster(self, queries: Floats, count: int, seed: int) -> Indices:
        """On one thread, since K-means sums in the order that its threads finish."""
        from sklearn.cluster import KMeans, MiniBatchKMeans, SpectralClustering
        from sklearn.decomposition import PCA

        options = {"n_clusters": count, "n_init": self.starts, "random_state": seed}
        is_large = len(queries) * count > _MOST_PAIRS
        # It warns of duplicate rows, or a graph in pieces.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            if self.components and self.components < min(queries.shape):
                pca = PCA(self.components, iterated_power=3, random_state=seed)
                queries = unit_rows(pca.fit_transform(queries))
            if is_large and self.method != "spectral":
                batches = {"batch_size": 4096, "init_size": 3 * count, "reassignment_ratio": 0}
                return MiniBatchKMeans(**options, **batches, init=_seeds).fit_predict(queries)
            if self.method == "kmeans" or count >= len(queries):
                return KMeans(**options).fit_predict(queries)
            graph = {"affinity": "nearest_neighbors", "n_neighbors": min(10, len(queries) - 1)}
            return SpectralClustering(**options, **graph).fit_predict(queries)


def _seeds(rows: Floats, count: int, random_state: np.random.RandomState) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007), with several seeds' trials drawn at once.

    scikit-learn's reads all the rows for each seed, which takes minutes for thousands of them.
    """
    norms = np.einsum("ij,ij->i", rows, rows)

    def distances(chosen: Indices) -> Floats:
        return np.maximum(-2 * rows[chosen] @ rows.T + norms + norms[chosen, None], 0)

    seeds = [random_state.randint(len(rows))]
    nearest = distances(np.array(seeds))[0]
    while left := count - len(seeds):
        shape = (min(left // _DRAWN_TOGETHER + 1, _DRAWN_TOGETHER), _TRIALS)
        totals = nearest.cumsum(dtype=float)
        drawn = np.searchsorted(totals[:-1], random_state.uniform(0, totals[-1], shape))
        for trials, after in zip(drawn, distances(drawn.ravel()).reshape(*shape, -1), strict=True):
            best = np.minimum(after, nearest, out=after).sum(axis=1).argmin()
            seeds.append(trials[best])
            nearest = after[best]
    return rows[seeds]


def from_least_values(task: Task) -> Task:
    """The task with each feature and attribute measured from its least value in training.

    The filter compares angles, so it needs an origin outside the rows, as the paper's rectified
    features have. This gives them their own back, however they were shifted.
    """
    least = vectors(task.train.views).min(axis=0)
    side = attributes(task)
    classes = replace(task.classes, attributes=side - side[task.seen].min(axis=0))
    views = {"features": vectors(task.train.views) - least}
    train = replace(task.train, views=views, classes=classes)
    queries = {"features": vectors(task.pool) - least}
    return replace(task, train=train, queries=queries, unrelated=None)


def related(queries: Floats, predicted: Floats, problem: Problem, share: float) -> Mask:
    """Queries within `share` of the largest seen image-to-centre distance of a predicted centre.

    Distances are squared, as in the losses.
    """
    least_cosine = np.einsum("ij,ij->i", problem.train, problem.centres[problem.labels]).min()
    nearest = [(queries[rows] @ predicted.T).max(axis=1) for rows in chunks(len(queries), 4096)]
    return 1 - np.concatenate(nearest) <= share * (1 - least_cosine)
