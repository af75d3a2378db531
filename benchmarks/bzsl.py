"""BZSL beside the textbook baseline: per column, a Cholesky factor and a triangular solve."""

import itertools

import numpy as np

from benchmarks.common import INSECTS, SEEDS, barcodes, job, row, spread, timed
from tests.reference import Textbook, student_t
from zslab import BZSL
from zslab.data.protocols import OpenSet
from zslab.embed.barcodes.sites import Sites
from zslab.runtime.context import Context

GRID = list(itertools.product([0.1, 1], [1, 10], ["2d", "5d", "25d", "100d"], [0.5, 1, 5]))
TABLE_3 = (0.1, 10, "25d", 0.5)
WORST = (1, 1, "2d", 5)  # the least Σ0, where bounds prune least
COMMAND = ("sweep=paper_grid", "dataset=barcodes", f"dataset.path={INSECTS}", "embedder=sites")
SAMPLED_COLUMNS = 40


def baseline(X, y, genus, queries, shrinkage):
    """Seconds for one setting: its fit, plus a sample of its columns scaled to them all."""
    fitting, book = timed(lambda: Textbook(X, y, 0.1, 10, 25 * X.shape[1], 0.5, shrinkage))
    columns = [(book.eq37, name) for name in np.unique(y)]
    columns += [(book.eq38, np.unique(y[genus == name])) for name in np.unique(genus)]
    sample, queries = columns[:: len(columns) // SAMPLED_COLUMNS], queries.astype(np.float64)
    scoring, _ = timed(lambda: [student_t(queries, *equation(of)) for equation, of in sample])
    return fitting + scoring * len(columns) / len(sample)


def gaussian():
    """INSECT's size: 19,316 rows of 797 species in 368 genera, and 13,428 queries."""
    random = np.random.default_rng(0)
    genus = np.r_[np.arange(368), random.zipf(1.3, 1040 - 368) % 368]
    centres = random.normal(size=(368, 500))[genus] + random.normal(0, 0.5, (1040, 500))
    y = np.r_[np.arange(797), random.choice(797, 19_316 - 797, p=random.dirichlet([4] * 797))]
    asked = np.r_[random.integers(797, size=4965), random.integers(797, 1040, size=8463)]
    X, queries = (random.normal(centres[labels]).astype(np.float32) for labels in (y, asked))
    return X, y, 1040 + genus[y], queries, 0.0


def real(embedder, shrinkage):
    """Embeddings of insects with every row kept, the queries repeated up to INSECT's number."""
    task = embedder.embed(OpenSet().trial(barcodes()).task, Context())
    y, queries = task.train.labels, np.resize(task.queries["barcodes"], (13_428, 500))
    return (
        task.train.views["barcodes"],
        y,
        task.classes.new_species(task.classes.genus[y]),
        queries,
        shrinkage,
    )


def compare(name, X, y, genus, queries, shrinkage):
    theirs = baseline(X, y, genus, queries, shrinkage)
    row(f"{name}: {len(X):,} rows, textbook", theirs, "s")

    def fit(setting):
        return BZSL(*setting, shrinkage).fit(X, y, genus=genus)

    for label, runs, work in (
        ("fit and predict, Table 3's setting", 1, lambda: fit(TABLE_3).predict(queries)),
        ("fit and predict, m=2d s=5", 1, lambda: fit(WORST).predict(queries)),
        ("fit and log_density", 1, lambda: fit(WORST).log_density(queries)),
        ("fit and predict_grid, 48 points", 48, lambda: fit(TABLE_3).predict_grid(queries, GRID)),
    ):
        ours, _ = timed(work, 1 if runs > 1 else 2)
        row(label, ours, "s", f"{runs * theirs / ours:.0f}×")


def estimator():
    """`zslab.BZSL`; the baseline is timed on a sample of its columns, and scaled"""
    compare("Gaussian", *gaussian())
    compare("sites", *real(Sites(pca=500), 1.0))


def on_cnn():
    """the same on the CNN's embeddings"""
    from zslab.training.cnn import Cnn

    compare("CNN", *real(Cnn(), 0.0))


def accuracy():
    """the test H of the paper's grid on insects over three splits"""
    row("H", spread([job(*COMMAND, f"protocol.seed={seed}")["test/harmonic"] for seed in SEEDS]))


PARTS = (estimator, on_cnn, accuracy)
