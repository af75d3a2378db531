"""Whole sweeps: what a job costs beside its model, and the ready grids beside textbook runs."""

import os
import tempfile

from benchmarks.bzsl import baseline
from benchmarks.common import INSECTS, barcodes, row, zslab
from tests.support import SMALL_DATA
from zslab.data.protocols import OpenSet
from zslab.embed.barcodes.sites import Sites
from zslab.runtime.context import Context

JOBS, FEW = 1000, 2
GRIDS = {"paper_grid": 48, "wide_grid": 240}
ON_INSECTS = ("dataset=barcodes", f"dataset.path={INSECTS}", "embedder=sites")
CLOCKS = ("seconds", "CPU seconds")


def timed_sweep(folder, *words):
    """Its time on each of `CLOCKS`, and its peak GB."""
    before = os.times()
    seconds, gigabytes = zslab("run", "-m", *words, cwd=folder)
    after = os.times()
    used = after.children_user + after.children_system
    return (seconds, used - before.children_user - before.children_system), gigabytes


def overhead():
    """a 1,000-job sweep less a 2-job one, for each job: Hydra, MLflow, its files and its model"""
    row("jobs", *CLOCKS)
    for name, model, values in (
        ("that share a fit (BZSL)", "embedder=features", "model.s=range(1,{})"),
        ("that each fit (ridge)", "model=ridge", "model.strength=range(1,{})"),
    ):
        few, many = (
            timed_sweep(tempfile.mkdtemp(dir="."), *SMALL_DATA, model, values.format(jobs + 1))[0]
            for jobs in (FEW, JOBS)
        )
        row(name, *(f"{(b - a) / (JOBS - FEW):.4f}" for a, b in zip(few, many, strict=True)))


def grids():
    """each grid on insects as a whole process, beside as many textbook runs"""
    validation = OpenSet().trial(barcodes()).task.inner().task
    task = Sites(distinct=True, pca=500).embed(validation, Context())
    X, y = task.train.views["barcodes"], task.train.labels
    textbook = baseline(X, y, task.classes.genus[y], task.queries["barcodes"], 1.0)
    row("sweep", "cache", *CLOCKS, "GB", "textbook seconds", "ratio")
    for name, points in GRIDS.items():
        with tempfile.TemporaryDirectory(dir=".") as folder:
            for cache in ("empty", "warm"):
                times, gigabytes = timed_sweep(folder, f"sweep={name}", *ON_INSECTS)
                theirs = points * textbook
                row(name, cache, *times, gigabytes, theirs, f"{theirs / times[0]:.0f}×")


PARTS = (overhead, grids)
