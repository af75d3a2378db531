"""Default settings give right answers on data that they were not chosen on."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.feature_selection import VarianceThreshold
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

from zslab.data.dataset import Classes, Dataset, Holdout
from zslab.data.protocols import Conventional, OpenSet
from zslab.data.sources.simulator import Simulated
from zslab.embed import standardise
from zslab.embed.standardise import Standardiser
from zslab.experiment.config.plan import plan
from zslab.models.centres import space
from zslab.models.centres.sinkhorn import SinkhornWarning, sinkhorn
from zslab.models.tuning import fit_model
from zslab.runtime.cache import Cache
from zslab.runtime.context import Context

SHORT = "model.steps=30"


@cache
def configured(overrides):
    return plan(overrides.split()).jobs[0].config


def fitted(overrides, task):
    """The classifier that the command line's words give, and the queries as it takes them."""
    config = configured(f"embedder=features {overrides}")
    if config.model.embedded:
        task = config.embedder.embed(task, Context())
    return fit_model(config.model, task, Context()), task.queries


def answers(overrides, trial):
    classifier, queries = fitted(overrides, trial.task)
    return trial.task.candidates[classifier.scores(queries).argmax(axis=1)]


def accuracy(overrides, trial):
    return 100 * balanced_accuracy_score(trial.truth, answers(overrides, trial))


@cache
def species():
    dataset = Simulated(genera=12, species=48, specimens=8, length=60, features=32).load(Cache())
    return replace(dataset, views={"features": dataset.views["features"]})


def in_other_units(dataset, scale):
    features = dataset.views["features"].astype(np.float64)
    features = np.insert(features + np.linspace(-500, 1000, 32), [0, 5, 5], [7e4, 0, -3], axis=1)
    classes = replace(dataset.classes, attributes=(dataset.classes.attributes + 50) * scale)
    return replace(dataset, views={"features": np.float32(features * scale)}, classes=classes)


@pytest.mark.parametrize(
    "overrides",
    [
        *("model=ridge", "model=ridge model.direction=to_semantic", "model=bzsl", "model=hybrid"),
        *("model=transport", "model=transport_inductive"),
        *(f"model={name} {SHORT}" for name in ("vcl", "cdvsc", "bmvsc", "wdvsc", "dem")),
    ],
)
def test_answers_do_not_depend_on_origin_unit_or_constant_columns(overrides):
    protocol = OpenSet() if "hybrid" in overrides else Conventional()
    trial = protocol.trial(species())
    expected = answers(overrides, trial)
    assert (expected == trial.truth).mean() > 2 / len(trial.task.candidates)
    for scale in (1e-6, 1e6):
        changed = protocol.trial(in_other_units(species(), scale))
        assert (answers(overrides, changed) == expected).mean() > 0.97


def test_standardising_is_scikit_learn_s_with_one_scale(monkeypatch):
    monkeypatch.setattr(standardise, "_CHUNK_VALUES", 20)
    train, queries = np.random.default_rng(0).normal(1e3, [1, 2, 3, 4], size=(2, 30, 4))
    train[:, 1] = 0.1
    varying = VarianceThreshold().fit(train)
    scaler = StandardScaler().fit(varying.transform(train))
    expected = (varying.transform(queries) - scaler.mean_) / scaler.var_.mean() ** 0.5
    np.testing.assert_allclose(Standardiser.of(train)(queries), expected)


def test_a_column_that_varies_only_by_rounding_is_constant():
    rows = np.float32([[1e6, 1e-3], [np.nextafter(np.float32(1e6), np.inf), 3e-3]])
    standard = Standardiser.of(rows)(rows)
    assert standard.dtype == np.float32
    np.testing.assert_allclose(standard, [[-1], [1]], rtol=1e-6)


def test_rows_that_are_all_alike_keep_their_columns():
    assert Standardiser.of(np.full((3, 2), 5))(np.array([[5, 7]])).tolist() == [[0, 2]]


@pytest.mark.parametrize("experiment", ["vcl_released", "wdvsc_released", "osbc_img", "osbc_dic"])
def test_the_papers_recipes_take_features_as_they_are(experiment):
    embedder = configured(f"experiment={experiment}").embedder
    assert not getattr(embedder, "second", embedder).standardise


def uneven_trial(seed, sizes, noise, width=96):
    """Ten directions of noise are shared by all classes, so clusters tend to follow them."""
    random, classes = np.random.default_rng(seed), len(sizes) + 40
    labels = np.repeat(np.arange(classes), [*sizes, *[40] * 40])
    traits = random.normal(size=(classes, 8))
    centres = traits @ random.normal(size=(8, width)) / 8**0.5 + 0.6 * random.normal(
        size=(classes, width)
    )
    shared = random.normal(size=(len(labels), 10)) @ random.normal(size=(10, width)) / 10**0.5
    features = centres[labels] + noise * (random.normal(size=shared.shape) + shared)
    described = Classes(np.arange(classes).astype(str), attributes=traits)
    views, holdouts = {"features": np.float32(features)}, (Holdout(np.arange(len(sizes))),)
    return Conventional().trial(Dataset(np.arange(len(labels)), labels, described, views, holdouts))


