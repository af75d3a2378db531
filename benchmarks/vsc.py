"""The VCL family and `transport` on CUB's proposed split."""

import os
from functools import cache

import numpy as np

from benchmarks import released_vsc
from benchmarks.common import DATA, SEEDS, job, model_seconds, row, spread, timed
from zslab.data.dataset import Classes, Dataset, Holdout
from zslab.data.protocols import Conventional
from zslab.data.sources.features import FeatureFile
from zslab.embed.base import Features
from zslab.evaluate.accuracy import AccuracyScorer
from zslab.models.centres.transport import Transport
from zslab.models.tuning import fit_model
from zslab.runtime.cache import Cache
from zslab.runtime.context import Context

FOUR = ("vcl", "cdvsc", "bmvsc", "wdvsc")
LISTS = DATA / "xlsa17/proposed/CUB"
SAMPLED_STEPS = 40


def files(features):
    return {
        "path": DATA / f"cub/{features}.npz",
        "unseen_classes": LISTS / "testclasses.txt",
        "validation_classes": LISTS / "valclasses1.txt",
    }


def cub(features, *overrides, **changes):
    keys = (f"dataset.{key}={value}" for key, value in (files(features) | changes).items())
    return job("dataset=features", *keys, *overrides)


@cache
def cub_trial(features):
    return Conventional().trial(FeatureFile(**files(features)).load(Cache()))


def seeded(features, key, *overrides, **changes):
    runs = [cub(features, *overrides, f"seed={s}", f"protocol.seed={s}", **changes) for s in SEEDS]
    return spread([run[key] for run in runs]), runs


def mixed(random, rows, rank, width):
    """A random matrix of low rank, with entries of variance 1."""
    return random.normal(size=(rows, rank)) @ random.normal(size=(rank, width)) / rank**0.5


def conventional():
    """unseen accuracy, mean ± sd of 3 seeds"""
    for model in FOUR:
        cell, runs = seeded("vgg", "test/unseen", f"model={model}")
        row(model, "vgg", cell, "steps", *(run["learnt/steps"] for run in runs))
    row(
        "K-means vote (true labels)",
        spread([r["test/cluster_vote_uses_true_labels"] for r in runs]),
    )
    for features in ("vgg", "resnet"):
        row("transport", features, seeded(features, "test/unseen", "model=transport")[0])
    for model in FOUR:
        row(model, "resnet", "seed 0", cub("resnet", f"model={model}")["test/unseen"])


def thinned():
    """resnet, with the query classes thinned by factors from 1 to 0.1"""
    arrays = dict(np.load(DATA / "cub/resnet.npz"))
    unseen = np.flatnonzero(
        np.isin(arrays["classes"], (LISTS / "testclasses.txt").read_text().split())
    )
    variants = {
        "default": (),
        "equal sizes": ("model.balance=1", "model.step=1"),
        "inductive": ("model.rounds=0",),
    }
    results = {name: [] for name in variants}
    for seed in SEEDS:
        random, labels = np.random.default_rng(seed), arrays["labels"]
        kept = np.ones(len(labels), bool)
        for label, factor in zip(random.permutation(unseen), np.geomspace(1, 0.1, 50), strict=True):
            rows = random.permutation(np.flatnonzero(labels == label))
            kept[rows[round(factor * len(rows)) :]] = False
        np.savez(
            "thin.npz", **arrays | {"features": arrays["features"][kept], "labels": labels[kept]}
        )
        for name, overrides in variants.items():
            results[name].append(cub("resnet", "model=transport", *overrides, path="thin.npz"))
    for name, runs in results.items():
        row(f"transport, {name}", spread([run["test/unseen"] for run in runs]))


