import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given
from hypothesis import strategies as st

import zslab as package
from tests.support import (
    SMALL_DATA,
    mutated,
    other_strand,
    random_read,
    read_tsv,
    write,
    write_features,
    write_library,
)
from zslab.data.protocols import OpenSet
from zslab.experiment.tracking.store import store_uri

COLUMNS = "id verdict species genus family order confidence likeliest_genus alternatives"
COLUMNS += " nearest_id identity overlap note kingdom phylum class kingdom_confidence"
COLUMNS += " phylum_confidence class_confidence order_confidence family_confidence genus_confidence"
COLUMNS += " species_confidence likeliest_species nearest_species"
CODONS = [
    a + b + c for a in "ACGT" for b in "ACGT" for c in "ACGT" if a + b + c not in ("TAA", "TAG")
]


@pytest.fixture(scope="module")
def trial(simulated):
    """The first four genera are in neither the library nor the trial."""
    return OpenSet().trial(
        simulated.take(np.flatnonzero(simulated.classes.genus[simulated.labels] >= 4))
    )


@pytest.fixture(scope="module")
def saved(trial, tmp_path_factory):
    folder = tmp_path_factory.mktemp("identify")
    package.fit(write_library(trial.task.train, folder / "library.tsv")).save(folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def model(saved):
    return package.load(saved)


def fit_rows(*rows):
    lines = (f"r{n},{name},{read}" for n, (name, read) in enumerate(rows))
    return package.fit(write("library.csv", "\n".join(["id,species,sequence", *lines])))


def reads(count, seed=0, apart=0.06):
    random = np.random.default_rng(seed)
    root = random_read(random, 300)
    return random, [mutated(random, root, apart) for _ in range(count)]


def test_it_is_right_about_as_often_as_it_says(model, trial, simulated):
    answers = model.identify(trial.task.queries["barcodes"])
    told = np.array([a.species or f"new species of {a.genus}" for a in answers])
    right = told == simulated.classes.answer_names()[trial.truth]
    confidence = np.array([answer.confidence for answer in answers])
    assert right[trial.is_seen].mean() > 0.93
    assert right[~trial.is_seen].mean() > 0.7
    assert right[confidence > 0.95].mean() > 0.95
    assert right[confidence < 0.7].mean() < 0.8
    assert model.report.accuracy["known species"] == pytest.approx(
        100 * right[trial.is_seen].mean(), abs=5
    )

    absent = simulated.take(np.flatnonzero(simulated.classes.genus[simulated.labels] < 4))
    foreign = model.identify(absent.views["barcodes"])
    lacks_genus = pd.Series([a.verdict in ("new_genus", "outside_library") for a in foreign])
    assert lacks_genus.groupby(absent.labels).mean().mean() > 0.5  # Each species counts alike.
    for answer in (*answers, *foreign):
        assert bool(answer.species) == (answer.verdict == "known_species")
        if answer.verdict != "unresolved":
            assert bool(answer.genus) == (answer.verdict in ("known_species", "new_species"))
        assert answer.likeliest_genus == (answer.genus or answer.likeliest_genus) != ""


@given(st.integers(0, 999))
def test_an_answer_depends_on_neither_company_nor_strand(model, trial, seed):
    random = np.random.default_rng(seed)
    batch = [
        read[random.integers(200) :] for read in random.choice(trial.task.queries["barcodes"], 20)
    ]
    assert model.identify({"q": other_strand(batch[7])})[0][1:] == model.identify(batch)[7][1:]


def test_expecting_more_novelty_calls_more_queries_new(model, trial):
    known = [
        sum(bool(a.species) for a in model.identify(trial.task.queries["barcodes"], share))
        for share in (0.01, 0.4, 0.99)
    ]
    assert known[0] > known[1] > known[2]


def test_the_command_line_answers_every_query_in_order(zslab, saved, trial):
    read, random = trial.task.train.views["barcodes"][0], np.random.default_rng(0)
    queries = [
        ("=1+1", read.lower()),
        ("x", "".join(random.permutation(list(read)))),
        ("x", read[:30]),
        ("empty", ""),
    ]
    write(
        "q.fa.gz",
        gzip.compress("".join(f">{name}\r\n{read}\r\n" for name, read in queries).encode()),
    )
    shown = zslab("identify", saved, "q.fa.gz", "-o", "answers.tsv")
    rows = read_tsv("answers.tsv")
    assert list(rows[0]) == COLUMNS.split()
    assert [(row["id"], row["verdict"]) for row in rows] == [
        ("'=1+1", "known_species"),
        ("x", "no_match"),
        ("x", "no_match"),
        ("empty", "no_match"),
    ]
    assert (rows[0]["identity"], rows[0]["overlap"], rows[2]["note"]) == (
        "100.0",
        str(len(read)),
        "too short to say",
    )
    counts = "known_species 1 unresolved 0 new_species 0 new_genus 0 outside_library 0 no_match 3"
    assert counts in " ".join(shown.split())

    table = write("q.tsv", f"id\tsequence\na\t{read}\n")
    assert "different files" in zslab.fails("identify", saved, table, "-o", table)
    assert "record 2" in zslab.fails(
        "identify", saved, write("cut.fq", "@a\nAC\n+\nII\n@b\nAC\n+\nI"), "-o", "answers.tsv"
    )
    assert read_tsv("answers.tsv") == rows


def test_identify_loads_no_framework(saved):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "zslab",
        "identify",
        saved,
        write("q.fa", ">a\nAC"),
        "-o",
        "a",
    ]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert not {line.rpartition("|")[2].strip() for line in lines} & {
        "torch",
        "mlflow",
        "sklearn",
        "hydra",
    }


