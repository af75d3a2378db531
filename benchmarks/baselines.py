"""The field's baselines, and classes described by their names, on CUB's proposed split."""

import time

from benchmarks.common import row
from benchmarks.vsc import cub

MODELS = ("eszsl", "sae", "devise", "sje", "ale", "cada_vae")


def _table(features, protocol, measures):
    """A time is a whole job's. The first and the last include PCA, which the others find cached.

    Set OMP_NUM_THREADS=1, or it includes the time that threads spend waiting.
    """
    for model in MODELS:
        start = time.process_time()
        run = cub(features, f"model={model}", f"protocol={protocol}")
        chosen = (f"{k[7:]}={v:.3g}" for k, v in run.items() if k.startswith("learnt/"))
        scores = (run[f"test/{measure}"] for measure in measures)
        row(model, features, *scores, f"{time.process_time() - start:.0f} s", " ".join(chosen))


def conventional():
    """vgg, seed 0: unseen accuracy, processor time, and what the inner task chose"""
    _table("vgg", "conventional", ["unseen"])


def generalized():
    """vgg, seed 0: seen, unseen and H, processor time, and what the inner task chose"""
    _table("vgg", "generalized", ["seen", "unseen", "harmonic"])


def names():
    """vgg: unseen accuracy from CUB's attributes, and from its names through all-MiniLM-L6-v2"""
    for model in ("eszsl", "transport_inductive", "transport"):
        runs = (cub("vgg", f"model={model}", attributes=each) for each in ("null", "names"))
        row(model, "vgg", *(run["test/unseen"] for run in runs))


PARTS = (conventional, generalized, names)
