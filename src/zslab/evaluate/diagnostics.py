"""How a fit is doing, judged with the queries' labels. These choose nothing.

An embedder or model shows evaluation any of these arrays, all in its own space:

    closed_set  (queries,) the seen class that a closed-set classifier gives each
    queries     (queries, d) of unit length
    centres     (candidates, d) of unit length
    clusters    (clusters, d) the centres of the queries' clusters
    membership  (queries,) each one's cluster, or −1 if it was left out
"""

from collections.abc import Mapping

import numpy as np

from zslab.data.task import Trial
from zslab.evaluate.accuracy import mean_per_class
from zslab.runtime.arrays import Array, Floats, Indices, chunks, class_means, unit_rows

VOTE = "kmeans_vote_uses_true_labels"
REPORTED = (VOTE, "closed_set")  # these join a job's metrics


def diagnose(trial: Trial, snapshot: Mapping[str, Array], fresh: set[str]) -> dict[str, float]:
    """The diagnostics that the `fresh` arrays of the snapshot change."""
    found = {}
    if "closed_set" in fresh and trial.is_seen.any():
        found["closed_set"] = 100 * float(
            (snapshot["closed_set"] == trial.truth)[trial.is_seen].mean()
        )
    if "membership" in fresh:
        found[VOTE] = cluster_vote(trial.truth, snapshot["membership"])
    if "centres" in fresh:
        found |= _of_centres(trial, snapshot)
    return found


def cluster_vote(truth: Indices, membership: Indices) -> float:
    """Accuracy if every cluster took its majority class: a bound, since it reads the labels."""
    return mean_per_class(truth, majority(truth, membership)[membership] == truth)


def majority(truth: Indices, membership: Indices) -> Indices:
    """Each cluster's commonest true class, and a last −1 for the queries that are in none."""
    clusters = range(membership.max() + 1)
    votes = [np.bincount(truth[membership == cluster], minlength=1) for cluster in clusters]
    return np.array([*(vote.argmax() for vote in votes), -1])


def nearest(queries: Floats, centres: Floats) -> Indices:
    parts = chunks(len(queries), 4096)
    return np.concatenate([(queries[rows] @ centres.T).argmax(axis=1) for rows in parts])


def _of_centres(trial: Trial, snapshot: Mapping[str, Array]) -> dict[str, float]:
    from scipy.optimize import linear_sum_assignment

    candidates, unseen = trial.task.candidates, ~trial.is_seen
    queries, truth, centres = snapshot["queries"][unseen], trial.truth[unseen], snapshot["centres"]
    right = candidates[nearest(queries, centres)] == truth
    predicted = centres[np.searchsorted(candidates, np.unique(truth))]
    squared = np.maximum(2 - 2 * predicted @ unit_rows(class_means(queries, truth)).T, 0)
    rows, matched = linear_sum_assignment(squared)
    return {
        "unseen_accuracy": mean_per_class(truth, right),
        "right_matches": float((rows == matched).sum()),
        "centre_distance": float(np.sqrt(squared.diagonal()).mean()),
    }