def test_one_species_is_a_library():
    random, [read] = reads(1)
    model = fit_rows(("Aus unus", read))
    answers = model.identify([mutated(random, read, share) for share in (0.004, 0.05, 0.2)])
    assert [answer.verdict for answer in answers] == ["known_species", "new_species", "new_genus"]
    assert "too small to tune on" in str(model.report)


def test_species_that_share_a_barcode_share_the_confidence():
    _, [first, second] = reads(2)
    model = fit_rows(("Aus unus", first), ("Aus duo", first), ("Aus tres", second))
    [answer] = model.identify([first])
    assert {answer.species, answer.alternatives} == {"Aus unus", "Aus duo"}
    assert answer.confidence == pytest.approx(0.5, abs=0.02)
    assert "Aus duo = Aus unus" in str(model.report)


def test_doubtful_and_useless_records_are_listed():
    random, [first, second] = reads(2)
    rows = [
        (name, mutated(random, read, 0.003))
        for name, read in (("Aus unus", first), ("Bus duo", second)) * 3
    ]
    report = fit_rows(
        *rows,
        ("Aus unus", second),
        ("Aus unus", random_read(random, 300)),
        ("Aus unus", ""),
        ("", first),
    ).report
    assert [tuple(row[:3]) for row in report.audit.suspects] == [("r6", "Aus unus", "Bus duo")]
    assert {reason: list(ids) for reason, ids in report.set_aside.items()} == {
        "too short, or another marker": ["r7"],
        "no sequence": ["r8"],
        "no name": ["r9"],
    }


def test_records_without_a_species_still_give_their_genus_or_family():
    _, [first, second, third] = reads(3, apart=0.1)
    rows = [("Aus sp.", first), ("Culicidae sp.", second)]
    by_genus, by_family = fit_rows(*rows, ("Bus duo", third)).identify([first, second])
    assert by_genus[1:5] == ("unresolved", "", "Aus", "")
    assert by_family[1:5] == ("unresolved", "", "", "Culicidae")
    assert "the library names no species" in fit_rows(*rows).identify([first])[0].note


def test_a_record_named_only_to_family_leaves_the_genus_to_the_evidence():
    random, [read] = reads(1)
    congener = mutated(random, read, 0.05)
    [answer] = fit_rows(("Aus unus", read), ("Culicidae sp.", congener)).identify([congener])
    assert (answer.verdict, answer.genus) == ("unresolved", "Aus")


def test_queries_come_as_python_has_them(model, small):
    read = "a", small.views["barcodes"][0]
    frame = pd.DataFrame([read, ("gap", None)], columns=["ID", "Sequence"])
    expected = model.identify([read, ("gap", "")])
    assert model.identify(frame) == model.identify(frame.set_index("ID")["Sequence"]) == expected
    assert model.identify(read[1])[0][1:] == expected[0][1:]
    columns = {"id": np.array(["a", "gap"]), "sequence": np.array([read[1], ""])}
    assert model.identify(columns) == expected
    assert model.identify([{"id": "a", "sequence": read[1]}]) == expected[:1]
    assert model.identify({"a": SeqRecord(Seq(read[1]))}) == expected[:1]
    for unclear in ({"reads": [read[1]]}, [(*read, "more")], [{"read": read[1]}]):
        with pytest.raises(package.UserError, match="Query 1 must be"):
            model.identify(unclear)


