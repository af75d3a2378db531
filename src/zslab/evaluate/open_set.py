"""How well known species are told from new ones, whatever the threshold."""

import numpy as np

from zslab.data.task import Trial
from zslab.runtime.arrays import Floats, Mask


class OpenSetScorer:
    """AUROC and OSCR of an `open_set` trial, gathered a slice of queries at a time.

    A query's confidence is the score of its best seen species less that of its best new one. The
    model itself calls it known where that is not negative. Every query counts equally.
    """

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._confidence = np.empty(len(trial.truth))
        self._is_right = np.empty(len(trial.truth), bool)  # its best seen species is the true one

    def add(self, rows: slice, scores: Floats) -> None:
        task = self._trial.task
        seen, new = np.split(scores, [len(task.candidates) - len(task.genera)], axis=1)
        best_seen, best_new = seen.max(axis=1), new.max(axis=1)
        differ = best_seen != best_new  # Both may be infinite.
        self._confidence[rows] = np.where(differ, best_seen, 0) - np.where(differ, best_new, 0)
        self._is_right[rows] = task.candidates[seen.argmax(axis=1)] == self._trial.truth[rows]

    def metrics(self) -> dict[str, float]:
        """`auroc` and `oscr` in per cent, if there are queries of both kinds.

        OSCR is the area under the curve of Dhamija et al. 2018: the share of known queries that
        are accepted and named rightly, against the share of new ones that are accepted.
        """
        is_known = self._trial.is_seen
        if is_known.all() or not is_known.any():
            return {}
        wins = _share_below(self._confidence, is_known)
        return {
            "auroc": 100 * float(wins.mean()),
            "oscr": 100 * float((wins * self._is_right[is_known]).mean()),
        }


def _share_below(confidence: Floats, is_known: Mask) -> Floats:
    """For each known query, the share of new ones with a lower confidence. A tie counts half."""
    known, new = confidence[is_known], np.sort(confidence[~is_known])
    return (new.searchsorted(known, "left") + new.searchsorted(known, "right")) / (2 * len(new))
