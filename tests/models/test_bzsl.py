import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_t
from sklearn.base import clone
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from tests import reference
from zslab import BZSL, UserError
from zslab.evaluate.ranking import Leaders
from zslab.models.bayesian import scorer
from zslab.models.bayesian.prior import Prior
from zslab.models.bayesian.shortlist import Shortlist
from zslab.models.bayesian.statistics import summarise
from zslab.models.bayesian.surrogates import by_attributes


def problem(seed, sizes, d, genera, scale=1.0, duplicates=False, constant=False, queries=40):
    random = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    genus = random.integers(genera, size=len(sizes))
    centres = 2 * random.normal(size=(genera, d))[genus] + random.normal(size=(len(sizes), d))
    X = centres[y] + random.normal(size=(len(y), d)) * random.uniform(0.3, 1, d)
    Q = centres[random.integers(len(sizes), size=queries)] + random.normal(size=(queries, d))
    if duplicates:
        repeats = np.flatnonzero(y[1:] == y[:-1])[1::2]
        X[repeats + 1] = X[repeats]
    if constant and d > 1:
        X[:, 0] = 3.0
    names = np.array([f"s{i:03d}" for i in y]), np.array([f"g{i:03d}" for i in genus[y]])
    return scale * (X + 5), *names, scale * (np.vstack([Q, X[:5]]) + 5)


def assert_same_but_for_ties(predicted, model, expected, tolerance):
    column = {name: i for i, name in enumerate(model.columns_)}
    chosen = expected[np.arange(len(expected)), [column[name] for name in predicted]]
    np.testing.assert_allclose(chosen, expected.max(axis=1), rtol=tolerance)


problems = st.builds(
    problem,
    seed=st.integers(0, 99),
    sizes=st.lists(st.sampled_from([1, 1, 2, 3, 7, 90]), max_size=9).map(lambda rest: [4, *rest]),
    d=st.sampled_from([1, 2, 5, 70]),
    genera=st.integers(1, 6),
    scale=st.sampled_from([1.0, 1e-6, 1e6]),
    duplicates=st.booleans(),
    constant=st.booleans(),
)
priors = st.fixed_dictionaries(
    {
        "kappa0": st.sampled_from([0.01, 0.1, 1]),
        "kappa1": st.sampled_from([0.05, 1, 25]),
        "m": st.sampled_from([3, 25, 500]),
        "s": st.sampled_from([0.1, 1, 10]),
        "shrinkage": st.sampled_from([0.01, 1]),
        "local_prior": st.booleans(),
    }
)


@given(problems, priors)
def test_densities_are_the_equations(data, prior):
    X, y, genus, Q = data
    prior |= {"m": prior["m"] * X.shape[1]}
    expected = reference.log_density(X, y, genus, Q, **prior)
    for precision, tolerance in (("float64", 1e-8), ("auto", 1e-4)):
        model = BZSL(**prior, precision=precision).fit(X, y, genus=genus)
        np.testing.assert_allclose(model.log_density(Q), expected, rtol=tolerance)
        assert_same_but_for_ties(model.predict(Q), model, expected, tolerance)


@given(problems, priors)
def test_a_shortlist_has_the_equations_odds(data, prior):
    X, y, genus, Q = data
    prior |= {"m": prior["m"] * X.shape[1], "local_prior": False}
    labels, of_row = (np.unique(names, return_inverse=True)[1] for names in (y, genus))
    members = [np.unique(labels[of_row == g]) for g in range(of_row.max() + 1)]
    shortlist = Shortlist(
        summarise(X, labels, members, prior["shrinkage"]),
        Prior(**{name: prior[name] for name in Prior.model_fields}),
    )
    expected = np.split(reference.log_density(X, y, genus, Q, **prior), [labels.max() + 1], axis=1)
    random = np.random.default_rng(0)
    asked = [random.integers(family.shape[1], size=(len(Q), 3)) for family in expected]
    found = np.hstack(shortlist.log_densities(Q, *asked))
    chosen = np.hstack([np.take_along_axis(*pair, 1) for pair in zip(expected, asked, strict=True)])
    # Whitening adds one constant to every density.
    np.testing.assert_allclose(found - found[:, :1] + chosen[:, :1], chosen, rtol=1e-4)


def test_the_transcription_s_student_t_is_scipy_s():
    X, y, _, Q = problem(0, [5, 6], 3, 1)
    mean, shape, dof = reference.Textbook(X, y, 0.1, 10, 20, 1).eq37("s000")
    expected = multivariate_t(mean, shape, dof).logpdf(Q)
    np.testing.assert_allclose(reference.student_t(Q, mean, shape, dof), expected)


