"""What can use a CUDA device, on it and on the same machine's CPU."""

from functools import partial

import torch

from benchmarks.bzsl import GRID, TABLE_3, WORST, gaussian
from benchmarks.common import INSECTS, job, model_seconds, row, timed
from benchmarks.vsc import cub
from zslab import BZSL

DEVICES = {"cpu": "cpu", "gpu": "cuda"} if torch.cuda.is_available() else {"cpu": "cpu"}
UNCACHED = ("cache.dir=null", "trainer.checkpoints=null")


def bzsl():
    """seconds to fit and score the Gaussian data of `bzsl.estimator`, the less of two runs"""
    X, y, genus, queries, _ = gaussian()

    def work(method, setting, arguments, device):
        getattr(BZSL(*setting, device=device).fit(X, y, genus=genus), method)(queries, *arguments)

    row("", *DEVICES)
    for case in (
        ("predict", TABLE_3, ()),
        ("log_density", WORST, ()),
        ("predict_grid", TABLE_3, (GRID,)),
    ):
        row(case[0], *(timed(partial(work, *case, each), 2)[0] for each in DEVICES.values()))


def training():
    """a job's seconds to embed, fit and predict, and its test score"""
    jobs = {
        "cnn": partial(job, "experiment=osbc_dna", "dataset=barcodes", f"dataset.path={INSECTS}"),
        **{name: partial(cub, "resnet", f"model={name}") for name in ("wdvsc", "ale", "cada_vae")},
    }
    for device in DEVICES:  # imports, and starts the device
        job("embedder=cnn", "embedder.epochs=1", f"trainer.accelerator={device}")
    row("", *(f"{device}: {what}" for device in DEVICES for what in ("seconds", "score")))
    for name, run in jobs.items():
        cells = []
        for device in DEVICES:
            found = run(*UNCACHED, f"trainer.accelerator={device}")
            cells += [model_seconds(found), found.get("test/harmonic", found["test/unseen"])]
        row(name, *cells)


PARTS = (bzsl, training)
