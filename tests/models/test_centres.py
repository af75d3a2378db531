import itertools
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from sklearn.datasets import make_blobs
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge as PlainRidge
from sklearn.metrics import adjusted_rand_score, recall_score
from sklearn.preprocessing import normalize

from tests.support import read_json, read_tsv, write_features
from zslab.data.dataset import Holdout
from zslab.data.protocols import Conventional, Generalized
from zslab.data.sources.simulator import Simulated
from zslab.embed.base import Features
from zslab.evaluate import validation
from zslab.evaluate.accuracy import AccuracyScorer
from zslab.models.centres import clustering, regression, shares, space
from zslab.models.centres.regression import predict_centres
from zslab.models.centres.ridge import Ridge
from zslab.models.centres.sinkhorn import sinkhorn
from zslab.models.centres.space import Problem
from zslab.models.centres.structure import Chamfer, Matching, Wasserstein
from zslab.models.centres.transport import Transport
from zslab.models.tuning import fit_model
from zslab.runtime.cache import Cache
from zslab.runtime.context import Context, Observer
from zslab.training import centre_module
from zslab.training.centres import CentreModel


def cost_of(seed, rows, columns):
    points = normalize(np.random.default_rng(seed).normal(size=(rows + columns, 4)))
    return cdist(points[:rows], points[rows:], "sqeuclidean")


costs = st.builds(cost_of, st.integers(0, 99), st.integers(1, 6), st.integers(1, 6))


class Recorder(Observer):
    def __init__(self):
        self.arrays, self.losses = {}, []

    def log(self, step, values):
        self.losses.append(values["loss"])

    def inspect(self, step, arrays):
        self.arrays |= arrays


def embedded(dataset, protocol):
    trial = protocol.trial(dataset)
    return replace(trial, task=Features().embed(trial.task, Context()))


def marks(model, trial, context=None):
    scores = fit_model(model, trial.task, context or Context()).scores(trial.task.queries)
    return AccuracyScorer(trial)(trial.task.candidates[scores.argmax(axis=1)])


@given(costs)
def test_chamfer_sums_nearest_neighbours_both_ways(cost):
    expected = sum(map(min, cost.tolist())) + sum(map(min, cost.T.tolist()))
    assert (Chamfer().plan(cost) * cost).sum() == pytest.approx(expected)


@given(costs)
def test_matching_is_the_cheapest_of_all(cost):
    wide = cost if cost.shape[0] <= cost.shape[1] else cost.T
    choices = itertools.permutations(range(wide.shape[1]), len(wide))
    expected = min(wide[range(len(wide)), choice].sum() for choice in choices)
    assert (Matching().plan(cost) * cost).sum() == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:Sinkhorn did not converge")
@given(costs, st.sampled_from([0.1, 0.5]))
def test_sinkhorn_is_pot_s(cost, epsilon):
    marginals = [np.full(size, 1 / size) for size in cost.shape]
    expected = ot.sinkhorn(*marginals, cost, epsilon, "sinkhorn_log", numItermax=300)
    np.testing.assert_allclose(Wasserstein(epsilon=epsilon).plan(cost), expected, atol=3e-3)


def test_sinkhorn_survives_an_epsilon_that_underflows():
    cost, uniform = cost_of(0, 8, 8) + 1, np.full(8, 1 / 8)
    plan = sinkhorn(cost, 1e-3, iterations=20_000)
    assert (plan * cost).sum() == pytest.approx(ot.emd2(uniform, uniform, cost), rel=2e-3)


def test_the_loss_is_vcl_plus_beta_times_the_structure(small):
    trial, seen = embedded(small, Conventional()), {}
    for beta in (0, 0.5):
        model = CentreModel(structure=Chamfer(), beta=beta, noise=0, steps=1, learning_rate=1e-12)
        model.fit(trial.task, Context(observer=(recorder := Recorder())))
        seen[beta] = recorder.losses[0]
    cost = cdist(recorder.arrays["centres"], recorder.arrays["clusters"], "sqeuclidean")
    assert seen[0.5] - seen[0] == pytest.approx(
        0.5 * (cost.min(0).sum() + cost.min(1).sum()), rel=1e-4
    )


def test_validation_says_when_to_stop(small):
    task = embedded(small, Conventional()).task
    assert fit_model(CentreModel(patience=50), task, Context()).learnt()["steps"] < 500


def test_an_inner_training_ends_on_a_plateau_or_far_behind_its_rival():
    def last_step(tracker, curve):
        trainer = SimpleNamespace(sanity_checking=False, should_stop=False)
        for step in range(10, 2001, 10):
            point = centre_module.ValidationPoint(step, curve(step), 0)
            tracker.on_validation_batch_end(trainer, None, point)
            if trainer.should_stop:
                break
        return step

    # Nine points are averaged, so the middle of the first window that is level is step 340.
    first = centre_module.BestStep(100)
    assert last_step(first, lambda step: min(step, 300) / 2 + step / 10_000) == 450
    for lag, expected in ((3, 100), (1, 450)):
        later = centre_module.BestStep(100, first, margin=2)
        assert last_step(later, lambda step, lag=lag: min(step, 300) / 2 - lag) == expected