@pytest.mark.parametrize("device", ["cpu", torch.device("cpu")], ids=["numpy", "torch"])
def test_pruning_tiles_threads_and_grids_change_no_answer(device):
    sizes = np.random.default_rng(0).integers(1, 30, 150)
    X, y, genus, Q = problem(1, sizes, 64, 50, queries=1100)
    values = itertools.product([0.1, 1], [1, 10], [128, 6400], [0.5, 5])
    grid = [dict(zip(("kappa0", "kappa1", "m", "s"), point, strict=True)) for point in values]
    with threadpool_limits(2):
        model = BZSL(device=device).fit(X, y, genus=genus)
        together = model.predict_grid(Q, grid)
        for setting, predicted in list(zip(grid, together, strict=True))[1::5]:
            expected = reference.log_density(X, y, genus, Q, **setting)
            model.set_params(**setting)
            np.testing.assert_allclose(model.log_density(Q), expected, rtol=1e-4)
            for answers in (predicted, model.predict(Q)):
                assert_same_but_for_ties(answers, model, expected, 1e-5)


@pytest.mark.parametrize("device", ["cpu", torch.device("cpu")], ids=["numpy", "torch"])
def test_pruning_keeps_the_leading_densities_of_each_group(device, monkeypatch):
    monkeypatch.setattr(scorer, "_TILE_SCORES", 4)
    X, y, genus, Q = problem(1, [12] * 150, 64, 50, queries=100)
    labels, of_row = (np.unique(names, return_inverse=True)[1] for names in (y, genus))
    members = [np.unique(labels[of_row == g]) for g in range(of_row.max() + 1)]
    prior = Prior(m=6400)
    expected = reference.log_density(X, y, genus, Q, **dict(prior))
    groups = [np.arange(150), np.arange(153, expected.shape[1]), np.arange(150, 153)]
    fitted = scorer.Scorer(summarise(X, labels, members, 0), [prior], device=device)
    found = fitted.log_density(Q, Leaders(groups, 5))
    kept = np.isfinite(found)
    assert kept.mean() < 0.5
    np.testing.assert_allclose(found[kept], expected[kept], rtol=1e-4)
    for group in groups:
        assert np.take_along_axis(kept[:, group], (-expected[:, group]).argsort()[:, :5], 1).all()


def test_a_grid_may_vary_shrinkage_and_be_given_as_tuples():
    X, y, genus, Q = problem(2, [3] * 12, 30, 4)
    model = BZSL(shrinkage=0.01).fit(X, y, genus=genus)
    shrunk, point = model.predict_grid(Q, [{"shrinkage": 5}, (1, 1, "2d", 5)])
    assert list(shrunk) == list(BZSL(shrinkage=5).fit(X, y, genus=genus).predict(Q))
    assert list(point) == list(BZSL(1, 1, 60, 5, 0.01).fit(X, y, genus=genus).predict(Q))
    assert list(shrunk) != list(model.predict(Q))


def test_a_singular_w_takes_the_least_shrinkage():
    X, y, genus, Q = problem(3, [2, 2, 3], 20, 2)
    model = BZSL(m=100).fit(X, y, genus=genus)
    expected = reference.log_density(
        X, y, genus, Q, kappa0=0.1, kappa1=10, m=100, s=0.5, shrinkage=1e-6
    )
    assert model.shrinkage_ == 1e-6
    np.testing.assert_allclose(model.log_density(Q), expected, rtol=1e-4)


@pytest.mark.parametrize("copies", [1, 3])
def test_species_that_never_vary_are_still_told_apart(copies):
    X, y, genus, _ = (np.repeat(a, copies, axis=0) for a in problem(4, [1] * 8, 6, 3))
    assert list(BZSL().fit(X, y, genus=genus).predict(X)) == list(y)


def test_a_genus_is_never_mistaken_for_a_species_of_the_same_label():
    X, y, genus, _ = problem(5, [4] * 4, 3, 2)
    model = BZSL().fit(X, numbered(y), genus=numbered(genus))
    assert list(model.columns_) == [0, 1, 2, 3, "new species of 0", "new species of 1"]


def numbered(labels):
    return np.unique(labels, return_inverse=True)[1]


LABELLINGS = {
    "strings": lambda y, g: (y, g),
    "colliding strings": lambda y, g: (numbered(y).astype(str), numbered(g).astype(str)),
    "colliding integers": lambda y, g: (numbered(y), numbered(g)),
    "distinct integers": lambda y, g: (numbered(y).astype(np.uint8), 1000 + numbered(g)),
    "integers and strings": lambda y, g: (numbered(y), g),
    "strings and integers": lambda y, g: (y, numbered(g)),
    "floats": lambda y, g: (1.0 * numbered(y), numbered(g)),
    "lists": lambda y, g: (numbered(y).tolist(), g.tolist()),
    "objects": lambda y, g: (numbered(y).astype(object), g.astype(object)),
    "nullable": lambda y, g: (pd.Series(numbered(y), dtype="Int64"), pd.Series(g, dtype="string")),
    "categories": lambda y, g: (pd.Categorical(y), pd.DataFrame({"g": pd.Categorical(g)})),
}


