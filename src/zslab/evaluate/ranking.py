"""Measures that need whole rows of scores, gathered a slice of queries at a time."""

import numpy as np

from zslab.data.task import Trial
from zslab.evaluate.accuracy import mean_per_class
from zslab.evaluate.hubness import occurrences, skewness
from zslab.runtime.arrays import Array, Floats, Indices

TOP_K = (2, 3, 5)
HUB_K = 1
_CURVE_POINTS = 400


class Ranking:
    """Keeps a few numbers per query, and all the scores only if asked to."""

    def __init__(self, trial: Trial, keep_scores: bool = False) -> None:
        self._trial = trial
        count, task = len(trial.truth), trial.task
        self.scores = np.empty((count, len(task.candidates)), np.float32) if keep_scores else None
        self._is_seen = np.isin(task.candidates, task.seen)
        self._rank = np.empty(count, int)
        self._occurrences = np.zeros(len(task.candidates), int)
        self._query_is_seen = trial.is_seen
        self._margin = np.empty(count)  # of the best seen candidate over the best unseen one
        self._right_in_group = np.empty(count, bool)

    def add(self, rows: slice, scores: Floats) -> None:
        if self.scores is not None:
            self.scores[rows] = scores
        truth = self._trial.truth[rows]
        right = self._trial.task.candidates == truth[:, None]
        own = np.where(right, scores, -np.inf).max(axis=1, keepdims=True)
        earlier = self._trial.task.candidates < truth[:, None]
        ahead = (scores > own) | ((scores == own) & earlier)  # as argmax breaks ties
        self._rank[rows] = ahead.sum(axis=1)
        self._occurrences += occurrences(scores, HUB_K)
        if self._is_seen.any():
            best = [scores[:, side].max(axis=1) for side in (self._is_seen, ~self._is_seen)]
            self._margin[rows] = best[0] - best[1]
            same_group = self._is_seen == self._query_is_seen[rows, None]
            self._right_in_group[rows] = ~(ahead & same_group).any(axis=1) & right.any(axis=1)

    def metrics(self) -> dict[str, float]:
        """Top-k accuracy per class, and the area under the seen–unseen curve, in per cent."""
        truth, seen = self._trial.truth, self._trial.is_seen
        metrics = {
            f"{name}_top{k}": mean_per_class(truth[rows], self._rank[rows] < k)
            for name, rows in (("seen", seen), ("unseen", ~seen))
            for k in TOP_K
            if rows.any()
        }
        if seen.any():
            _, seen_accuracy, unseen_accuracy = self._curve()
            metrics["curve_area"] = float(np.trapezoid(seen_accuracy, unseen_accuracy)) / 100
        return metrics

    def accuracy(self) -> float:
        return mean_per_class(self._trial.truth, self._rank == 0)

    def hubness(self) -> float:
        return skewness(self._occurrences)

    def curve(self) -> Floats:
        """(points, 3): a further penalty on seen classes, seen accuracy, unseen accuracy."""
        whole = np.column_stack(self._curve())
        return whole[np.unique(np.linspace(0, len(whole) - 1, _CURVE_POINTS).astype(int))]

    def best_penalty(self) -> tuple[float, float]:
        """The highest H under any penalty on seen classes' scores, and that penalty."""
        penalties, seen, unseen = self._curve()
        harmonic = 2 * seen * unseen / np.maximum(seen + unseen, 1e-12)
        best = int(harmonic.argmax())
        return float(harmonic[best]), float(penalties[best])

    def _curve(self) -> tuple[Floats, Floats, Floats]:
        """As the penalty passes a query's margin, its answer turns from seen to unseen."""
        margins, step = np.unique(self._margin, return_inverse=True)
        passed: list[Array] = []
        for rows in (self._trial.is_seen, ~self._trial.is_seen):
            worth = _class_weights(self._trial.truth[rows]) * self._right_in_group[rows]
            passed.append(np.cumsum(np.bincount(step[rows] + 1, worth, len(margins) + 1)))
        edges = np.concatenate([margins[:1] - 1e-6, margins, margins[-1:] + 1e-6])
        return (edges[:-1] + edges[1:]) / 2, passed[0][-1] - passed[0], passed[1]


def _class_weights(truth: Indices) -> Floats:
    """What each query adds to accuracy averaged over classes."""
    _, which, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return 100 / (len(counts) * counts[which])
