"""Sweeps on a library whose reads share no window."""

from pathlib import Path

import numpy as np
import pytest

import zslab as package
from tests.identify.libraries import evolved, like_its, written
from tests.support import random_read, read_tsv, write_library
from zslab.embed.barcodes.kmer import KmerEncoder


@pytest.fixture
def spacers():
    random = np.random.default_rng(0)
    records = evolved(random, random_read(random, 220), like_its, (4, 1, 2, 4, 5))
    return "dataset=barcodes", f"dataset.path={written(records, Path())}"


@pytest.mark.parametrize("method", ["model=hybrid", "model=top_hit", "embedder=kmer"])
def test_methods_that_need_no_window_use_every_record(zslab, spacers, method):
    assert "Set aside" not in zslab("run", *spacers, method, "hydra.run.dir=job")
    rows = read_tsv("job/predictions.tsv")
    assert np.mean([row["predicted"] == row["truth"] for row in rows]) > 0.7
    answers = dict(package.load("job").identify("library.tsv"))
    assert [answers[row["id"]] for row in rows] == [row["predicted"] for row in rows]


@pytest.mark.parametrize("method", ["embedder=sites", "embedder=cnn", "model=consensus"])
def test_methods_that_need_one_are_refused(zslab, spacers, method):
    assert "needs reads that lie on one window" in zslab.fails("run", *spacers, method)


def test_the_default_embedder_suits_the_marker_and_fit_takes_its_run(zslab, spacers, small):
    zslab.job(*spacers, "model.s=3")
    assert isinstance(package.load("job").transform.embedding.encoder, KmerEncoder)
    assert "share no window" in zslab.fails("fit", "library.tsv", "--from-run", "job", "-o", "its")

    library = write_library(small, "coi.tsv")
    zslab("run", "dataset=barcodes", f"dataset.path={library}", "model.s=3", "hydra.run.dir=coi")
    assert len(package.load("coi").transform.embedding.encoder.window) == 150
    zslab("fit", library, "--from-run", "coi", "-o", "model")
    assert package.load("model").engine.reference.densities.prior["s"] == 3
