import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hmean, skew
from sklearn.metrics import recall_score

from zslab.data.protocols import Generalized, OpenSet
from zslab.evaluate.accuracy import AccuracyScorer
from zslab.evaluate.diagnostics import Diagnostics, cluster_vote
from zslab.evaluate.hubness import proposition_1
from zslab.evaluate.ranking import Ranking


def recall(truth, predicted):
    return 100 * recall_score(truth, predicted, labels=np.unique(truth), average="macro")


@given(st.integers(0, 99))
def test_marks_are_macro_recalls_and_their_harmonic_mean(small, seed):
    trial, random = OpenSet(seed=seed).trial(small), np.random.default_rng(seed)
    truth, seen = trial.truth, trial.truth < len(small.classes)
    predicted = np.where(random.random(len(truth)) < 0.6, truth, random.permutation(truth))
    novel = seen & ~np.isin(trial.task.queries["barcodes"], trial.task.train.views["barcodes"])
    expected = {
        name: recall(truth[rows], predicted[rows])
        for name, rows in (("seen", seen), ("unseen", ~seen), ("seen_no_copy", novel))
    }
    expected["harmonic"] = hmean([expected["seen"], expected["unseen"]])
    assert AccuracyScorer(trial)(predicted) == pytest.approx(expected)


def test_ranks_hubs_and_the_curve_are_brute_force_s(small):
    trial = Generalized().trial(small)
    candidates, truth, seen = trial.task.candidates, trial.truth, trial.is_seen
    scores = np.random.default_rng(0).normal(size=(len(truth), len(candidates))) + 2 * (
        candidates == truth[:, None]
    )
    ranking = Ranking(trial)
    for rows in (slice(0, 50), slice(50, None)):
        ranking.add(rows, scores[rows])

    among = (candidates[np.argsort(-scores)[:, :3]] == truth[:, None]).any(axis=1)
    assert ranking.metrics()["unseen_top3"] == pytest.approx(
        recall(truth[~seen], np.where(among, truth, -1)[~seen])
    )
    assert ranking.hubness() == pytest.approx(
        skew(np.bincount(scores.argmax(1), minlength=len(candidates)))
    )

    def at(penalty):
        return AccuracyScorer(trial)(
            candidates[(scores - penalty * np.isin(candidates, trial.task.seen)).argmax(1)]
        )

    curve = [at(penalty) for penalty in np.linspace(-6, 6, 600)]
    best, penalty = ranking.best_penalty()
    assert at(penalty)["harmonic"] == pytest.approx(best)
    assert best >= max(point["harmonic"] for point in curve) - 1e-9
    area = np.trapezoid([p["seen"] for p in curve], [p["unseen"] for p in curve]) / 100
    assert ranking.metrics()["curve_area"] == pytest.approx(area, abs=0.1)


def test_a_ranking_needs_only_its_leaders_and_breaks_ties_as_argmax_does(small):
    trial = Generalized().trial(small)
    candidates, truth = trial.task.candidates, trial.truth
    scores = np.random.default_rng(0).normal(size=(len(truth), len(candidates)))
    scores = (scores + 1.5 * (candidates == truth[:, None])).round(1)
    whole, pruned, leading = Ranking(trial), Ranking(trial), np.full_like(scores, -np.inf)
    for group in pruned.leaders.groups:
        floor = np.sort(scores[:, group])[:, -pruned.leaders.depth, None]
        leading[:, group] = np.where(scores[:, group] >= floor, scores[:, group], -np.inf)
    whole.add(slice(None), scores)
    pruned.add(slice(None), leading)
    assert (pruned.metrics(), pruned.hubness()) == (whole.metrics(), whole.hubness())
    assert whole.accuracy() == pytest.approx(recall(truth, candidates[scores.argmax(axis=1)]))
    assert Ranking(trial, keep_scores=True).leaders is None


def test_each_cluster_votes_for_its_majority():
    truth, membership = np.array([0, 0, 1, 1, 1, 2]), np.array([0, 0, 0, 1, -1, 1])
    assert cluster_vote(truth, membership) == pytest.approx(100 * (1 + 1 / 3 + 0) / 3)


def test_two_swapped_centres_are_two_wrong_matches(small):
    trial = Generalized().trial(small)
    real = np.eye(len(small.classes))
    first, second = trial.task.unseen[:2]
    centres, count = real.copy(), len(trial.task.unseen)
    centres[[first, second]] = real[[second, first]]
    found = Diagnostics(trial)({"queries": real[trial.truth], "centres": centres})
    expected = {
        "unseen_accuracy": 100 - 200 / count,
        "right_matches": count - 2,
        "centre_distance": 2 * 2**0.5 / count,
    }
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(("n", "d", "alpha"), [(10, 1.0, 1.0), (100, 0.5, 2.0)])
def test_proposition_1(n, d, alpha):
    sampled, formula = proposition_1(n, d, alpha)
    assert sampled == pytest.approx(formula, rel=0.02)
