"""How a fit is doing, measured with the queries' labels. These choose nothing.

An embedder or model may show evaluation any of these arrays, in its own space:

    closed_set   (queries,) the seen class that a closed-set classifier gives each
    queries      (queries, d) of unit length
    basis        (d, r) orthonormal, if `centres` are given as coordinates in it
    centres      (candidates, d or r) of unit length
    clusters     (clusters, d) the centres of the queries' clusters
    membership   (queries,) each one's cluster, or −1 if it was left out
    proportions  (candidates,) the estimated share of the queries

`queries` and `membership` may go on with a task's unrelated rows.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from zslab.data.task import Trial
from zslab.evaluate.accuracy import mean_per_class
from zslab.runtime.arrays import (
    Array,
    Floats,
    Indices,
    chunks,
    class_means,
    rows_by_label,
    unit_rows,
)

VOTE = "cluster_vote_uses_true_labels"
LEFT_OUT = ("queries_left_out", "unrelated_left_out")  # of the clusters, in per cent
REPORTED = (VOTE, "closed_set", *LEFT_OUT)  # these join a job's metrics
_POOLED = ("queries", "membership")
_ENOUGH_PAIRS = 100_000_000  # of a query and a candidate


class Diagnostics:
    def __init__(self, trial: Trial) -> None:
        self._trial, self._is_seen = trial, trial.is_seen
        self._shown: dict[str, Array] = {}

    def __call__(self, arrays: Mapping[str, Array]) -> dict[str, float]:
        """Take the arrays, and give the diagnostics that they change."""
        truth = self._trial.truth
        found: dict[str, float] = {}
        if "membership" in arrays:
            left_out = np.split(arrays["membership"] < 0, [len(truth)])
            if any(part.any() for part in left_out):
                shares = zip(LEFT_OUT, left_out, strict=True)
                found |= {name: 100 * float(part.mean()) for name, part in shares if len(part)}
        arrays = {k: v[: len(truth)] if k in _POOLED else v for k, v in arrays.items()}
        self._shown |= arrays
        if "closed_set" in arrays and self._is_seen.any():
            found["closed_set"] = 100 * float((arrays["closed_set"] == truth)[self._is_seen].mean())
        if "membership" in arrays:
            found[VOTE] = cluster_vote(truth, arrays["membership"])
        if "centres" in arrays and np.isfinite(arrays["centres"]).all():
            found |= self._of_centres(arrays["centres"])
        return found

    def snapshot(self) -> dict[str, Array]:
        """The last of each array that is small enough to keep."""
        kept = {k: v for k, v in self._shown.items() if k not in ("queries", "basis", "closed_set")}
        if "basis" in self._shown:
            kept["centres"] = kept["centres"] @ self._shown["basis"].T
        return kept

    def _of_centres(self, centres: Floats) -> dict[str, float]:
        from scipy.optimize import linear_sum_assignment

        queries, truth, real = self._unseen
        candidates = self._trial.task.candidates
        nearest = [(queries[rows] @ centres.T).argmax(axis=1) for rows in chunks(len(truth), 4096)]
        predicted = centres[np.searchsorted(candidates, np.unique(truth))]
        squared = np.maximum(2 - 2 * predicted @ real.T, 0)
        rows, matched = linear_sum_assignment(squared)
        return {
            "unseen_accuracy": mean_per_class(truth, candidates[np.concatenate(nearest)] == truth),
            "right_matches": float((rows == matched).sum()),
            "centre_distance": float(np.sqrt(squared.diagonal()).mean()),
        }

    @cached_property
    def _unseen(self) -> tuple[Floats, Indices, Floats]:
        """The unseen classes' queries, their truth, and their real centres.

        Of a very large task's queries, each class keeps an even sample.
        """
        queries, truth = self._shown["queries"][~self._is_seen], self._trial.truth[~self._is_seen]
        real = unit_rows(class_means(queries, truth))
        step = len(truth) * len(self._trial.task.candidates) // _ENOUGH_PAIRS + 1
        kept = np.sort(np.concatenate([rows[::step] for rows in rows_by_label(truth, 0)]))
        queries, truth = queries[kept], truth[kept]
        if (basis := self._shown.get("basis")) is not None:
            queries, real = queries @ basis, real @ basis
        return queries, truth, real


def cluster_vote(truth: Indices, membership: Indices) -> float:
    """Accuracy if every cluster took its majority class: no model, since it reads the labels."""
    votes = majority(truth, membership, membership.max() + 1)
    return mean_per_class(truth, votes[membership] == truth)


def majority(truth: Indices, membership: Indices, clusters: int) -> Indices:
    """Each cluster's commonest class, and a last −1 for the queries that were left out."""
    votes = [np.bincount(truth[membership == c], minlength=1) for c in range(clusters)]
    return np.array([*(vote.argmax() for vote in votes), -1])
