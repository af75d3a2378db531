"""Every feature through each interface, on a small and a large input that nothing was tuned on."""

import shutil
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.baselines import MODELS
from benchmarks.common import DATA, is_picked, process, row, timed, zslab
from tests.support import write_library
from zslab.experiment.config.plan import plan
from zslab.models.tuning import fit_model
from zslab.runtime.cache import Cache
from zslab.runtime.context import Context

SIZES = {
    "small": ["dataset.seed=7", "dataset.genera=15", "dataset.species=60", "dataset.length=313"],
    "large": [
        "dataset.seed=8",
        "dataset.genera=120",
        "dataset.species=600",
        "dataset.features=512",
    ],
}
TWO_VIEWS = "dataset=simulated embedder@embedder.first=sites"
PHOTOGRAPHS = {"small": 8, "large": 240}
SAMPLES = 50
SURVEY = {"counts": "counts.tsv", "taxa": "taxa.tsv", "report": "page.html"}
SWEEPS = ("sweep=paper_grid", "sweep=search", "-m model=ridge,eszsl,transport")
FEATURES = (
    *("embedder=sites", "embedder=kmer", "embedder=cnn embedder.epochs=1"),
    *(f"experiment=osbc_{name} {TWO_VIEWS}" for name in ("dic", "dil", "dit")),
    *(f"model={name}" for name in ("top_hit", "consensus", "hybrid")),
    *(f"model={name}" for name in ("vcl", "cdvsc", "bmvsc", "wdvsc", "dem", "ridge", "transport")),
    *(f"model={name}" for name in MODELS),
    "model=transport protocol=generalized",
    "experiment=bzsl_attributes dataset=simulated",
)


def in_python(overrides):
    config = plan(overrides).jobs[0].config
    task = config.protocol.trial(config.dataset.load(Cache())).task

    def work():
        ready = config.embedder.embed(task, Context()) if config.model.embedded else task
        fit_model(config.model, ready, Context()).best(ready.queries)

    return timed(work)[0]


def fresh(*arguments):
    for folder in ("cache", "checkpoints"):
        shutil.rmtree(Path("multirun_outputs", folder), ignore_errors=True)
    return zslab(*arguments)[0]


def start_up():
    """seconds, the least of three"""
    for arguments in ("--help", "run model.typo=1", "run -m sweep=paper_grid model.s=1,-1"):
        row(
            arguments,
            min(process(sys.executable, "-m", "zslab", *arguments.split())[0] for _ in range(3)),
        )


def models():
    """seconds in Python, as `zslab run`, and as a sweep of one job; ZSLAB_ONLY picks features"""
    in_python(["model=wdvsc", *SIZES["small"]])  # imports
    fresh("run", *SIZES["small"])  # makes the store
    for feature in FEATURES:
        if not is_picked(feature):
            continue
        times = []
        for size in SIZES.values():
            overrides = [*feature.split(), *size]
            times += [
                in_python(overrides),
                fresh("run", *overrides),
                fresh("run", "-m", *overrides),
            ]
        row(feature.removesuffix(TWO_VIEWS), *times)


def commands():
    """seconds in Python and on the command line; small, then large"""
    import zslab as package

    times = defaultdict(list)
    for name, size in SIZES.items():
        dataset = plan(size).jobs[0].config.dataset.load(Cache())
        write_library(dataset)
        peers.write_fasta("queries.fasta", dataset.views["barcodes"])
        counts = np.random.default_rng(0).poisson(0.3, (len(dataset), SAMPLES))
        pd.DataFrame(counts).add_prefix("S").rename_axis("ASV").to_csv("counts.tsv", sep="\t")
        seconds, model = timed(partial(package.fit, "library.tsv"))
        times["fit"] += [seconds, fresh("fit", "library.tsv", "-o", "model")]
        for label, options in (("identify", {}), ("identify, with a survey", SURVEY)):
            seconds, _ = timed(partial(model.identify_to, "queries.fasta", "a.tsv", **options))
            flags = (f"--{key}={value}" for key, value in options.items())
            times[label] += [
                seconds,
                fresh("identify", "model", "queries.fasta", "-o", "a.tsv", *flags),
            ]
        for sweep in SWEEPS:
            times[sweep] += ["", fresh("run", *sweep.split(), *size)]
        fresh("run", *size, f"hydra.run.dir={name}")
        seconds, _ = timed(partial(package.load(name).predict, "queries.fasta"))
        times["identify, by a job's model"] += [
            seconds,
            fresh("identify", name, "queries.fasta", "-o", f"{name}.tsv"),
        ]
        times["reproduce vsc_hubness"] += [
            "",
            fresh("reproduce", "vsc_hubness", "dataset=simulated", *size),
        ]
    for name, cells in times.items():
        row(name, *cells)


def images():
    """seconds to fit photographs with ResNet-50, in Python and on the command line"""
    import zslab as package

    backbone, times = "microsoft/resnet-50", []
    files = sorted(DATA.glob("cub/images/*/*"))
    for size, count in [("warm", 4), *PHOTOGRAPHS.items()]:
        for number, file in enumerate(files[:count]):
            (folder := Path(size, f"Avis {'abcd'[number % 4] * 3}")).mkdir(0o777, True, True)
            shutil.copy(file, folder)
        seconds, _ = timed(lambda size=size: package.fit(size, backbone=backbone))
        if size in PHOTOGRAPHS:
            times += [seconds, fresh("fit", size, "-o", "model", "--backbone", backbone)]
    row("fit, photographs", *times)


PARTS = (start_up, models, commands, images)