def weak():
    """10 unseen classes of very uneven size and weak features: unseen accuracy over 5 draws"""
    birds = cub_trial("vgg").task.train

    def narrow_birds(random):
        """50 of CUB's seen classes, in 48 random dimensions."""
        classes = random.permutation(birds.present)[:50]
        sizes = np.r_[np.geomspace(60, 6, 10).astype(int), [60] * 40]
        own = (random.permutation(np.flatnonzero(birds.labels == c)) for c in classes)
        rows = [rows[:size] for rows, size in zip(own, sizes, strict=True)]
        features = birds.views["features"][np.concatenate(rows)]
        features = features @ random.normal(size=(features.shape[1], 48))
        return (
            features,
            np.repeat(np.arange(50), [*map(len, rows)]),
            birds.classes.attributes[classes],
        )

    def shared_noise(random):
        """Simulated: ten directions of noise outweigh the classes, so clusters follow the noise."""

        attributes = mixed(random, 50, 8, 30)
        centres = attributes @ mixed(random, 30, 30, 128) / 30**0.5
        centres += 0.6 * random.normal(size=centres.shape)
        labels = np.repeat(np.arange(50), np.r_[np.geomspace(400, 4, 10).astype(int), [50] * 40])
        noise = random.normal(size=(len(labels), 128)) + mixed(random, len(labels), 10, 128)
        return centres[labels] + 3.5 * noise, labels, attributes

    names = np.char.add("class", np.arange(50).astype(str))
    np.savetxt("ten.txt", names[:10], "%s")
    data = ("dataset=features", "dataset.path=weak.npz", "dataset.unseen_classes=ten.txt")
    for draw in (narrow_birds, shared_noise):
        results = {model: [] for model in (*FOUR, "transport_inductive", "transport")}
        for seed in range(100, 105):
            features, labels, attributes = draw(np.random.default_rng(seed))
            np.savez(
                "weak.npz", features=features, labels=labels, classes=names, attributes=attributes
            )
            for model, values in results.items():
                values.append(job(*data, f"model={model}")["test/unseen"])
        for model, values in results.items():
            row(model, draw.__name__, spread(values))


