"""Measures that need whole rows of scores, gathered a slice of queries at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zslab.data.task import Trial
from zslab.evaluate.accuracy import mean_per_class
from zslab.evaluate.hubness import skewness
from zslab.runtime.arrays import Array, Floats, Indices

TOP_K = (2, 3, 5)
_CURVE_POINTS = 400


class Leaders(NamedTuple):
    """The scores that matter in a row: the `depth` highest of each group of columns."""

    groups: Sequence[Indices]
    depth: int


class Ranking:
    """Keeps a few numbers per query, and all the scores only if asked to."""

    def __init__(self, trial: Trial, keep_scores: bool = False) -> None:
        self._trial = trial
        count, task = len(trial.truth), trial.task
        self.scores = np.empty((count, len(task.candidates)), np.float32) if keep_scores else None
        is_seen = np.isin(task.candidates, task.seen)
        self._groups = [np.flatnonzero(kind) for kind in (is_seen, ~is_seen) if kind.any()]
        self._own = np.searchsorted(task.candidates, trial.truth) % len(task.candidates)
        self._is_candidate = task.candidates[self._own] == trial.truth
        self._rank = np.empty(count, int)
        self._occurrences = np.zeros(len(task.candidates), int)
        self._margin = np.empty(count)  # of the best seen candidate over the best unseen one
        self._right_in_group = np.empty(count, bool)

    @property
    def leaders(self) -> Leaders | None:
        """The scores that `add` needs, unless it keeps them all. Any other may be −∞."""
        return Leaders(self._groups, max(TOP_K)) if self.scores is None else None

    def add(self, rows: slice, scores: Floats) -> None:
        if self.scores is not None:
            self.scores[rows] = scores
        own, is_candidate, each = self._own[rows], self._is_candidate[rows], np.arange(len(scores))
        best = scores.argmax(axis=1)
        self._occurrences += np.bincount(best, minlength=scores.shape[1])
        wrong = best != own
        others, bar = scores[wrong], scores[each, own][wrong, None]
        earlier = np.arange(scores.shape[1]) < own[wrong, None]  # as argmax breaks ties
        rank = np.zeros(len(scores), int)
        rank[wrong] = ((others > bar) | ((others == bar) & earlier)).sum(axis=1)
        self._rank[rows] = np.where(is_candidate, rank, np.iinfo(int).max)
        if len(self._groups) == 2:
            seen, unseen = (group[scores.take(group, 1).argmax(axis=1)] for group in self._groups)
            self._margin[rows] = scores[each, seen] - scores[each, unseen]
            self._right_in_group[rows] = ((seen == own) | (unseen == own)) & is_candidate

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
