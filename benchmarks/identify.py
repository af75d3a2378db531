"""`zslab fit` and `zslab identify`, beside BLAST and vsearch."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import zslab as package
from benchmarks import peers
from benchmarks.common import DATA, INSECTS, SEEDS, barcodes, job, process, row, spread, zslab
from zslab.data.formats.sequences import read_queries
from zslab.data.protocols import OpenSet
from zslab.evaluate.accuracy import AccuracyScorer
from zslab.runtime.arrays import rows_by_label, texts

PEERS = {"BLAST": peers.blast_command, "vsearch": peers.vsearch_command}
BLAST_SAMPLE = 300


def fitted(train, seed):
    """Through a library file, as a user would."""
    classes = train.classes
    columns = (train.ids, classes.genera[classes.genus[train.labels]], classes.names[train.labels])
    lines = map("\t".join, zip(*columns, train.views["barcodes"], strict=True))
    Path("library.tsv").write_text("id\tgenus\tspecies\tsequence\n" + "\n".join(lines))
    return package.fit("library.tsv", seed=seed)


def harmonic(model, trial):
    number = {name: i for i, name in enumerate(trial.task.classes.answer_names())}
    answers = model.identify(trial.task.queries["barcodes"])
    told = (answer.species or f"new species of {answer.likeliest_genus}" for answer in answers)
    return AccuracyScorer(trial)(np.array([number.get(name, -1) for name in told]))["harmonic"]


def shortened(trial, length, seed):
    """313 bases is the 3′ end, like Leray's fragment; 150 is a stretch at random."""
    random, cut = np.random.default_rng(seed), {}
    for read in dict.fromkeys(trial.task.queries["barcodes"]):
        spare = max(len(read) - length, 0)
        cut[read] = read[spare if length == 313 else random.integers(spare + 1) :][:length]
    queries = {"barcodes": texts(cut[read] for read in trial.task.queries["barcodes"])}
    return replace(trial, task=replace(trial.task, queries=queries))


def two_each(trial, seed):
    random, train = np.random.default_rng(seed), trial.task.train
    rows = np.concatenate([random.permutation(own)[:2] for own in rows_by_label(train.labels, 0)])
    return replace(trial, task=replace(trial.task, train=train.take(rows)))


def accuracy():
    """H, mean ± sd over 3 splits; ZSLAB_PEERS=0 leaves the peers out"""
    insects, canada = barcodes(), barcodes(DATA / "barcodes/canada.tsv.gz")
    results = {}
    for seed in SEEDS:
        whole, sparse = (OpenSet(seed=seed).trial(dataset) for dataset in (insects, canada))
        short = {f"insects, {n}-base queries": shortened(whole, n, seed) for n in (313, 150)}
        libraries = [{"insects": whole, **short}, {"canada": sparse}]
        for trials in (*libraries, {"insects, 2 specimens a species": two_each(whole, seed)}):
            model = fitted(next(iter(trials.values())).task.train, seed)
            for name, trial in trials.items():
                scores = results.setdefault(name, {})
                scores.setdefault("zslab", []).append(harmonic(model, trial))
                for peer, command in PEERS.items() if os.environ.get("ZSLAB_PEERS") != "0" else ():
                    scores.setdefault(peer, []).append(peers.best_harmonic(command, trial))
    for name, scores in results.items():
        row(name, *(f"{who} {spread(values)}" for who, values in scores.items()))


def baselines():
    """`top_hit` beside vsearch at the same cut-off, and `consensus`; insects, split 0"""
    data = ("dataset=barcodes", f"dataset.path={INSECTS}")
    run, trial = job(*data, "model=top_hit"), OpenSet().trial(barcodes())
    cutoff, hits = (
        100 * (1 - run["learnt/cutoff"]),
        peers.top_hits(peers.vsearch_command, trial.task),
    )
    theirs = peers.harmonic_at(cutoff, hits, trial, AccuracyScorer(trial))
    row("top_hit H", run["test/harmonic"], "vsearch H", theirs, "cut-off", cutoff)
    Path("fresh").mkdir()
    seconds, _ = zslab("run", *data, "model=consensus", cwd="fresh")
    row("consensus H", job(*data, "model=consensus")["test/harmonic"], "whole run, s", seconds)


