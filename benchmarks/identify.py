"""`zslab fit` and `zslab identify`, beside BLAST and vsearch."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import zslab as package
from benchmarks import peers
from benchmarks.common import DATA, INSECTS, SEEDS, barcodes, cost, job, process, row, spread, zslab
from zslab.data.protocols import OpenSet
from zslab.evaluate.accuracy import AccuracyScorer
from zslab.runtime.arrays import texts

PEERS = {"BLAST": peers.blast_command, "vsearch": peers.vsearch_command}
BLAST_SAMPLE, VSEARCH_SAMPLE = 300, 5000
IDENTIFY = ("identify", "model", "queries.fasta", "-o", "a.tsv")
CPU = "%U %S"
RELEASED = os.environ.get("ZSLAB_RELEASED")  # the `zslab` command of an install of 0.2.0
BASES = np.frombuffer(b"ACGT", np.uint8)
LIBRARIES = ("insects", "canada", "finbol", "fungi_its1", "fish_12s", "bacteria_16s", "plants_trnl")
RANKS = ["order", "family", "genus", "species"]


def chosen(variable, every):
    """All of them, or those that a variable of the environment lists between commas."""
    wanted = os.environ.get(variable)
    return [each for each in every if wanted is None or str(each) in wanted.split(",")]


def table(name):
    path = DATA / f"barcodes/{name}.tsv.gz"
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def fitted(records, seed=0):
    """Through a library file, as a user would."""
    records.to_csv("library.tsv", sep="\t", index=False)
    return package.fit("library.tsv", seed=seed)


def records_of(train, source):
    """The training rows as a table, with the orders and families that `source` gives their ids."""
    classes, above = train.classes, source.drop_duplicates("id").set_index("id")[RANKS[:2]]
    return above.reindex(train.ids, fill_value="").assign(
        id=train.ids,
        genus=classes.genera[classes.genus[train.labels]],
        species=classes.names[train.labels],
        sequence=train.views["barcodes"],
    )


def harmonic(answers, trial):
    number = {name: i for i, name in enumerate(trial.task.classes.answer_names())}
    told = (a.likeliest_species or f"new species of {a.likeliest_genus}" for a in answers)
    return AccuracyScorer(trial)(np.array([number.get(name, -1) for name in told]))["harmonic"]


def released_answers(trial, is_new_library):
    """What release 0.2.0 answers, from the library file that `fitted` wrote."""
    if is_new_library:
        cost(RELEASED, "fit", "library.tsv", "-o", "released")
    peers.write_fasta("queries.fasta", trial.task.queries["barcodes"])
    cost(RELEASED, "identify", "released", "queries.fasta", "-o", "released.tsv")
    answers = pd.read_csv("released.tsv", sep="\t", dtype=str, keep_default_na=False)
    return answers.assign(likeliest_species=answers.species).itertuples()


def calibration(answers, trial, records):
    """With 40% of the queries new, each rank's error, and the worst accuracy at 0.95 or more."""
    names = pd.Series(trial.task.classes.answer_names()[trial.truth])
    genus = names.str.removeprefix("new species of ").where(~trial.is_seen)
    genus = genus.fillna(names.map(records.groupby("species").genus.first()))
    truth = records.groupby("genus")[RANKS[:2]].first().reindex(genus).reset_index(drop=True)
    truth, told = truth.assign(genus=genus, species=names), pd.DataFrame(answers)
    weight = np.where(trial.is_seen, 0.6 / trial.is_seen.sum(), 0.4 / (~trial.is_seen).sum())
    errors, sure = {}, {}
    for rank in RANKS:
        confidence = told[f"{rank}_confidence"].astype(float).fillna(0).to_numpy()
        right, own = (told[rank] == truth[rank]).to_numpy(), weight * (truth[rank] != "").to_numpy()
        bins = np.minimum(confidence * 10, 9).astype(int)
        errors[rank] = np.abs(np.bincount(bins, own * (right - confidence))).sum() / own.sum()
        if (is_sure := own * (confidence >= 0.95)).any():
            sure[rank] = 100 * np.average(right, weights=is_sure)
    return {f"{rank} error": 100 * e for rank, e in errors.items()} | {
        "sure": min(sure.values()),
        "sure of species": 100 * weight @ (told.species_confidence.astype(float) >= 0.95),
    }


