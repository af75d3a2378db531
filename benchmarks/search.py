"""`sweep=search` beside `sweep=wide_grid`, on validation."""

import json
from pathlib import Path

from benchmarks.common import DATA, INSECTS, SEEDS, row, zslab
from benchmarks.vsc import files

CANADA = DATA / "barcodes/canada.tsv.gz"


def against_wide_grid(*data, longer=()):
    """Each sweep is a whole process with an empty cache. The search is run with three seeds."""
    row("sweep", "validation", "test", "CPU seconds")
    sweeps = [["sweep=wide_grid"], *(["sweep=search", f"search.seed={seed}"] for seed in SEEDS)]
    for sweep in (*sweeps, *(["sweep=search", f"search.trials={trials}"] for trials in longer)):
        folder = Path(f"{Path(data[1]).name} {' '.join(sweep)}")
        folder.mkdir()
        seconds, _ = zslab("run", *sweep, *data, "hydra.sweep.dir=out", cwd=folder, clock="%U %S")
        metrics = json.loads((folder / "out/metrics.json").read_text())
        measure = "harmonic" if "val/harmonic" in metrics else "unseen"
        row(" ".join(sweep), metrics[f"val/{measure}"], metrics[f"test/{measure}"], seconds)


def insects():
    """H on the insects library"""
    against_wide_grid("dataset=barcodes", f"dataset.path={INSECTS}")


def canada():
    """H on the canada library"""
    against_wide_grid("dataset=barcodes", f"dataset.path={CANADA}")


def cub():
    """accuracy on CUB's proposed split, from `vgg` features, where no trials share a fit"""
    keys = (f"dataset.{key}={value}" for key, value in files("vgg").items())
    against_wide_grid("dataset=features", *keys, longer=[140])


PARTS = (insects, canada, cub)
