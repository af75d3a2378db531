"""What taxa per sample, the workbook and the page add to `zslab identify`."""

from pathlib import Path

import numpy as np

from benchmarks.common import DATA, row, zslab
from zslab.data.formats.sequences import read_queries

LIBRARY = DATA / "barcodes/canada.tsv.gz"
ASVS, SAMPLES, FILLED = 100_000, 1_000, 0.01
COUNTED = ("--counts", "counts.tsv", "--taxa", "taxa.tsv")
OUTPUTS = {
    "--counts --taxa": ("-o", "answers.tsv", *COUNTED),
    "--counts --taxa --report, to a workbook": ("-o", "a.xlsx", *COUNTED, "--report", "page.html"),
}


def write_asvs(random):
    """The last 313 bases of the library's reads, each with up to 10% of substitutions."""
    reads = [read[-313:].encode() for _, read in read_queries(LIBRARY)]
    with Path("asvs.fasta").open("w") as file:
        for number, source in enumerate(random.integers(len(reads), size=ASVS)):
            bases = np.frombuffer(reads[source], np.uint8).copy()
            sites = random.integers(len(bases), size=random.integers(32))
            bases[sites] = random.choice(list(b"ACGT"), len(sites))
            file.write(f">ASV{number}\n{bases.tobytes().decode()}\n")


def write_counts(random):
    """A TSV with every 0 written out. Returns each sample's reads."""
    totals = np.zeros(SAMPLES, int)
    with Path("counts.tsv").open("w") as file:
        print("ASV", *(f"S{sample}" for sample in range(SAMPLES)), sep="\t", file=file)
        for number in range(ASVS):
            cells = ["0"] * SAMPLES
            for sample in np.flatnonzero(random.random(SAMPLES) < FILLED):
                totals[sample] += (reads := random.geometric(0.01))
                cells[sample] = str(reads)
            file.write(f"ASV{number}\t" + "\t".join(cells) + "\n")
    return totals


def measure(model):
    random = np.random.default_rng(0)
    write_asvs(random)
    totals = write_counts(random)
    zslab("identify", model, LIBRARY, "-o", "warm.tsv")  # so that no row pays for compiling
    seconds, gigabytes = zslab("identify", model, "asvs.fasta", "-o", "answers.tsv", clock="%U %S")
    row("outputs", "CPU s", "GB", "added CPU s", "added GB", "rows of taxa")
    row("answers only", seconds, gigabytes, "", "", "")
    for name, options in OUTPUTS.items():
        took, held = zslab("identify", model, "asvs.fasta", *options, clock="%U %S")
        taxa = np.loadtxt(
            "taxa.tsv", int, delimiter="\t", skiprows=1, usecols=range(8, 8 + SAMPLES)
        )
        assert (taxa.sum(axis=0) == totals).all(), "reads were lost"
        row(name, took, held, took - seconds, held - gigabytes, len(taxa))


def large_table():
    """100,000 ASVs × 1,000 samples, 1% filled; the target is to add at most 30 s and 2 GB"""
    zslab("fit", LIBRARY, "-o", "model")
    measure("model")


PARTS = [large_table]