@pytest.mark.parametrize("labelling", LABELLINGS)
def test_scores_and_searches_are_the_same_whatever_the_labels(labelling):
    X, y, genus, _ = problem(8, [6] * 9, 4, 3)
    grid, folds = {"s": [50, 1]}, list(StratifiedKFold(3).split(X, y))
    expected = GridSearchCV(BZSL(), grid, cv=folds).fit(X, y, genus=genus)
    right = expected.predict(X) == y
    assert set(expected.predict(X)) & set(genus)

    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1], columns=list("abcd"))
    species, genera = LABELLINGS[labelling](y, genus)
    model = BZSL(s=1).fit(frame, species, genus=genera)
    assert model.score(frame, species) == right.mean()
    weights = np.arange(len(X))
    assert model.score(frame, species, weights) == np.average(right, weights=weights)
    search = GridSearchCV(BZSL(), grid, cv=folds, error_score="raise")
    search.fit(frame, species, genus=genera)
    assert (search.best_params_, search.best_score_) == ({"s": 1}, expected.best_score_)


@pytest.mark.parametrize("labelling", ["colliding strings", "distinct integers", "categories"])
def test_predictions_suit_scikit_learn_s_metrics(labelling):
    X, y, genus, _ = problem(8, [6] * 9, 4, 3)
    species, genera = LABELLINGS[labelling](y, genus)
    model = BZSL(s=1).fit(X, species, genus=genera)
    assert accuracy_score(species, model.predict(X)) == model.score(X, species) < 1


@pytest.mark.parametrize(
    ("species", "genus", "message"),
    [
        (["a", "b", None], "ggg", "y has missing"),
        (["a", "b", 3], "ggg", "mixes types"),
        ("abc", ["g", "g", np.nan], "genus has missing"),
        ("abc", [1, 1, np.nan], "genus has NaN"),
        ("abc", "gg", "one genus per row"),
    ],
)
def test_unusable_labels_are_named(species, genus, message):
    with pytest.raises(UserError, match=message):
        BZSL().fit(np.eye(3), list(species), genus=list(genus))


def test_labels_of_another_type_are_not_scored_as_all_wrong():
    with pytest.raises(UserError, match="as it was given"):
        BZSL().fit(np.eye(2), [0, 1]).score(np.eye(2), ["0", "1"])


def test_probabilities_and_decisions_follow_the_columns():
    X, y, genus, Q = problem(9, [5] * 6, 3, 2)
    densities = reference.log_density(X, y, genus, Q, **dict(Prior(m=25 * 3)))
    for genera, width in ((genus, 8), (None, 6)):
        model, odds = BZSL().fit(X, y, genus=genera), np.exp(densities[:, :width])
        assert list(model.columns_) == [*np.unique(y), *np.unique(genus)][:width]
        np.testing.assert_allclose(model.decision_function(Q), densities[:, :width])
        np.testing.assert_allclose(model.predict_proba(Q), odds / odds.sum(axis=1, keepdims=True))
        assert list(model.columns_[model.predict_proba(Q).argmax(axis=1)]) == list(model.predict(Q))


def test_a_local_prior_needs_genera_even_in_a_grid():
    X, y, _, Q = problem(9, [5] * 6, 3, 2)
    with pytest.raises(UserError, match="pass genus="):
        BZSL().fit(X, y).predict_grid(Q, [{"local_prior": True}])


@parametrize_with_checks([BZSL()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_it_clones_and_pickles_like_any_estimator():
    X, y, genus, Q = problem(6, [4] * 5, 3, 2)
    model = BZSL(m="5d").fit(X, y, genus=genus)
    predicted = list(model.predict(Q))
    assert list(pickle.loads(pickle.dumps(model)).predict(Q)) == predicted
    assert list(clone(model).fit(X, y, genus=genus).predict(Q)) == predicted


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"m": 4}, r"d \+ 1 = 4"),
        ({"m": "1d"}, "must exceed"),
        ({"kappa0": 0}, "kappa0=0"),
        ({"s": np.nan}, "s=nan"),
    ],
)
def test_impossible_settings_are_named(setting, message):
    X, y, genus, _ = problem(7, [4] * 3, 3, 2)
    with pytest.raises(UserError, match=message):
        BZSL(**setting).fit(X, y, genus=genus)


def test_a_species_in_two_genera_is_named():
    X, y, genus, _ = problem(7, [4] * 3, 3, 1)
    genus[0] = "odd"
    with pytest.raises(UserError, match="s000"):
        BZSL().fit(X, y, genus=genus)


def test_a_taken_set_of_neighbours_swaps_its_last():
    seen, unseen = np.array([[0.0], [1], [3], [7]]), np.array([[0.1], [0.2], [0.3], [6.9]])
    members = by_attributes(seen, unseen, 2)
    assert [list(group) for group in members] == [[0, 1], [0, 2], [0, 3], [3, 2]]
