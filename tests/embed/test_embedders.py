from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import zscore
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.preprocessing import minmax_scale

from tests import reference
from tests.support import other_strand, random_read
from zslab.data.protocols import Conventional, OpenSet
from zslab.embed.barcodes.kmer import KmerEncoder
from zslab.embed.barcodes.sites import Sites
from zslab.embed.barcodes.window import find_window
from zslab.embed.base import Features
from zslab.embed.fusion import Concatenated, SideBySide, Transferred
from zslab.embed.pca import principal_components
from zslab.embed.side import described_by, reserve_describers
from zslab.embed.whitening import whitening
from zslab.models.bayesian.model import LateFusion
from zslab.runtime.arrays import texts
from zslab.runtime.context import Context

RANDOM = np.random.default_rng(0)


@pytest.fixture
def two_views(small):
    views = {
        "features": small.views["features"],
        "second": np.sin(small.views["features"][:, :9] + np.arange(9)),
    }
    return OpenSet().trial(replace(small, views=views)).task


PARTS = {"first": Features(view="second"), "second": Features()}


@pytest.mark.parametrize("shape", [(200, 30), (20, 60)])
def test_pca_is_scikit_learn_s(shape):
    X = RANDOM.normal(size=shape) * np.linspace(1, 5, shape[1])
    expected = PCA(8, svd_solver="full").fit_transform(X)
    np.testing.assert_allclose(principal_components(X, 8)(X), expected, atol=1e-8)


def test_pca_keeps_no_axis_without_variance():
    assert principal_components(RANDOM.normal(size=(5, 20)), 10).axes.shape == (20, 4)


def test_whitening_makes_classes_round():
    labels = np.repeat(np.arange(5), 50)
    X = RANDOM.normal(size=(250, 6)) @ RANDOM.normal(size=(6, 6)) + labels[:, None]
    white = whitening(X, labels, 1e-12)(X)
    within = np.mean([np.cov(white[labels == c].T, bias=True) for c in range(5)], axis=0)
    np.testing.assert_allclose(within, np.eye(6), atol=1e-6)


def test_sites_lie_as_far_apart_as_one_hot_vectors():
    sites = RANDOM.integers(4, size=(10, 30), dtype=np.uint8)
    encode = Sites().learn(sites, np.zeros(10, int), Context())
    np.testing.assert_allclose(pdist(encode(sites)), pdist(np.eye(4)[sites].reshape(10, -1)))
    np.testing.assert_allclose(
        encode(np.full((1, 30), 4))[0], encode(sites).mean(axis=0), atol=1e-6
    )


def spectrum(*stretches):
    counts = Counter(read[at : at + 2] for read in stretches for at in range(len(read) - 1))
    vector = np.array([counts["".join(pair)] for pair in product("ACGT", repeat=2)])
    return vector / np.linalg.norm(vector)


def test_kmers_are_counted_on_the_window_across_a_deletion_but_not_an_unknown_base():
    gene = random_read(np.random.default_rng(0), 300)
    marker = gene[50:250]
    read = gene[:100] + gene[106:180] + "N" + gene[181:]
    vectors = KmerEncoder(2, find_window(texts([marker])))(texts([read, other_strand(read)]))
    expected = spectrum(gene[50:100] + gene[106:180], gene[181:250])
    np.testing.assert_allclose(vectors, [expected] * 2, rtol=1e-6)


def test_without_a_window_kmers_are_counted_on_both_strands():
    [vector] = KmerEncoder(2)(texts(["AAC--GTNTAA"]))
    np.testing.assert_allclose(vector, spectrum("AACGT", "TAA", "TTA", "ACGTT"), rtol=1e-6)


def test_repeated_reads_of_a_species_are_dropped_from_training(small):
    task = OpenSet().trial(small).task
    embedded = Sites(distinct=True, pca=20).embed(task, Context())
    pairs = set(zip(task.train.views["barcodes"], task.train.labels, strict=True))
    assert embedded.train.views["barcodes"].shape == (len(pairs), 20)
    assert len(pairs) < len(task.train)


def test_dic_concatenates(two_views):
    [joined] = Concatenated(**PARTS).embed(two_views, Context()).queries.values()
    assert np.array_equal(joined, np.hstack([two_views.queries[v] for v in ("second", "features")]))


def test_dit_adds_the_ridge_images_of_training_rows(two_views):
    task, count = two_views, len(two_views.train)
    dna, image = (
        zscore(np.vstack([task.train.views[v], task.queries[v]]).astype(float), axis=1, ddof=1)
        for v in ("second", "features")
    )
    mapped = Ridge(1.0, fit_intercept=False).fit(image, dna).predict(image[:count])
    fused = Transferred(**PARTS).embed(task, Context())
    np.testing.assert_allclose(
        fused.train.views["first"], np.vstack([dna[:count], mapped]), atol=1e-5
    )
    np.testing.assert_allclose(fused.queries["first"], dna[count:], atol=1e-5)
    assert list(fused.train.labels) == 2 * list(task.train.labels)


def test_dil_sums_densities_scaled_over_the_columns(two_views):
    task, y = two_views, two_views.train.labels
    prior = {"kappa0": 0.1, "kappa1": 10, "m": 200, "s": 0.5}
    densities = (
        reference.log_density(
            task.train.views[v], y, task.classes.genus[y], task.queries[v], **prior
        )
        for v in task.queries
    )
    fused = SideBySide(**PARTS).embed(task, Context())
    scores = LateFusion(**prior, shrinkage=0).fit(fused, Context()).scores(fused.queries)
    np.testing.assert_allclose(scores, sum(minmax_scale(d, axis=1) for d in densities), atol=1e-6)


def test_a_class_is_described_by_the_mean_of_specimens_that_are_not_asked_about(small):
    whole = Conventional().trial(small)
    trial, describers = reserve_describers(whole, seed=0)
    assert sorted([*trial.ids, *describers.ids]) == sorted(whole.ids)
    task = described_by(Features(), describers, trial.task, Context())
    unasked = ~np.isin(small.ids, trial.ids)
    expected = [
        small.views["features"][unasked & (small.labels == c)].mean(0) for c in small.present
    ]
    np.testing.assert_allclose(task.classes.attributes, expected, rtol=1e-5)
    assert set(task.queries) == set(task.train.views) == {"barcodes"}