def shortened(trial, length, seed):
    """313 bases is the 3′ end, like Leray's fragment; 150 is a stretch at random."""
    random, cut = np.random.default_rng(seed), {}
    for read in dict.fromkeys(trial.task.queries["barcodes"]):
        spare = max(len(read) - length, 0)
        cut[read] = read[spare if length == 313 else random.integers(spare + 1) :][:length]
    queries = {"barcodes": texts(cut[read] for read in trial.task.queries["barcodes"])}
    return replace(trial, task=replace(trial.task, queries=queries))


def accuracy():
    """H and calibration; ZSLAB_LIBRARIES, ZSLAB_SPLITS and ZSLAB_PEERS each choose some"""
    for library in chosen("ZSLAB_LIBRARIES", LIBRARIES):
        dataset, results = barcodes(DATA / f"barcodes/{library}.tsv.gz"), {}
        for seed in chosen("ZSLAB_SPLITS", SEEDS):
            whole = OpenSet(seed=seed).trial(dataset)
            records = records_of(whole.task.train, table(library))
            model, trials = fitted(records, seed), {library: whole}
            if library == "insects":
                trials |= {f"{n}-base queries": shortened(whole, n, seed) for n in (313, 150)}
            for name, trial in trials.items():
                answers = model.identify(trial.task.queries["barcodes"], min_confidence=0.001)
                scores = {"zslab": harmonic(answers, trial)} | calibration(answers, trial, records)
                for peer in chosen("ZSLAB_PEERS", PEERS):
                    scores[peer] = peers.best_harmonic(PEERS[peer], trial)
                if RELEASED:
                    scores["0.2.0"] = harmonic(released_answers(trial, trial is whole), trial)
                if chosen("ZSLAB_PEERS", ["SINTAX"]):
                    scores["SINTAX"] = peers.best_sintax_harmonic(trial)
                results.setdefault(name, []).append(scores)
        for name, splits in results.items():
            row(name, *(f"{who} {spread([s[who] for s in splits])}" for who in splits[0]))


def taxclass():
    """Orsholm et al.'s ITS2 split; a blank rank means new, and is right under the right parent"""
    library, truth = table("taxclass_its2_library"), table("taxclass_its2_queries")
    told = pd.DataFrame(fitted(library).identify(list(truth.sequence)))
    is_right = np.ones(len(truth), bool)
    for rank in RANKS:
        is_new = ~truth[rank].isin(library[rank])
        is_right = np.where(is_new, is_right & (told[rank] == ""), told[rank] == truth[rank])
        row(rank, 100 * is_right[truth[rank] != ""].mean())


def real_reads():
    """data/cases/reads against canada, in per cent"""
    library = table("canada")
    model = fitted(library)

    def told(name, model=model):
        answers = pd.DataFrame(model.identify(DATA / f"cases/reads/{name}.fasta"))
        return answers.assign(truth=answers.id.str.split("|").str[1].str.replace("_", " "))

    for name in ("fwh2_primers", "zbj_primers", "leray_adapters", "sanger_bad_ends"):
        row(f"{name}: right species", 100 * told(name).eval("species == truth").mean())
    row("nanopore: right species", 100 * told("ont_5indel_2sub").eval("species == truth").mean())
    row("chimeras noted", 100 * told("chimera329").note.str.contains("chimera").mean())
    row("birds given an order", 100 * (told("birds").order != "").mean())
    reads = list(dict.fromkeys(table("insects").sequence))[::6]
    row("whole reads noted", 100 * np.mean(["chimera" in a.note for a in model.identify(reads)]))

    random = np.random.default_rng(0)
    others = {name: table(name).sequence[::10] for name in LIBRARIES[3:]}
    others["shuffled"] = ["".join(random.permutation(list(read))) for read in reads]
    for name, junk in others.items():
        verdicts = [answer.verdict == "no_match" for answer in model.identify(list(junk))]
        row(f"{name}: no_match", 100 * np.mean(verdicts))

    is_kept = library.order.isin(library.order.value_counts().index[:5])
    model = fitted(library[is_kept])
    rest = pd.DataFrame(model.identify(list(library.sequence[~is_kept])))
    for name, answers in (("absent_order", told("absent_order", model)), ("all the rest", rest)):
        row(f"{name}: an order at 0.9", 100 * (answers.order_confidence >= 0.9).mean())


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


