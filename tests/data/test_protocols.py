from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import SMALL
from zslab import UserError
from zslab.data.dataset import Classes, Dataset
from zslab.data.protocols import Conventional, Generalized, OpenSet
from zslab.data.sources.simulator import Simulated
from zslab.runtime.arrays import texts
from zslab.runtime.cache import Cache
from zslab.runtime.digest import digest


def dataset_of(genera):
    """`genera` lists each genus's species sizes."""
    genus = np.repeat(np.arange(len(genera)), [len(sizes) for sizes in genera])
    labels = np.repeat(np.arange(len(genus)), np.concatenate(genera))
    classes = Classes(texts(range(len(genus))), genus, texts(range(len(genera))))
    return Dataset(texts(range(len(labels))), labels, classes, {"features": labels[:, None]})


genera = st.lists(st.lists(st.integers(1, 14), min_size=1, max_size=7), max_size=6)
datasets = genera.map(lambda rest: dataset_of([[5] * 6, *rest]))


@given(datasets, st.integers(0, 99), st.sampled_from([OpenSet, Conventional, Generalized]))
def test_no_row_is_lost_or_used_twice(dataset, seed, kind):
    test = kind(seed=seed).trial(dataset)
    validation = test.task.inner()
    assert sorted([*test.ids, *test.task.train.ids]) == sorted(dataset.ids)
    assert sorted([*validation.ids, *validation.task.train.ids]) == sorted(test.task.train.ids)
    for trial in (test, validation):
        assert set(trial.truth) <= set(trial.task.candidates)
        assert trial.is_seen.any() == (kind is not Conventional)
        assert not trial.is_seen.all()
    assert list(kind(seed=seed).trial(dataset).ids) == list(test.ids)


@given(datasets, st.integers(0, 99))
def test_open_set_holds_out_a_third_of_each_genus_and_a_fifth_of_each_species(dataset, seed):
    trial, genus = OpenSet(seed=seed).trial(dataset), dataset.classes.genus
    unseen = np.setdiff1d(dataset.labels, trial.task.seen)
    assert Counter(genus[unseen]) == {g: n // 3 for g, n in Counter(genus).items() if n >= 3}
    asked, sizes = Counter(trial.truth[trial.is_seen]), Counter(dataset.labels)
    for species in trial.task.seen:
        assert asked[species] == (max(1, round(sizes[species] / 5)) if sizes[species] > 1 else 0)


def test_seeds_give_different_splits(small):
    assert len({tuple(OpenSet(seed=seed).trial(small).ids) for seed in range(3)}) == 3


@pytest.mark.parametrize(
    ("genera", "message"), [([[3], [3]], "no genus has 2"), ([[1, 1, 1]], "to spare")]
)
def test_data_that_cannot_be_split_is_explained(genera, message):
    with pytest.raises(UserError, match=message):
        OpenSet().trial(dataset_of(genera))


def test_the_simulator_is_seeded_and_as_untidy_as_real_data(small, simulated):
    assert digest(Simulated(**SMALL).load(Cache())) == digest(small)
    assert digest(Simulated(**SMALL, seed=1).load(Cache())) != digest(small)
    sizes, reads = np.bincount(simulated.labels), simulated.views["barcodes"]
    assert sizes.max() > 20 * sizes.min()
    assert len(set(reads)) < 0.7 * len(reads)
    assert 0.1 < np.mean([len(read) < 400 for read in reads]) < 0.2
