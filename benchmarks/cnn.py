"""The DNA CNN on insects, split 0."""

from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import torch
from torch.nn import functional as F

from benchmarks.common import INSECTS, SEEDS, barcodes, job, row, spread, timed
from tests.reference import plain_network
from zslab.data.protocols import OpenSet
from zslab.embed.barcodes.bases import damage
from zslab.embed.barcodes.network import BarcodeNetwork
from zslab.embed.barcodes.window import find_window
from zslab.embed.base import Embedding
from zslab.evaluate.accuracy import AccuracyScorer
from zslab.models.bayesian.model import Bayesian
from zslab.models.bayesian.prior import Prior
from zslab.runtime.cache import Cache
from zslab.runtime.context import Context
from zslab.runtime.locations import OUTPUTS
from zslab.training.cnn import Cnn

DATA = ("experiment=osbc_dna", "dataset=barcodes", f"dataset.path={INSECTS}")
SAMPLED_STEPS = 100


@cache
def trial():
    return OpenSet().trial(barcodes())


def accuracy():
    """closed-set accuracy and H"""
    run = job(*DATA)
    row("closed set", run["test/closed_set"], "H at Table 3's setting", run["test/harmonic"])
    row("H, tuned on validation", job(*DATA, "sweep=wide_grid")["test/harmonic"])


def harmonic_with_missing(embedder, shares, context):
    task = trial().task
    embedding, rows, vectors = embedder.fit(task.train, context)
    train = replace(task.train.take(rows), views={"cnn": vectors})
    classifier = Bayesian(**dict(Prior()), shrinkage=0).fit(replace(task, train=train), context)
    sites = embedding.encoder.window.align(task.queries["barcodes"]).sites
    embed, mark = Embedding(embedding.encoder.of_sites, None), AccuracyScorer(trial())
    for share in shares:
        queries = embed(damage(sites, np.full(len(sites), share), np.random.default_rng(0)))
        yield mark(task.candidates[classifier.best({"cnn": queries})[0]])["harmonic"]


def missing():
    """H at Table 3's setting, with 0, 10, 25 and 50% of each query's sites missing"""
    context = Context(cache=Cache(OUTPUTS / "cache", 10**9))
    for weight in (0, 1):
        row(
            f"contrastive={weight}",
            *harmonic_with_missing(Cnn(contrastive=weight), (0, 0.1, 0.25, 0.5), context),
        )


def plain_accuracy():
    """H at Table 3's setting over 3 seeds, beside that of the layers run one after another"""
    for name, forward in (("ours", BarcodeNetwork.forward), ("plain", plain_network)):
        with patch.object(BarcodeNetwork, "forward", forward):
            scores = [next(harmonic_with_missing(Cnn(), [0], Context(seed))) for seed in SEEDS]
        row(name, spread(scores), *scores)


def speed():
    """seconds an epoch, from a sample of its steps"""
    train = trial().task.train
    rows = np.random.default_rng(0).permutation(len(train))[: 32 * SAMPLED_STEPS]
    reads, labels = train.views["barcodes"][rows], train.labels[rows]
    sites = find_window(reads).align(reads).sites
    scale = np.minimum(np.bincount(train.labels), 50).sum() / len(rows)
    ours, _ = timed(lambda: Cnn(epochs=1).learn(sites, labels, Context()), 2)

    network = BarcodeNetwork(sites.shape[1], labels.max() + 1).to(
        memory_format=torch.contiguous_format
    )
    optimizer = torch.optim.Adam(network.parameters())

    def plain_epoch():
        for batch, truth in zip(
            torch.tensor(sites).split(32), torch.tensor(labels).split(32), strict=True
        ):
            optimizer.zero_grad()
            F.cross_entropy(network.head(plain_network(network, batch)), truth).backward()
            optimizer.step()

    theirs, _ = timed(plain_epoch)
    row("plain", theirs * scale, "ours", ours * scale, f"{theirs / ours:.1f}×")


PARTS = (accuracy, missing, plain_accuracy, speed)