@pytest.mark.parametrize("noise", [2, 3.5])
@pytest.mark.parametrize("sizes", [np.geomspace(400, 4, 10).astype(int), [200] * 10 + [2] * 10])
def test_transport_is_no_worse_than_its_inductive_form_on_uneven_classes(sizes, noise):
    for seed in range(4):
        trial = uneven_trial(seed, sizes, noise)
        assert (
            accuracy("model=transport", trial) >= accuracy("model=transport_inductive", trial) - 1
        )


def test_a_large_class_does_not_capture_the_centres_of_small_ones():
    trials = [uneven_trial(seed, np.geomspace(400, 4, 10).astype(int), 3.5) for seed in range(4)]
    refined, inductive = (
        np.mean([accuracy(f"model=transport {setting}", trial) for trial in trials])
        for setting in ("model.step=1", "model.rounds=0")
    )
    assert refined > inductive


def test_transport_still_refines_where_that_helps():
    trial = uneven_trial(0, [60] * 20, 2.5)
    assert accuracy("model=transport", trial) > accuracy("model=transport_inductive", trial) + 5


def test_a_few_classes_are_refined_only_on_request():
    task = uneven_trial(0, [60] * 7, 2.5).task
    assert fitted("model=transport", task)[0].learnt()["step"] == 0
    assert fitted("model=transport model.step=1", task)[0].learnt()["step"] == 1


def test_transport_predicts_from_a_few_signed_attributes():
    random, labels = np.random.default_rng(0), np.arange(24).repeat(12)
    traits = random.normal(size=(24, 6))
    features = (traits @ random.normal(size=(6, 16)))[labels] + random.normal(0, 0.3, (288, 16))
    classes = Classes(np.arange(24).astype(str), attributes=traits)
    dataset = Dataset(np.arange(288), labels, classes, {"features": np.float32(features)})
    trials = (Conventional(seed=seed).trial(dataset) for seed in range(4))
    assert np.mean([accuracy("model=transport", trial) for trial in trials]) > 90


def test_a_step_of_0_is_the_inductive_form():
    trial = uneven_trial(0, [20] * 5, 3)
    unmoved = answers("model=transport model.step=0", trial)
    assert np.array_equal(unmoved, answers("model=transport_inductive", trial))


def test_no_guard_acts_on_many_large_and_even_classes():
    task = uneven_trial(0, [60] * 50, 3, width=600).task
    guarded, plain = (
        fitted(f"model=transport {settings}", task)[0]
        for settings in ("", "model.balance=0.3 model.step=1")
    )
    assert guarded.learnt()["step"] == 1
    np.testing.assert_allclose(guarded.centres, plain.centres, atol=1e-3)


def test_sinkhorn_warns_if_and_only_if_it_misses_its_marginals():
    cost = np.random.default_rng(0).uniform(0, 4, (30, 30))
    with pytest.warns(SinkhornWarning, match=r"structure\.iterations or model\.structure\.epsilon"):
        plan = sinkhorn(cost, 0.01, iterations=10)
    assert np.abs(plan.sum(axis=1) - 1 / 30).sum() > 1e-4
    with warnings.catch_warnings(action="error"):
        plan = sinkhorn(cost, 0.5)
    assert np.abs(plan.sum(axis=1) - 1 / 30).sum() < 1e-4


@pytest.mark.filterwarnings("error::zslab.models.centres.sinkhorn.SinkhornWarning")
def test_wdvsc_s_default_sinkhorn_converges():
    fitted("model=wdvsc model.steps=100", Conventional().trial(species()).task)


def test_a_job_warns_of_sinkhorn_once():
    overrides = "model=wdvsc model.most_steps=30 model.structure.epsilon=1e-3"
    with warnings.catch_warnings(record=True, action="default") as shown:
        fitted(f"{overrides} model.structure.iterations=1", Conventional().trial(species()).task)
    assert [warning.category for warning in shown].count(SinkhornWarning) == 1


def test_the_filter_does_not_depend_on_origin_unit_or_constant_columns():
    def left_out(dataset, share):
        config = configured(f"model=bmvsc model.steps=100 model.filter={share}")
        task = config.embedder.embed(Conventional().trial(dataset).task, Context())
        return ~config.model._related(task, Context())

    expected = left_out(species(), 0.6)
    assert 0.1 < expected.mean() < 0.9
    assert (left_out(in_other_units(species(), 1e6), 0.6) == expected).mean() > 0.97
    with pytest.warns(UserWarning, match="leaves out nothing. Lower it"):
        left_out(species(), 9)


def test_damping_levels_the_widest_within_class_directions():
    random = np.random.default_rng(0)
    labels = np.arange(2000) % 5
    noise = random.normal(size=(2000, 24)) * np.r_[8, 4, np.ones(22)]
    rows = 9 * random.normal(size=(5, 24))[labels] + noise
    damping = space._damping(rows, labels)
    spreads = (noise - noise @ damping.T @ damping).std(axis=0)
    mean_spread = noise.var(axis=0).mean() ** 0.5
    np.testing.assert_allclose(spreads, np.r_[[mean_spread] * 2, np.ones(22)], rtol=0.06)
    assert not len(space._damping(rows[:5], labels[:5]))