def calibration():
    """insects, with queries 60% known species, 30% new species and 10% new genera; 3 splits"""
    dataset, figures = barcodes(), {}
    genus = dataset.classes.genus[dataset.labels]
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        is_out = np.isin(genus, random.permutation(genus.max() + 1)[: genus.max() // 10])
        trial = OpenSet(seed=seed).trial(dataset.take(np.flatnonzero(~is_out)))
        reads, names = trial.task.queries["barcodes"], dataset.classes.answer_names()[trial.truth]
        pools = (
            np.flatnonzero(trial.is_seen),
            np.flatnonzero(~trial.is_seen),
            np.flatnonzero(is_out),
        )
        known, new, foreign = (
            random.permutation(p)[:n] for p, n in zip(pools, (3000, 1500, 500), strict=True)
        )
        queries = [*reads[known], *reads[new], *dataset.views["barcodes"][foreign]]
        truth = np.array([*names[known], *names[new], *["new genus"] * len(foreign)])
        answers = fitted(trial.task.train, seed).identify(queries)
        told = [
            a.species or (f"new species of {a.genus}" if a.genus else "new genus") for a in answers
        ]
        verdict, confidence = (
            np.array([a.verdict for a in answers]),
            np.array([a.confidence for a in answers]),
        )
        right, sure = (truth == told) & (verdict != "no_match"), confidence >= 0.95
        bins = np.minimum(confidence * 10, 9).astype(int)
        found = {
            **{
                f"right, of {v} verdicts, %": 100 * right[verdict == v].mean()
                for v in ("known_species", "new_species", "new_genus")
            },
            "confidence ≥ 0.95, %": 100 * sure.mean(),
            "right, of those, %": 100 * right[sure].mean(),
            "calibration error (10 bins), points": 100
            * np.abs(np.bincount(bins, right - confidence)).sum()
            / len(bins),
        }
        for name, value in found.items():
            figures.setdefault(name, []).append(value)
    for name, values in figures.items():
        row(name, spread(values))


def speed():
    """whole processes, against insects; BLAST is timed on a sample and scaled"""
    row("fit", *zslab("fit", INSECTS, "-o", "model"), "s, GB")
    reads = list(dict.fromkeys(barcodes(DATA / "barcodes/insects_large.tsv.gz").views["barcodes"]))
    peers.write_fasta("library.fasta", dict.fromkeys(barcodes().views["barcodes"]))
    sample = reads[:: len(reads) // BLAST_SAMPLE]
    for name, part in (
        ("queries", reads),
        ("sample", sample),
        ("one", reads[:1]),
        ("long", reads * 4),
    ):
        peers.write_fasta(f"{name}.fasta", part)
    row("identify, one read", *zslab("identify", "model", "one.fasta", "-o", "a.tsv"), "s, GB")
    ours, gigabytes = zslab("identify", "model", "queries.fasta", "-o", "a.tsv")
    row(f"identify, {len(reads):,} reads", ours, gigabytes, "s, GB")
    row(
        "identify, those four times over",
        *zslab("identify", "model", "long.fasta", "-o", "a.tsv"),
        "s, GB",
    )
    vsearch = process(*peers.vsearch_command())[0]
    blast = process(*peers.blast_command("sample.fasta"))[0] * len(reads) / len(sample)
    row("vsearch", vsearch, f"{vsearch / ours:.1f}×", "BLAST", blast, f"{blast / ours:.0f}×")

    random, model = np.random.default_rng(0), package.load("model")
    shuffled = ["".join(random.permutation(list(read))) for read in reads[::25]]
    bacterial = [read for file in DATA.glob("formats/*16S.fasta") for _, read in read_queries(file)]
    for name, junk in (("shuffled", shuffled), ("16S", bacterial)):
        share = np.mean([answer.verdict == "no_match" for answer in model.identify(junk)])
        row(f"{len(junk)} {name} reads, % no_match", 100 * share)


PARTS = (accuracy, baselines, calibration, speed)
