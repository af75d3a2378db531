from statistics import harmonic_mean, mean

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from zslab import BZSL, UserError
from zslab.data.protocols import OpenSet
from zslab.evaluate.model_selection import OpenSetSplit, open_set_scorer

GRID = {"kappa1": [10, 100]}


@pytest.fixture(scope="module")
def data(small):
    genus = small.classes.genus[small.labels]
    return small.views["features"], small.classes.names[small.labels], small.classes.genera[genus]


def brute_force_h(model, X, y, genus, train, test):
    predicted = model.fit(X[train], y[train], genus=genus[train]).predict(X[test])
    seen, unseen = {}, {}
    for row, answer in zip(test, predicted, strict=True):
        marks, truth = (seen, y[row]) if y[row] in y[train] else (unseen, genus[row])
        marks.setdefault(truth, []).append(float(answer == truth))
    return harmonic_mean([mean(map(mean, marks.values())) for marks in (seen, unseen)])


@pytest.fixture(scope="module")
def expected(data):
    """H for each setting of GRID, on each of two splits."""
    splits = list(OpenSetSplit(2).split(*data))
    scores = [[brute_force_h(BZSL(kappa1=k), *data, *s) for s in splits] for k in GRID["kappa1"]]
    assert 0 < mean(scores[0]) < mean(scores[1]) < 1
    return np.array(scores)


def test_splits_are_the_protocol_s(small, data):
    splits = list(OpenSetSplit(3, query_share=0.4, random_state=7).split(*data))
    assert len(splits) == 3
    for seed, (train, test) in enumerate(splits, 7):
        cut = OpenSet(seed=seed, query_share=0.4).cut(small)
        assert (list(train), list(test)) == (list(cut.train), list(cut.queries))


def test_a_generator_gives_new_splits_at_each_call(data):
    splitter = OpenSetSplit(1, random_state=np.random.RandomState(0))
    [(first, _)], [(second, _)] = splitter.split(*data), splitter.split(*data)
    assert list(first) != list(second)


@pytest.mark.parametrize(
    ("routing", "jobs"), [(False, None), (True, None), (False, 2), (True, 2)], ids=str
)
def test_a_search_tunes_h(data, expected, routing, jobs):
    X, y, genus = data
    scoring = open_set_scorer(y, genus)
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(BZSL(), GRID, cv=OpenSetSplit(2), scoring=scoring, n_jobs=jobs)
        search.fit(X, y, genus=genus, groups=genus)
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], expected.mean(axis=1))
    assert search.best_params_ == {"kappa1": 100}
    assert list(search.best_estimator_.genera_) == sorted(set(genus))


@pytest.mark.parametrize("numbered", ["species", "genus", "species genus"])
def test_h_is_the_same_for_integers_in_pandas(data, expected, numbered):
    X, *names = data
    table = pd.DataFrame({"species": names[0], "genus": names[1]}, np.arange(len(X))[::-1])
    for column in numbered.split():
        table[column] = np.unique(table[column], return_inverse=True)[1]
    scores = cross_val_score(
        BZSL(kappa1=100),
        pd.DataFrame(X, table.index),
        table.species,
        groups=table.genus,
        params={"genus": table.genus},
        cv=OpenSetSplit(2),
        scoring=open_set_scorer(table.species, table.genus),
    )
    np.testing.assert_allclose(scores, expected[1])


def test_a_genus_may_have_the_label_of_a_species_that_was_held_out():
    X = np.array([0, 0.2, 2, 2.2, 9, 9.2, 0.1, 1.1, 10.5])[:, None]
    y, genus = np.array([0, 0, 1, 1, 2, 2, 0, 7, 8]), np.array([8, 8, 8, 8, 7, 7, 8, 8, 7])
    model = BZSL(kappa0=0.001, kappa1=0.02).fit(X[:6], y[:6], genus=genus[:6])
    assert list(model.predict(X[6:])) == [0, 8, 7]
    assert open_set_scorer(y, genus)(model, X[6:], y[6:]) == 1


@pytest.mark.parametrize(("routing", "key"), [(False, "bzsl__genus"), (True, "genus")])
def test_a_pipeline_is_tuned_too(data, expected, routing, key):
    X, y, genus = data
    pipeline = make_pipeline(FunctionTransformer(), BZSL())
    grid, scoring = {"bzsl__kappa1": GRID["kappa1"]}, open_set_scorer(y, genus)
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(pipeline, grid, cv=OpenSetSplit(2), scoring=scoring)
        search.fit(X, y, groups=genus, **{key: genus})
    assert search.best_score_ == pytest.approx(expected[1].mean())


def test_mistakes_name_their_remedy(data):
    X, y, genus = data
    train, test = next(OpenSetSplit().split(*data))
    model = BZSL().fit(X[train], y[train], genus=genus[train])
    no_genera = make_pipeline(BZSL()).fit(X[train], y[train])
    scorer = open_set_scorer(y, genus)
    for mistake, message in (
        (lambda: next(OpenSetSplit().split(X, y)), "groups=genus"),
        (lambda: next(OpenSetSplit().split(X, y, y)), "no genus has 2 species"),
        (lambda: next(OpenSetSplit(query_share=1).split(*data)), "query_share=1"),
        (lambda: OpenSetSplit(0), "n_splits=0"),
        (lambda: scorer(no_genera, X[test], y[test]), "Pass genus="),
        (lambda: scorer(model, X[train], y[train]), "cv=OpenSetSplit"),
        (lambda: open_set_scorer(y[train], genus[train])(model, X[test], y[test]), "of all rows"),
    ):
        with pytest.raises(UserError, match=message):
            mistake()