def least(measure, *command, **options):
    """The cost of the fastest of three runs, since these are short enough to be noisy."""
    return min(measure(*command, **options) for _ in range(3))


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
    ours, gigabytes = least(zslab, *IDENTIFY)
    row(f"identify, {len(reads):,} reads", ours, gigabytes, "s, GB")
    row(
        "identify, those four times over",
        *zslab("identify", "model", "long.fasta", "-o", "a.tsv"),
        "s, GB",
    )
    vsearch = least(cost, *peers.vsearch_command())[0]
    blast = process(*peers.blast_command("sample.fasta"))[0] * len(reads) / len(sample)
    row("vsearch", vsearch, f"{vsearch / ours:.1f}×", "BLAST", blast, f"{blast / ours:.0f}×")


def with_errors(reads, most, random):
    """Each read with its own share of bases, up to `most`, drawn again at random."""
    for read in reads:
        bases = np.frombuffer(read.encode(), np.uint8)
        is_drawn = random.random(len(bases)) < random.uniform(0, most)
        yield np.where(is_drawn, random.choice(BASES, len(bases)), bases).tobytes().decode()


def marker_speed():
    """50,000 reads with errors, against a split's training rows; vsearch is scaled from 5,000"""
    for library in chosen("ZSLAB_LIBRARIES", LIBRARIES[2:]):
        dataset, random = barcodes(DATA / f"barcodes/{library}.tsv.gz"), np.random.default_rng(0)
        records = records_of(OpenSet().trial(dataset).task.train, table(library))
        records.to_csv("library.tsv", sep="\t", index=False)
        fit, _ = zslab("fit", "library.tsv", "-o", "model")
        peers.write_fasta("library.fasta", dict.fromkeys(records.sequence))
        reads = random.choice(dataset.views["barcodes"], 50_000)
        reads = list(with_errors(reads, 0.04, random))
        peers.write_fasta("queries.fasta", reads)
        ours, _ = least(zslab, *IDENTIFY)
        start, each = vsearch_seconds(reads[:VSEARCH_SAMPLE])
        vsearch = start + each * (len(reads) - 1)
        row(library, "fit", fit, "identify", ours, "vsearch", vsearch, f"{vsearch / ours:.1f}×")


def vsearch_seconds(reads, **options):
    """Against library.fasta: its time for one read, which is mostly indexing, and for each more."""
    times = []
    for part in (reads[:1], reads):
        peers.write_fasta("sample.fasta", part)
        times.append(least(cost, *peers.vsearch_command("sample.fasta"), **options)[0])
    return times[0], (times[1] - times[0]) / (len(reads) - 1)


def large_library():
    """662,000 simulated records, and reads with up to 10% of their bases changed; CPU seconds"""
    tool, source = DATA.parent / "tools/big_library.py", DATA / "barcodes/finbol.tsv.gz"
    with Path("large.tsv").open("w") as file:
        subprocess.run([sys.executable, tool, source, "55"], stdout=file, check=True)
    row("fit", *zslab("fit", "large.tsv", "-o", "large", clock=CPU), "s, GB")
    search_large_library()


def search_large_library():
    library, random = pd.read_csv("large.tsv", sep="\t").sequence, np.random.default_rng(0)
    bases = np.frombuffer("".join(library).encode(), np.uint8).reshape(len(library), -1)
    reads = list(with_errors(random.choice(library, 10_000), 0.13, random))
    costs = {}
    for count in (1, len(reads)):
        peers.write_fasta(f"{count}.fasta", reads[:count])
        costs[count] = zslab("identify", "large", f"{count}.fasta", "-o", "a.tsv", clock=CPU)
        row(f"identify, {count:,} reads", *costs[count], "s, GB")

    ids = pd.Index(pd.read_csv("large.tsv", sep="\t", usecols=["id"]).id)
    found = ids.get_indexer(pd.read_csv("a.tsv", sep="\t").nearest_id[:500])
    is_nearest = []
    for read, own in zip(reads, found, strict=False):
        differences = np.count_nonzero(bases != np.frombuffer(read.encode(), np.uint8), axis=1)
        is_nearest.append(differences[own] == differences.min())
    row("the nearest reference, by brute force, %", 100 * np.mean(is_nearest))

    peers.write_fasta("library.fasta", library)
    theirs = 1 / vsearch_seconds(reads[:2000], clock=CPU)[1]
    ours = len(reads) / costs[len(reads)][0]
    row("reads a second", ours, "vsearch, once indexed", theirs, f"{ours / theirs:.0f}×")


PARTS = (accuracy, taxclass, real_reads, baselines, speed, marker_speed, large_library)
