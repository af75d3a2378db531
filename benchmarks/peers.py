"""BLAST and vsearch as open-set classifiers: the top hit's species, or past a cut-off its genus."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np

from zslab.evaluate.accuracy import AccuracyScorer

THREADS = int(os.environ.get("OMP_NUM_THREADS", os.cpu_count()))
CUTOFFS = np.arange(90, 100.01, 0.1)


def write_fasta(path, reads):
    Path(path).write_text("".join(f">{number}\n{read}\n" for number, read in enumerate(reads)))


def vsearch_command(queries="queries.fasta"):
    options = f"--id 0.7 --maxaccepts 8 --maxhits 1 --threads {THREADS} --blast6out hits.tsv"
    return f"vsearch --usearch_global {queries} --db library.fasta {options}".split()


def blast_command(queries="queries.fasta"):
    subprocess.run(
        ["makeblastdb", "-in", "library.fasta", "-dbtype", "nucl"], check=True, capture_output=True
    )
    options = f"-outfmt 6 -max_target_seqs 5 -num_threads {THREADS} -mt_mode 1 -out hits.tsv"
    return f"blastn -query {queries} -db library.fasta {options}".split()


def top_hits(command, task):
    """Each query's nearest class and its identity. Both sides are made distinct first."""
    library = sorted(set(zip(task.train.views["barcodes"], task.train.labels, strict=True)))
    reads, inverse = np.unique(task.queries["barcodes"], return_inverse=True)
    write_fasta("library.fasta", (read for read, _ in library))
    write_fasta("queries.fasta", reads)
    subprocess.run(command(), check=True, capture_output=True)
    label, identity = np.full(len(reads), -1), np.zeros(len(reads))
    for line in reversed(Path("hits.tsv").read_text().splitlines()):  # a query's best comes first
        query, hit, percent = line.split("\t")[:3]
        label[int(query)], identity[int(query)] = library[int(hit)][1], float(percent)
    return label[inverse], identity[inverse]


def harmonic_at(cutoff, hits, trial, mark):
    (label, identity), classes = hits, trial.task.classes
    answers = np.where(identity >= cutoff, label, classes.new_species(classes.genus[label]))
    return mark(np.where(label < 0, -1, answers))["harmonic"]


def best_harmonic(command, trial):
    """With the cut-off that is best on the test labels, which favours the peer."""
    hits, mark = top_hits(command, trial.task), AccuracyScorer(trial)
    return max(harmonic_at(cutoff, hits, trial, mark) for cutoff in CUTOFFS)


def best_sintax_harmonic(trial):
    """vsearch's `--sintax`: its species or, below the best bootstrap cut-off, its genus."""
    train, classes = trial.task.train, trial.task.classes
    library = sorted(set(zip(train.views["barcodes"], train.labels, strict=True)))
    headers = (f"{n};tax=g:{classes.genus[own]},s:{own};" for n, (_, own) in enumerate(library))
    records = (f">{header}\n{read}\n" for header, (read, _) in zip(headers, library, strict=True))
    Path("library.fasta").write_text("".join(records))
    reads, inverse = np.unique(trial.task.queries["barcodes"], return_inverse=True)
    write_fasta("queries.fasta", reads)
    command = f"vsearch --sintax queries.fasta --db library.fasta --threads {THREADS} --randseed 1"
    subprocess.run([*command.split(), "--tabbedout", "hits.tsv"], check=True, capture_output=True)
    label, support = np.full(len(reads), -1), np.zeros(len(reads))
    hits = Path("hits.tsv").read_text()
    for query, species, share in re.findall(r"^(\d+)\t\S*s:(\d+)\(([\d.]+)\)", hits, re.M):
        label[int(query)], support[int(query)] = int(species), float(share)
    hits, mark = (label[inverse], support[inverse]), AccuracyScorer(trial)
    return max(harmonic_at(cutoff, hits, trial, mark) for cutoff in np.linspace(0, 1, 101))
