"""The attribute models as scikit-learn's users meet them. A job gives the expected values."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import zslab as package
from tests.support import write_features
from zslab.data.sources.features import FeatureFile
from zslab.experiment.config.plan import plan
from zslab.runtime.cache import Cache

CONFIGS = {
    "Ridge": "model=ridge",
    "Transport": "model=transport",
    "AttributeBZSL": "model=bzsl embedder=features",
    **{name: f"model={name.lower()}" for name in ("VCL", "DEM", "CDVSc", "BMVSc", "WDVSc")},
    **{name: f"model={name.lower()}" for name in ("ESZSL", "SAE", "DeViSE", "SJE", "ALE")},
    "CADAVAE": "model=cada_vae",
}
CHECKS = """
    estimator_cloneable estimator_repr estimator_tags_renamed valid_tag_types mixin_order
    no_attributes_set_in_init parameters_default_constructible get_params_invariance set_params
    do_not_raise_errors_in_init_or_set_params estimators_unfitted
"""
RANDOM = np.random.default_rng(0)
A, Y = RANDOM.normal(size=(20, 4)), np.arange(20).repeat(8)
X = (A @ RANDOM.normal(size=(4, 10)))[Y] + RANDOM.normal(0, 0.3, (160, 10))
SEEN = Y < 16


def quick(name):
    """The estimator, and the settings that shorten its training."""
    estimator = getattr(package, name)()
    brief = {"most_steps": 20, "hidden": 16, "epochs": 1}
    settings = {key: value for key, value in brief.items() if key in estimator.get_params()}
    return estimator.set_params(**settings), settings


@pytest.mark.parametrize("name", CONFIGS)
def test_its_defaults_are_its_config_s(name):
    config, estimator = plan(CONFIGS[name].split()).jobs[0].config, getattr(package, name)()
    assert dict(estimator.model_settings()) == dict(config.model)
    assert estimator.embedder_settings() == config.embedder
    assert estimator.random_state == config.seed == config.protocol.seed


@pytest.mark.parametrize(
    ("name", "protocol"),
    [*((name, "generalized") for name in CONFIGS), ("Ridge", "conventional")],
)
def test_it_scores_as_a_job_does(zslab, small, name, protocol):
    estimator, settings = quick(name)
    write_features(small)
    data = ["dataset=features", "dataset.path=features.npz", f"protocol={protocol}"]
    words = [*data, *CONFIGS[name].split(), *(f"model.{k}={v}" for k, v in settings.items())]
    zslab.job(*words, "export_scores=true", "save_model=false")

    dataset = FeatureFile(path=Path("features.npz")).load(Cache())
    task = plan(words).jobs[0].config.protocol.trial(dataset).task
    rows, queries = task.train.views["features"], task.queries["features"]
    estimator.fit(rows, task.train.labels, dataset.classes.attributes, task.candidates, queries)
    expected = np.load("job/scores.npz")["scores"]
    np.testing.assert_allclose(estimator.decision_function(queries), expected, 1e-5, 1e-5)
    assert list(estimator.predict(queries)) == list(task.candidates[expected.argmax(axis=1)])


@pytest.mark.parametrize("holder", ["mapping", "frame", "numbered frame"])
def test_labels_may_be_keys_or_an_index_in_any_order(holder):
    expected = package.Ridge(strength=1).fit(X[SEEN], Y[SEEN], attributes=A).predict(X[~SEEN])
    assert np.mean(expected == Y[~SEEN]) > 0.9
    names = RANDOM.permutation(20) * 7
    names = names if holder == "numbered frame" else np.char.add("class ", names.astype(str))
    attributes = dict(zip(names, A, strict=True)) if holder == "mapping" else pd.DataFrame(A, names)
    frame = pd.DataFrame(X).add_prefix("x")
    fitted = package.Ridge(strength=1).fit(frame[SEEN], pd.Series(names[Y[SEEN]]), attributes)
    assert list(fitted.predict(frame[~SEEN])) == list(names[expected])
    assert list(fitted.classes_) == sorted(names[16:])


@pytest.mark.parametrize("name", ["Ridge", "Transport", "AttributeBZSL", "WDVSc"])
def test_a_clone_and_a_pickle_score_alike(name):
    def fitted(estimator):
        return estimator.fit(X[SEEN], Y[SEEN], attributes=A, queries=X[~SEEN])

    estimator = fitted(quick(name)[0])
    expected = estimator.decision_function(X)
    for copy in (fitted(clone(estimator)), pickle.loads(pickle.dumps(estimator))):
        np.testing.assert_array_equal(copy.decision_function(X), expected)


def test_a_grid_search_over_a_pipeline_scores_held_out_classes():
    pipeline = make_pipeline(StandardScaler(), package.Ridge(random_state=None))
    search = GridSearchCV(pipeline, {"ridge__strength": np.array([1e9, 0.1])}, cv=GroupKFold(4))
    search.set_params(refit=False, error_score="raise").fit(X, Y, groups=Y, ridge__attributes=A)

    def by_hand(train, test):
        scaler = StandardScaler().fit(X[train])
        ridge = package.Ridge(strength=0.1).fit(scaler.transform(X[train]), Y[train], A)
        return np.mean(ridge.predict(scaler.transform(X[test])) == Y[test])

    expected = np.mean([by_hand(*split) for split in GroupKFold(4).split(X, Y, Y)])
    assert search.cv_results_["mean_test_score"][1] == pytest.approx(expected) and expected > 0.7


def test_mistakes_are_named():
    for estimator, arguments, message in (
        (package.Ridge(), {}, "Pass attributes="),
        (package.Transport(), {"attributes": A}, "pass queries="),
        (package.Ridge(), {"attributes": A[:10]}, "y has classes that attributes lacks: 10"),
        (package.Ridge(), {"attributes": A[:16]}, "attributes of an unseen class"),
        (package.Ridge(strength=-1), {"attributes": A}, "strength=-1"),
    ):
        with pytest.raises(package.UserError, match=message):
            estimator.fit(X[SEEN], Y[SEEN], **arguments)


@pytest.mark.parametrize("name", CONFIGS)
def test_scikit_learn_s_checks_of_parameters_pass(name):
    """Each check raises if it fails."""
    estimator = getattr(package, name)()
    for check in CHECKS.split():
        getattr(estimator_checks, f"check_{check}")(name, estimator)
    assert clone(estimator).get_params() == estimator.get_params()


class WithAttributes(package.Ridge):
    """scikit-learn's checks call `fit(X, y)`. This describes y's classes, and two unseen ones."""

    def fit(self, X, y):
        try:
            seen = np.unique(np.asarray(y)).tolist()
        except TypeError:
            seen = []
        labels = [*seen, *(("~1", "~2") if seen and isinstance(seen[0], str) else (98, 99))]
        vectors = np.random.default_rng(0).normal(size=(len(labels), 3))
        return super().fit(X, y, attributes=dict(zip(labels, vectors, strict=True)))


def test_scikit_learn_s_checks_of_fitting_pass_unless_they_expect_seen_classes():
    results = estimator_checks.check_estimator(WithAttributes(), on_fail=None, on_skip=None)
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    assert failed == {f"check_classifiers_{name}" for name in ("classes", "one_label", "train")}
    assert len(results) > 50
