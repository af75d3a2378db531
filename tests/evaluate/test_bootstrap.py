"""SciPy's bootstrap is the truth."""

import numpy as np
import pytest
from scipy.stats import bootstrap, hmean

from zslab.evaluate.bootstrap import paired_interval

RANDOM = np.random.default_rng(0)
# (methods, classes): the two methods find the same classes hard.
SEEN, UNSEEN = (RANDOM.uniform(20, 80, n) + RANDOM.normal(0, 6, (2, n)) for n in (40, 15))


def run(**kinds):
    return {kind: {f"{kind} {i}": x for i, x in enumerate(row)} for kind, row in kinds.items()}


def scipy_s(difference, *counts):
    samples = [np.arange(count) for count in counts]
    found = bootstrap(samples, difference, n_resamples=30_000, method="percentile", random_state=0)
    return pytest.approx(tuple(found.confidence_interval), abs=0.15)


def test_a_difference_in_accuracy():
    expected = scipy_s(lambda rows, axis: (UNSEEN[0] - UNSEEN[1])[rows].mean(axis), 15)
    assert paired_interval([run(unseen=UNSEEN[0])], [run(unseen=UNSEEN[1])]) == expected


def test_a_difference_in_h_which_repeated_runs_do_not_narrow():
    def difference(seen, unseen, axis):
        return np.subtract(*hmean([SEEN[:, seen].mean(axis), UNSEEN[:, unseen].mean(axis)]))

    first, second = (run(seen=SEEN[method], unseen=UNSEEN[method]) for method in (0, 1))
    assert paired_interval([first], [second]) == scipy_s(difference, 40, 15)
    assert paired_interval([first] * 3, [second] * 3) == pytest.approx(
        paired_interval([first], [second])
    )


def test_splits_with_other_classes_are_paired_each_with_its_own():
    first = [{"unseen": {"a": 10, "b": 30}}, {"unseen": {"c": 90}}]
    second = [{"unseen": {"a": 7, "b": 27}}, {"unseen": {"c": 85}}]
    assert paired_interval(first, second) == pytest.approx((4, 4))