def test_stop_codons_and_frameshifts_are_noted():
    random = np.random.default_rng(0)
    gene = "".join(random.choice(CODONS, 200))
    notes = [
        a.note
        for a in fit_rows(("Aus unus", gene)).identify(
            [
                gene,
                gene[:300] + "TAA" + gene[303:],
                gene[:300] + gene[301:],
                gene[:300] + gene[303:],
            ]
        )
    ]
    assert notes == ["", "stop codon", "frameshift", ""]


def test_new_species_are_grouped_on_request():
    random, [known, first, second] = reads(3, apart=0.03)
    queries = [first, known, second, mutated(random, first, 0.004)]
    fit_rows(("Aus unus", known)).identify_to(queries, "answers.tsv", groups="groups.tsv")
    assert [(row["id"], row["group"]) for row in read_tsv("groups.tsv")] == [
        ("1", "Aus sp. 1"),
        ("3", "Aus sp. 2"),
        ("4", "Aus sp. 1"),
    ]


def test_features_can_be_a_library(zslab, simulated):
    trial = OpenSet().trial(simulated)
    zslab("fit", write_features(trial.task.train), "-o", "model")
    np.savez("queries.npz", features=trial.task.queries["features"], ids=trial.ids.astype(str))
    zslab("identify", "model", "queries.npz", "-o", "answers.tsv", "--novel-share", "0.5")
    rows = read_tsv("answers.tsv")
    told = [row["species"] or f"new species of {row['likeliest_genus']}" for row in rows]
    right = told == simulated.classes.answer_names()[trial.truth]
    assert [row["id"] for row in rows] == list(trial.ids)
    assert min(right[trial.is_seen].mean(), right[~trial.is_seen].mean()) > 0.4


def test_features_nearer_than_any_that_tuning_saw_get_their_own_species(small):
    model, rows = package.fit(write_features(small)), small.views["features"]
    noise = 0.05 * rows.std() * np.random.default_rng(0).normal(size=rows.shape)
    for queries, least in ((rows, 1), (rows + noise, 0.95)):
        told = [answer.likeliest_species for answer in model.identify(queries)]
        assert np.mean(told == small.classes.names[small.labels]) >= least


def test_fit_takes_a_sweep_s_winner_and_logs_to_mlflow(zslab, small):
    zslab(
        "run",
        "-m",
        *SMALL_DATA,
        "embedder=kmer",
        "embedder.k=3",
        "model.s=3,7",
        "hydra.sweep.dir=sweep",
    )
    shown = zslab("fit", write_library(small), "-o", "model", "--from-run", "sweep", "--mlflow")
    model = package.load("model")
    densities = model.engine.reference.densities
    assert densities.embedding.encoder.of_reads.k == 3
    assert densities.prior["s"] == float(read_tsv("sweep/winners.tsv")[0]["model.s"])

    import mlflow

    frame = pd.DataFrame({"id": small.ids[:5], "sequence": small.views["barcodes"][:5]})
    mlflow.set_tracking_uri(store_uri(None))
    try:
        predicted = mlflow.pyfunc.load_model(shown.split()[-1]).predict(frame)
    finally:
        mlflow.set_tracking_uri(None)
    assert list(predicted.itertuples(index=False, name=None)) == model.identify(frame.to_numpy())
    assert not list(Path("multirun_outputs/artifacts").rglob("*.pkl"))


def test_saving_replaces_only_a_model_and_keeps_other_files(zslab, saved):
    _, [read] = reads(1)
    library = write("one.fasta", f">a Aus unus\n{read}")
    notes = write("mine/notes.txt", "keep")
    assert "not a zslab model" in zslab.fails("fit", library, "-o", "mine")
    shutil.copytree(saved, "mine", dirs_exist_ok=True)
    zslab("fit", library, "-o", "mine")
    assert (
        package.load("mine").report.records,
        notes.read_text(),
        len(list(Path("mine").glob("arrays-*"))),
    ) == (1, "keep", 1)


def test_a_damaged_or_newer_model_is_refused(zslab, saved):
    shutil.copytree(saved, "model")
    command, manifest = (
        ("identify", "model", write("q.fa", ">a\nAC"), "-o", "a.tsv"),
        Path("model/model.json"),
    )
    [arrays] = Path("model").glob("*/*window.seeds.npy")
    arrays.write_bytes(arrays.read_bytes().replace(b"\xff\xff\xff\xff", b"\0\0\0\1", 1))
    assert "is damaged" in zslab.fails(*command)
    manifest.write_text(manifest.read_text().replace('"format_version": 2', '"format_version": 3'))
    assert "newer zslab" in zslab.fails(*command)
    manifest.write_text("{")
    assert "is damaged" in zslab.fails(*command)
