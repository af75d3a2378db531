"""The papers' metrics, in per cent."""

import numpy as np

from zslab.data.task import Trial
from zslab.runtime.arrays import Floats, Indices, Mask


def per_class(truth: Indices, right: Mask) -> tuple[Indices, Indices, Floats]:
    """Each true answer, how often it is asked, and how often it is got right."""
    answers, which, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return answers, counts, 100 * np.bincount(which, right, len(answers)) / counts


def mean_per_class(truth: Indices, right: Mask) -> float:
    """Wan et al., Eq 1. A new species' answer is its genus, so those average over genera."""
    return float(per_class(truth, right)[2].mean())


def harmonic(seen: float, unseen: float) -> float:
    """Wan et al., Eq 2."""
    return 2 * seen * unseen / (seen + unseen) if seen + unseen else 0.0


class AccuracyScorer:
    """Scores any number of predictions against one trial's true answers."""

    def __init__(self, trial: Trial) -> None:
        self._truth = trial.truth
        seen = trial.is_seen
        self._parts = {"seen": seen, "unseen": ~seen}
        if "barcodes" in trial.task.queries:
            library = set(trial.task.train.views["barcodes"])
            copied = np.array([read in library for read in trial.task.queries["barcodes"]])
            self._parts["seen_no_copy"] = seen & ~copied

    def __call__(self, predicted: Indices) -> dict[str, float]:
        """Those of `seen`, `unseen`, `seen_no_copy` and `harmonic` that have queries."""
        right = predicted == self._truth
        metrics = {
            name: mean_per_class(self._truth[rows], right[rows])
            for name, rows in self._parts.items()
            if rows.any()
        }
        if "seen" in metrics and "unseen" in metrics:
            # First, since MLflow's comparison opens on the first metric.
            return {"harmonic": harmonic(metrics["seen"], metrics["unseen"]), **metrics}
        return metrics


def headline(metrics: dict[str, float], prefix: str = "") -> str:
    """The key of the metric that settings are chosen by."""
    return f"{prefix}harmonic" if f"{prefix}harmonic" in metrics else f"{prefix}unseen"
