"""Time and memory up to ten times the usual size, on simulated data, as whole processes."""

import os
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.common import row, zslab
from tests.support import write_library
from zslab.data.sources.simulator import Simulated
from zslab.runtime.cache import Cache

FACTORS = tuple(map(int, os.environ.get("ZSLAB_FACTORS", "1 3 10").split()))
TIMED_QUERIES = 39_000  # `identify` streams, so its time for more is scaled from these
PICTURE = Path(__file__).parents[1] / "multirun_outputs/scale.png"


def write_inputs(factor):
    """26,000 specimens of 1,000 species, 13,000 queries and 100 unseen classes, times `factor`."""
    size = {"genera": 360 * factor, "species": 1000 * factor, "specimens": 39, "length": 658}
    dataset = Simulated(**size, features=512).load(Cache())
    library, queries = np.split(
        np.random.default_rng(0).permutation(len(dataset)), [26_000 * factor]
    )
    write_library(dataset.take(library))
    peers.write_fasta("queries.fasta", dataset.views["barcodes"][queries[:TIMED_QUERIES]])

    # The unseen classes' rows repeat, to give them all the queries.
    is_unseen, names = dataset.labels % 10 == 0, dataset.classes.names.astype(str)
    rows = np.r_[
        library[~is_unseen[library]], np.resize(np.flatnonzero(is_unseen), 13_000 * factor)
    ]
    features, labels = dataset.views["features"][rows], dataset.labels[rows]
    np.savez(
        "f.npz",
        features=features,
        labels=labels,
        classes=names,
        attributes=dataset.classes.attributes,
    )
    Path("unseen.txt").write_text("\n".join(names[::10]))


def curves():
    """CPU seconds and peak GB at each factor; also draws multirun_outputs/scale.png"""
    features = "dataset=features dataset.path=f.npz dataset.unseen_classes=unseen.txt"
    commands = {
        "run, bzsl": "run dataset=barcodes dataset.path=library.tsv cache.dir=null",
        "run, transport": f"run {features} model=transport cache.dir=null",
        "fit": "fit library.tsv -o model",
        "identify": "identify model queries.fasta -o answers.tsv",
    }
    measured = {name: [] for name in commands}
    for factor in FACTORS:
        write_inputs(factor)
        for name, command in commands.items():
            seconds, gigabytes = zslab(*command.split(), clock="%U %S")
            if name == "identify":
                seconds *= max(1, 13_000 * factor / TIMED_QUERIES)
            measured[name].append((seconds, gigabytes))
            row(name, f"{factor}×", *measured[name][-1])
    draw(measured)


def draw(measured):
    from matplotlib.figure import Figure

    figure = Figure((9, 3.4), layout="constrained")
    for column, (panel, label) in enumerate(
        zip(figure.subplots(1, 2), ("CPU seconds", "peak GB"), strict=True)
    ):
        for name, values in measured.items():
            panel.plot(FACTORS, np.transpose(values)[column], "o-", label=name)
        panel.set(xlabel="times the usual size (simulated data)", ylabel=label, ylim=0)
    panel.legend()
    figure.savefig(PICTURE, dpi=80)


PARTS = (curves,)
