"""Whether one method beats another by more than the choice of classes explains."""

from collections.abc import Mapping, Sequence

import numpy as np

from zslab.evaluate.accuracy import harmonic
from zslab.runtime.arrays import Floats, chunks

# Of one run: "seen" or "unseen" → a class's name → its accuracy.
ClassAccuracies = Mapping[str, Mapping[str, float]]

LEVEL = 95  # per cent
_RESAMPLES = 10_000
_HELD_COUNTS = 1 << 22  # resamples × classes


def paired_interval(
    first: Sequence[ClassAccuracies], second: Sequence[ClassAccuracies]
) -> tuple[float, float]:
    """The percentile bootstrap interval of the first method's mean score less the second's.

    A run's score is H, or its unseen accuracy if it has no seen classes. Classes are drawn with
    replacement, the seen apart from the unseen. One draw serves every run of both methods, so that
    further seeds, or splits with the same classes, do not pass for further classes.
    """
    runs, random = [*first, *second], np.random.default_rng(0)
    kinds = [kind for kind in ("seen", "unseen") if all(kind in run for run in runs)]
    means = [_resampled_means([run[kind] for run in runs], random) for kind in kinds]
    with np.errstate(invalid="ignore"):
        scores = np.vectorize(harmonic)(*means) if len(means) == 2 else means[0]
    of_first, of_second = np.split(scores, [len(first)], axis=1)
    differences = of_first.mean(axis=1) - of_second.mean(axis=1)
    low, high = np.nanpercentile(differences, [50 - LEVEL / 2, 50 + LEVEL / 2])
    return float(low), float(high)


def _resampled_means(runs: Sequence[Mapping[str, float]], random: np.random.Generator) -> Floats:
    """(resamples, runs) mean accuracy. It is NaN where a draw has none of a split's classes."""
    names = sorted({name for run in runs for name in run})
    accuracy = np.array([[run.get(name, 0.0) for run in runs] for name in names])
    is_asked = np.array([[name in run for run in runs] for name in names], float)
    means, even = np.empty((_RESAMPLES, len(runs))), np.full(len(names), 1 / len(names))
    for rows in chunks(_RESAMPLES, max(_HELD_COUNTS // len(names), 1)):
        counts = random.multinomial(len(names), even, len(means[rows])).astype(float)
        with np.errstate(invalid="ignore"):
            means[rows] = (counts @ accuracy) / (counts @ is_asked)
    return means
