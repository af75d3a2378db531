"""Time and memory up to ten times the usual size, on simulated data, as whole processes."""

import os
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.common import cost, is_picked, row
from tests.support import ZSLAB, write_library
from zslab.data.sources.simulator import Simulated
from zslab.runtime.cache import Cache

FACTORS = tuple(map(int, os.environ.get("ZSLAB_FACTORS", "1 3 10").split()))
TIMED_QUERIES = 39_000  # `identify` streams, so its time for more is scaled from these
PEER_QUERIES = 2000
BARCODES = "run cache.dir=null dataset=barcodes dataset.path=library.tsv"
FEATURES = (
    "run cache.dir=null dataset=features dataset.path=f.npz dataset.unseen_classes=unseen.txt"
)
PICTURE = Path(__file__).parents[1] / "multirun_outputs/scale.png"


def write_inputs(factor):
    """26,000 specimens of 1,000 species, 13,000 queries and 100 unseen classes, times `factor`."""
    size = {"genera": 360 * factor, "species": 1000 * factor, "specimens": 39, "length": 658}
    dataset = Simulated(**size, features=512).load(Cache())
    library, queries = np.split(
        np.random.default_rng(0).permutation(len(dataset)), [26_000 * factor]
    )
    reads = dataset.views["barcodes"]
    write_library(dataset.take(library))
    peers.write_fasta("library.fasta", dict.fromkeys(reads[library]))
    for name, count in (("one", 1), ("sample", PEER_QUERIES), ("queries", TIMED_QUERIES)):
        peers.write_fasta(f"{name}.fasta", reads[queries[: min(count, 13_000 * factor)]])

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


def cpu_cost(*command):
    return cost(*command, clock="%U %S")


def for_all_queries(command, file, count, factor):
    """A start-up, and then each read at the rate of the `count` in `file`."""
    start, (seconds, gigabytes) = cpu_cost(*command("one.fasta"))[0], cpu_cost(*command(file))
    return start + (seconds - start) * max(1, 13_000 * factor / count), gigabytes


def identify_command(queries):
    return *ZSLAB, "identify", "model", queries, "-o", "answers.tsv"


def curves():
    """CPU seconds and peak GB at each factor; also draws multirun_outputs/scale.png"""
    commands = {
        "run, bzsl": BARCODES,
        "run, transport": f"{FEATURES} model=transport",
        "run, wdvsc, 20 steps": f"{FEATURES} model=wdvsc model.most_steps=20",
        "fit": "fit library.tsv -o model",
    }
    searches = {
        "identify": (identify_command, "queries.fasta", TIMED_QUERIES),
        "vsearch": (peers.vsearch_command, "sample.fasta", PEER_QUERIES),
    }
    measured = {name: [] for name in commands | searches}
    cost(*ZSLAB, "run", "model=hybrid")  # makes the store, and compiles
    for factor in FACTORS:
        write_inputs(factor)
        for name, values in measured.items():
            if name in commands:
                values.append(cpu_cost(*ZSLAB, *commands[name].split()))
            else:
                values.append(for_all_queries(*searches[name], factor))
            row(name, f"{factor}×", *values[-1])
    draw(measured)


def others():
    """CPU seconds and peak GB of the other models, at the largest factor; ZSLAB_ONLY picks some"""
    write_inputs(FACTORS[-1])
    for data, overrides in (
        (BARCODES, "model=top_hit"),
        (BARCODES, "model=consensus"),
        (BARCODES, "embedder=kmer"),
        (BARCODES, "embedder=cnn embedder.epochs=1"),
        (BARCODES, "sweep=paper_grid"),
        (FEATURES, "model=ridge"),
        (FEATURES, "model=dem model.most_steps=20"),
        (FEATURES, "experiment=bzsl_attributes"),
        (FEATURES, "protocol=generalized model=transport"),
        (FEATURES, "protocol=generalized model=wdvsc"),
    ):
        if is_picked(overrides):
            row(overrides, *cpu_cost(*ZSLAB, *data.split(), *overrides.split()))


def draw(measured):
    from matplotlib.figure import Figure

    figure, sizes = Figure((10, 4), layout="constrained"), np.array(FACTORS)
    time, memory = figure.subplots(1, 2)
    for name, values in measured.items():
        seconds, gigabytes = np.transpose(values)
        time.loglog(sizes, seconds, "o-", label=name)
        memory.plot(sizes, gigabytes, "o-")
    start = np.median([values[0][0] for values in measured.values()]) / sizes[0] ** np.array([1, 2])
    time.loglog(sizes, start[0] * sizes, ":", color="0.5", label="∝ specimens")
    time.loglog(sizes, start[1] * sizes**2, "--", color="0.5", label="∝ queries × classes")
    time.set(ylabel="CPU seconds")
    memory.set(ylabel="peak GB", ylim=(0, 8))
    for panel in (time, memory):
        panel.set_xlabel("times the usual size (simulated data)")
        panel.set_xticks(sizes, map(str, sizes))
        panel.set_xticks([], minor=True)
    memory.legend(*time.get_legend_handles_labels(), loc="upper left", ncols=2, frameon=False)
    PICTURE.parent.mkdir(exist_ok=True)
    figure.savefig(PICTURE, dpi=80)


PARTS = (curves, others)