def query_sizes(random, largest, ratio):
    """5 to 50 classes: in a geometric series, or with one large, or with half of them large."""
    rank = np.arange(random.choice([5, 10, 20, 50]))
    smallness = random.choice([rank / rank[-1], rank > 0, rank >= len(rank) // 2])
    return np.maximum(1, np.round(largest / ratio**smallness)).astype(int)


def simulated_draw(random, ratio):
    """Features, labels, attributes and the number of unseen classes, which come first."""
    sizes = query_sizes(random, random.choice([200, 400] if ratio > 10 else [30, 100]), ratio)
    counts = np.r_[sizes, [random.choice([20, 50])] * random.choice([25, 40, 100])]
    labels, width = np.repeat(np.arange(len(counts)), counts), random.choice([32, 64, 128, 256])
    attributes = mixed(random, len(counts), random.choice([5, 8, 16]), 30)
    centres = attributes @ mixed(random, 30, 30, width) / 30**0.5
    centres += random.choice([0.3, 0.6, 1]) * random.normal(size=centres.shape)
    kind = random.choice(["isotropic", "shared", "heavy tails", "modes", "rectified"])
    noise = random.normal(size=(len(labels), width))
    if kind != "isotropic":
        noise += mixed(random, len(labels), 10, width)
    if kind == "heavy tails":
        noise *= random.lognormal(-0.2, 0.45, (len(labels), 1))
    features = centres[labels] + random.choice([1.5, 2.5, 3.5, 5]) * (width / 128) ** 0.35 * noise
    if kind == "modes":
        modes = 0.7 * random.normal(size=(len(counts), 3, width))
        features += modes[labels, random.integers(3, size=len(labels))]
    if kind == "rectified":
        features = np.maximum(features + 1, 0)
    return features, labels, attributes, len(sizes)


def birds_draw(random, ratio):
    """As `simulated_draw`, from CUB's seen classes in 24 to 512 random dimensions."""
    birds = cub_trial(random.choice(["vgg", "resnet"])).task.train
    sizes = query_sizes(random, 60, ratio)
    counts = np.r_[sizes, [60] * random.choice([40, 100])]
    classes = random.permutation(birds.present)[: len(counts)]
    own = (random.permutation(np.flatnonzero(birds.labels == c)) for c in classes)
    rows = [rows[:count] for rows, count in zip(own, counts, strict=True)]
    features = birds.views["features"][np.concatenate(rows)]
    shape = (features.shape[1], random.choice([24, 48, 128, 512]))
    features = features @ random.standard_normal(shape, np.float32)
    labels = np.repeat(np.arange(len(classes)), [*map(len, rows)])
    return features, labels, birds.classes.attributes[classes], len(sizes)


def uneven():
    """points over `transport_inductive`, 100 draws a row: mean, worst, and draws below −1"""

    def accuracies(features, labels, attributes, unseen):
        classes = Classes(np.arange(len(attributes)).astype(str), attributes=attributes)
        views, holdouts = {"features": np.float32(features)}, (Holdout(np.arange(unseen)),)
        dataset = Dataset(np.arange(len(labels)), labels, classes, views, holdouts)
        trial = Conventional().trial(dataset)
        task = Features(standardise=True, unit=True).embed(trial.task, Context())
        for model in (Transport(rounds=0), Transport(), Transport(step=1)):
            best = fit_model(model, task, Context()).scores(task.queries).argmax(axis=1)
            yield AccuracyScorer(trial)(task.candidates[best])["unseen"]

    for draw, ratios in ((simulated_draw, (1, 10, 100)), (birds_draw, (1, 10, 60))):
        for ratio in ratios:
            randoms = (np.random.default_rng([ratio, seed]) for seed in range(200, 300))
            inductive, *refined = np.array([[*accuracies(*draw(r, ratio))] for r in randoms]).T
            for name, gains in zip(("default", "step=1"), refined - inductive, strict=True):
                row(draw.__name__, f"{ratio}:1", name, gains.mean(), gains.min(), sum(gains < -1))


def generalized():
    """H; 3 seeds for transport, and seed 0 for the others"""
    for features in ("vgg", "resnet"):
        cell, _ = seeded(features, "test/harmonic", "model=transport", "protocol=generalized")
        row("transport", features, cell)
        for model in ("transport_inductive", *FOUR, "dem", "ridge"):
            run = cub(features, f"model={model}", "protocol=generalized")
            row(model, features, run["test/harmonic"], "area", run["test/curve_area"])
        row("bzsl", features, cub(features, "experiment=bzsl_attributes")["test/harmonic"])


def ablation():
    """unseen accuracy on vgg and resnet, seed 0"""
    variants = {
        "kernel ridge": (
            "model=transport",
            "model.rounds=0",
            "model.whiten=null",
            "embedder.pca=null",
        ),
        "+ whitening": ("model=transport", "model.rounds=0"),
        "+ refinement, sizes free": ("model=transport", "model.balance=0", "model.step=1"),
        "+ sizes drawn together (transport)": ("model=transport",),
        "transport without whitening": ("model=transport", "model.whiten=null"),
        **{
            f"{m}, whitened": (
                f"model={m}",
                "model.whiten=0.1",
                "embedder.unit=true",
                "embedder.pca=1000",
            )
            for m in FOUR
        },
    }
    for name, overrides in variants.items():
        row(name, *(cub(features, *overrides)["test/unseen"] for features in ("vgg", "resnet")))


def speed():
    """vgg, nothing cached; the released recipe's steps are sampled, and scaled to 6,000"""
    task = cub_trial("vgg").task
    clustering, clusters = timed(lambda: released_vsc.cluster(task))
    job("model=cdvsc", "model.steps=1")  # imports
    for model in (*FOUR, "transport"):
        if model != "transport":
            _, step = released_vsc.train(task, model, clusters, SAMPLED_STEPS)
            theirs = step * released_vsc.STEPS + clustering * (model != "vcl")
        run = cub("vgg", f"model={model}", "cache.dir=null")
        ours = model_seconds(run)
        row(model, "released", theirs, "s", "ours", ours, "s", f"{theirs / ours:.0f}×")


def released():
    """the released recipe's accuracy on vgg after all its steps; ZSLAB_MODELS picks models"""
    trial = cub_trial("vgg")
    clusters = released_vsc.cluster(trial.task)
    for model in os.environ.get("ZSLAB_MODELS", " ".join(FOUR)).split():
        predicted, _ = released_vsc.train(trial.task, model, clusters, fused=True)
        row(model, AccuracyScorer(trial)(predicted)["unseen"])


PARTS = (conventional, thinned, weak, uneven, generalized, ablation, speed, released)