def test_a_large_plan_serves_several_steps(small, monkeypatch):
    trial, costs, plan = embedded(small, Conventional()), [], Matching.plan
    monkeypatch.setattr(centre_module, "_PLANNED_PAIRS", len(trial.task.unseen) ** 2 // 4)
    monkeypatch.setattr(Matching, "plan", lambda *a: costs.append(a[1]) or plan(*a))
    assert marks(CentreModel(structure=Matching(), beta=5e-4, steps=50), trial)["unseen"] > 50
    assert len(costs) == 10


def test_what_does_not_depend_on_beta_is_done_once(small, monkeypatch):
    calls, task = [], embedded(small, Conventional()).task
    for owner, name in ((space, "_fitted_space"), (clustering.Clustering, "_cluster")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, f=real: calls.append(f.__name__) or f(*a))
    for beta in (0.1, 0.2):
        model = CentreModel(structure=Chamfer(), beta=beta, most_steps=10)
        fit_model(model, task, Context(cache=Cache(Path("cache"), 10**9)))
    assert calls == ["_fitted_space", "_cluster"] * 2  # for the inner task, and for the task


def test_validation_drops_a_beta_that_harms_and_else_keeps_the_first(small):
    task = embedded(small, Conventional()).task

    def chosen(**settings):
        model = CentreModel(structure=Matching(), most_steps=40, **settings)
        return fit_model(model, task, Context()).learnt()["beta"]

    assert chosen(beta=None, betas=(1e3, 1e-4)) == 1e-4
    assert chosen(beta=None, betas=(0, 1e-9)) == 0
    assert chosen(beta=1e3, betas=(1e-4,), steps=1) == 1e3


def test_the_filter_leaves_unrelated_rows_out_of_the_clusters(zslab, small):
    width = small.views["features"].shape[1]
    np.save("junk.npy", np.random.default_rng(0).normal(size=(30, width)))
    options = ["model=bmvsc", "model.filter=0.9", "model.steps=100", "hydra.run.dir=out"]
    data = ["dataset=features", f"dataset.path={write_features(small)}", "unrelated=junk.npy"]
    assert "unrelated filtered 100.00" in zslab("run", *data, *options)

    left_out = np.load("out/snapshot.npz")["membership"] < 0
    assert len(read_tsv("out/predictions.tsv")) == len(left_out)
    assert len(left_out) == len(Conventional().trial(small).truth)
    metrics = read_json("out/metrics.json")
    assert metrics["test/queries_left_out"] == pytest.approx(100 * left_out.mean())
    assert left_out.mean() < 0.2
    assert "embedder=features" in zslab.fails("run", "unrelated=junk.npy")


def test_unrelated_rows_are_learnt_from_as_queries_are_and_never_answered(small):
    task = Conventional().trial(small).task
    real = task.queries["features"]
    junk = np.random.default_rng(0).normal(size=real.shape).astype(np.float32)
    hidden, mixed, clean = (
        Features(pca=20).embed(replace(task, **change), Context())
        for change in (
            {"unrelated": {"features": junk}},
            {"queries": {"features": np.vstack([real, junk])}},
            {},
        )
    )
    assert len(hidden.queries["features"]) == len(real)
    centres = [Transport(step=1).fit(task, Context()).centres for task in (hidden, mixed, clean)]
    assert np.array_equal(centres[0], centres[1])
    assert not np.allclose(centres[0], centres[2], atol=0.01)


@pytest.mark.parametrize("direction", ["to_visual", "to_semantic"])
def test_ridge_is_scikit_learn_s(direction, small):
    task = embedded(small, Conventional()).task
    X, Q = normalize(task.train.views["features"]), normalize(task.queries["features"])
    A, plain = normalize(small.classes.attributes), PlainRidge(2.0, fit_intercept=False)
    if direction == "to_visual":
        expected = cdist(Q, plain.fit(A[task.train.labels], X).predict(A[task.unseen]))
    else:
        expected = cdist(plain.fit(X, A[task.train.labels]).predict(Q), A[task.unseen])
    scores = (
        Ridge(direction=direction, strength=2, centred=False)
        .fit(task, Context())
        .scores(task.queries)
    )
    assert list(scores.argmax(axis=1)) == list(expected.argmin(axis=1))


@pytest.mark.parametrize(("landmarks", "cosine"), [(1000, 0.9999), (33, 0.95)])
def test_predicted_centres_are_kernel_ridge_s(small, monkeypatch, landmarks, cosine):
    monkeypatch.setattr(regression, "_LANDMARKS", landmarks)
    problem = Problem.of(embedded(small, Conventional()).task, 0.1)
    plain = KernelRidge(0.05, kernel="rbf", gamma=0.5).fit(problem.seen_attributes, problem.centres)
    expected = normalize(plain.predict(problem.candidate_attributes))
    assert (predict_centres(problem, 0.05).centres * expected).sum(axis=1).min() > cosine


def test_transport_estimates_uneven_class_sizes():
    dataset = Simulated(genera=15, species=50, specimens=150, length=60).load(Cache())
    order = np.argsort(np.bincount(dataset.labels))
    trial = embedded(replace(dataset, holdouts=(Holdout(order[4::5]),)), Conventional())
    refined = marks(Transport(step=1), trial, Context(observer=(recorder := Recorder())))
    real = np.unique(trial.truth, return_counts=True)[1] / len(trial.truth)
    assert real.max() > 10 * real.min()
    assert np.abs(recorder.arrays["proportions"] - real).sum() < np.abs(0.1 - real).sum() / 2
    assert refined["unseen"] > marks(Transport(step=1, balance=1), trial)["unseen"]


def test_the_tuned_penalty_gives_unseen_classes_their_chance(simulated):
    trial = embedded(simulated, Generalized())
    biased, fair = (marks(Transport(rounds=0, seen_penalty=p), trial) for p in (0, None))
    assert fair["unseen"] > biased["unseen"] + 5
    assert fair["harmonic"] > biased["harmonic"]


def test_transport_s_assignment_is_a_softmax_however_it_is_cut(monkeypatch):
    monkeypatch.setattr(shares, "_CHUNK_PAIRS", 1)
    random = np.random.default_rng(0)
    queries, centres = (normalize(random.normal(size=(n, 6))) for n in (9000, 9))
    potential, moving = random.normal(size=9), np.arange(9) % 2 == 0
    expected = softmax(queries @ centres.T / 0.1 + potential, axis=1)
    seen = shares.SeenOdds.of(queries, centres[~moving] / 0.1)
    rival = seen.log_total(potential[~moving])
    sizes, sums, left = shares.assign(queries, centres[moving] / 0.1, potential[moving], rival)
    np.testing.assert_allclose(sizes, expected.sum(axis=0)[moving])
    np.testing.assert_allclose(sums, (expected.T @ queries)[moving])
    np.testing.assert_allclose(seen.sizes(potential[~moving], left), expected.sum(axis=0)[~moving])


def test_seen_odds_too_many_to_keep_stay_near_the_softmax(monkeypatch):
    monkeypatch.setattr(shares, "_KEPT_PAIRS", 2000 * 100)
    random = np.random.default_rng(0)
    queries, centres = (normalize(random.normal(size=(n, 16))) for n in (2000, 400))
    potential, seen = random.normal(0, 0.3, 400), shares.SeenOdds.of(queries, centres / 0.04)
    logits = queries @ centres.T / 0.04 + potential
    assert 0 < seen.kept.nnz <= 2000 * 100
    np.testing.assert_allclose(seen.log_total(potential), logsumexp(logits, axis=1), atol=0.03)
    sizes = seen.sizes(potential, np.ones(2000))
    np.testing.assert_allclose(sizes, softmax(logits, axis=1).sum(axis=0), rtol=0.05)


def test_a_large_trial_is_judged_on_an_even_sample(small, monkeypatch):
    monkeypatch.setattr(validation, "_ENOUGH_PAIRS", 1)
    trial = embedded(small, Conventional())
    monkeypatch.setattr(validation, "_ENOUGH_QUERIES", len(trial.truth) // 3)
    classifier = Ridge().fit(trial.task, Context())
    predicted = trial.task.candidates[classifier.scores(trial.task.queries).argmax(axis=1)]
    truth = trial.truth[::3]
    expected = recall_score(truth, predicted[::3], labels=np.unique(truth), average="macro")
    [found] = Ridge().validate_options([Ridge()], trial, Context())
    assert found.score == pytest.approx(100 * expected)


@pytest.mark.parametrize("method", ["kmeans", "auto"])
def test_mini_batches_find_plain_clusters(method, monkeypatch):
    monkeypatch.setattr(clustering, "_MOST_PAIRS", 1)
    points, truth = make_blobs(600, 20, centers=6, random_state=0)
    found = clustering.Clustering(method=method).membership(points, 6, Context())
    assert adjusted_rand_score(truth, found) == 1


def test_sun_s_shape_simulated():
    dataset = Simulated(genera=100, species=717, specimens=20, length=60, attributes=102).load(
        Cache()
    )
    trial = embedded(replace(dataset, holdouts=(Holdout(np.arange(0, 717, 10)),)), Conventional())
    assert len(trial.task.unseen) == 72
    for model in (
        Transport(),
        CentreModel(structure=Wasserstein(epsilon=0.1), beta=0.04, steps=60),
    ):
        assert marks(model, trial)["unseen"] > 50
