"""What `zslab identify` writes: taxa per sample, other tools' formats, workbooks and the page."""

import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import biom
import numpy as np
import openpyxl
import pandas as pd
import pytest
from biom.cli import cli as biom_command
from playwright.sync_api import expect, sync_playwright

import zslab as package
from tests.support import RIDGE, ROOT, files_in, read_tsv, write, write_features
from zslab.identify.answers import Answer
from zslab.identify.exports import dump_qiime2, dump_sintax
from zslab.identify.identifier import Identifier
from zslab.runtime import workbook

EXAMPLE = ROOT / "docs/walkthrough"
MANUAL = (ROOT / "docs/identify.md").read_text()
READS = dict(re.findall(r">(\w+)\n(\w+)", (EXAMPLE / "asvs.fasta").read_text()))
COUNTS = pd.read_csv(EXAMPLE / "counts.tsv", sep="\t", index_col=0)
RANKS = ["kingdom", "phylum", "class", "order", "family", "genus", "species"]
COUNTED = ("--counts", "counts.tsv", "--taxa", "taxa.tsv")
AWKWARD = ["=1+1", "<img/src=x>", "</script>&amp;", "007", "$data", "é_x0041_"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    package.fit(EXAMPLE / "library.fasta").save(path := tmp_path_factory.mktemp("model"))
    return path


@pytest.fixture(scope="module")
def model(saved):
    return package.load(saved)


@pytest.fixture(autouse=True)
def _example(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def no_work(monkeypatch):
    return lambda: monkeypatch.setattr(Identifier, "_of_batch", lambda *_: pytest.fail("it worked"))


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.S)


def read_frame(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False)


def test_the_manual_runs_and_shows_what_it_gives(zslab):
    for program, *words in map(shlex.split, "".join(blocks("sh")).splitlines()):
        if program == "zslab":
            zslab(*words)
        else:
            with pytest.MonkeyPatch.context() as patch:  # biom reopens standard output as it ends
                patch.setattr("click.Context.call_on_close", lambda *_: None)
                biom_command(words, standalone_mode=False)
    header, _, *rows = re.search(r"^\| genus .*?\n\n", MANUAL, re.S | re.M)[0].strip().splitlines()
    shown = [[cell.strip() for cell in row.split("|")[1:-1]] for row in (header, *rows)]
    assert [line.split("\t")[5:] for line in Path("taxa.tsv").read_text().splitlines()] == shown
    lineage = biom.load_table("named.biom").metadata("ASV3", "observation")["taxonomy"]
    assert lineage[3:] == ["o__Ephemeroptera", "f__Baetidae", "g__Baetis", "s__Baetis rhodani"]
    exec(blocks("python")[0], {})
    assert pd.read_excel("answers.xlsx", "taxa").fillna("").equals(read_frame("taxa.tsv"))


@pytest.mark.parametrize("is_turned", [False, True])
def test_taxa_are_the_counts_summed_by_answer(model, is_turned):
    random = np.random.default_rng(0)
    ids = [f"OTU_{n}" for n in range(40)]
    queries = pd.DataFrame({"id": ids[:35], "sequence": random.choice([*READS.values()], 35)})
    counts = pd.DataFrame(random.poisson(1, (37, 4)) / 2, ids[3:], list("abcd"))
    survey = model.survey(
        queries.assign(id=queries.id + ";size=9;"), counts.T if is_turned else counts
    )
    labels = survey.answers.set_index(queries.id)[[*RANKS, "verdict"]]
    merged = labels.join(counts, how="outer").fillna({"verdict": "not_in_queries"})
    expected = merged.fillna(dict.fromkeys(RANKS, "")).groupby([*labels]).sum()
    pd.testing.assert_frame_equal(survey.taxa.set_index([*labels]).sort_index(), expected)
    assert survey.taxa[[*"abcd"]].sum().equals(counts.sum())
    assert survey.unjoined.groupby("only_in").id.agg(list).to_dict() == {
        "counts": ids[35:],
        "queries": [f"{name};size=9;" for name in ids[:3]],
    }


def test_the_terminal_tells_what_did_not_join(zslab, saved):
    COUNTS.drop("ASV2").assign(taxonomy="unknown").to_csv("counts.tsv", sep="\t")
    told = zslab("identify", saved, "asvs.fasta", "-o", "a.tsv", *COUNTED)
    assert "no query: 1 (ASV7). Their reads, 2 in all" in told
    assert "counts lack: 1 (ASV2)" in told and "Not read as counts: taxonomy." in told


@pytest.mark.parametrize("is_turned", [False, True])
def test_a_sequence_table_is_its_own_counts(zslab, saved, model, is_turned):
    table = COUNTS.drop("ASV7").rename(READS).rename_axis(None)
    (table.T if is_turned else table).to_csv("seqtab.csv")
    zslab("identify", saved, "seqtab.csv", "-o", "a.tsv", "--taxa", "own.tsv")
    zslab("identify", saved, "asvs.fasta", "-o", "a.tsv", "--counts", "seqtab.csv", *COUNTED[2:])
    taxa = read_frame("own.tsv")
    assert taxa.equals(read_frame("taxa.tsv")) and taxa.equals(model.survey("seqtab.csv").taxa)
    assert taxa.set_index("species").loc["Aedes vexans", "pond"] == 120 + 14


def test_reads_that_are_their_own_ids_are_not_yet_counts(model):
    pd.DataFrame({"id": [*READS.values()], "sequence": [*READS.values()]}).to_csv(
        "q.csv", index=False
    )
    with pytest.raises(package.UserError, match="no samples"):
        _ = model.survey("q.csv").taxa
    model.identify_to("q.csv", "a.xlsx")
    assert openpyxl.load_workbook("a.xlsx").sheetnames == ["answers"]


def test_features_take_counts_and_several_files(zslab, small):
    package.fit(write_features(small)).save("model")
    for name in "ab":
        np.savez(name, features=small.views["features"][:2], ids=[f"{name}1", f"{name}2"])
    write("counts.tsv", "id\tpond\na1\t3\nb2\t4\n")
    zslab("identify", "model", "a.npz", "b.npz", "-o", "a.tsv", *COUNTED, "--report", "page.html")
    assert [row["id"] for row in read_tsv("a.tsv")] == ["a1", "a2", "b1", "b2"]
    assert read_frame("taxa.tsv").pond.sum() == 7


def test_several_files_are_answered_in_order_and_repeats_are_told(zslab, saved, model):
    write("more.fasta", f">new\n{READS['ASV3']}\n>ASV1\n{READS['ASV4']}\n")
    told = zslab("identify", saved, "asvs.fasta", "more.fasta", "-o", "a.tsv")
    assert "1 query has the id of an earlier one (ASV1)" in told
    assert [row["id"] for row in read_tsv("a.tsv")] == [*READS, "new", "ASV1"]
    answers = model.identify(["asvs.fasta", Path("more.fasta")], novel_share="auto")
    assert [answer.genus for answer in answers[-2:]] == ["Baetis", "Dytiscus"]
    assert "earlier" not in zslab("identify", saved, "asvs.fasta", "-o", "a.tsv")
    options = ("-o", "q.tsv", "--format", "qiime2")
    assert "QIIME 2 refuses" in zslab.fails("identify", saved, "asvs.fasta", "more.fasta", *options)
    assert not Path("q.tsv").exists()


def test_a_pipe_gets_only_answers_and_loads_nothing_heavy(saved):
    script = (
        "import sys, scipy.linalg; "  # Numba loads it, and in SciPy 1.14 it loads scipy.sparse.
        "heavy = {'pandas', 'scipy.sparse', 'openpyxl', 'torch'} - set(sys.modules); "
        "from zslab.cli import main; main(sys.argv[1:]); assert not heavy & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, "identify", saved, "-", "-o", "-"]
    before = files_in()
    done = subprocess.run(command, input=before["asvs.fasta"], capture_output=True, check=True)
    assert read_frame(io.BytesIO(done.stdout)).id.tolist() == [*READS]
    assert b"6 answers" in done.stderr and files_in() == before


def test_formats_are_as_their_tools_write_them():
    ranks = {"kingdom": "Animalia", "order": "Diptera", "genus": "Aedes"}
    sure = {"kingdom_confidence": 1.0, "order_confidence": 0.987, "genus_confidence": 0.9}
    answers = [
        Answer("-a", "known_species", "Aedes (A.) b;c,d", species_confidence=0.8, **ranks, **sure),
        Answer("b", "new_species", confidence=0.6, species_confidence=0.1, **ranks, **sure),
        Answer("c", "no_match"),
    ]
    dump_qiime2(qiime2 := io.StringIO(), answers)
    upper = "k__Animalia; p__; c__; o__Diptera; f__; g__Aedes"
    assert qiime2.getvalue().splitlines() == [
        "Feature ID\tTaxon\tConfidence",
        f"-a\t{upper}; s__Aedes (A.) b_c,d\t0.8",
        f"b\t{upper}\t0.9",
        "c\tUnassigned\t1.0",
    ]
    dump_sintax(sintax := io.StringIO(), answers)
    first, *rest = sintax.getvalue().splitlines()
    assert first.startswith("-a\t") and first.endswith(",g:Aedes,s:Aedes__A.__b_c_d")
    assert rest == [
        "b\tk:Animalia(1.00),o:Diptera(0.99),g:Aedes(0.90)\t+\tk:Animalia,o:Diptera,g:Aedes",
        "c\t\t\t",
    ]


@pytest.mark.skipif(not shutil.which("vsearch"), reason="needs vsearch")
def test_sintax_agrees_with_vsearch(model):
    lineage = r" k__(\w+); p__(\w+); c__(\w+); o__(\w+); f__(\w+); g__(\w+); s__(\w+) "
    as_sintax = r";tax=k:\1,p:\2,c:\3,o:\4,f:\5,g:\6,s:\7_"
    write("db.fasta", re.sub(lineage, as_sintax, Path("library.fasta").read_text()))
    write("q.fasta", f">a\n{READS['ASV3']}\n>b\n{'A' * 200}\n")
    options = "--sintax q.fasta --db db.fasta --sintax_cutoff 0.5 --threads 1 --tabbedout theirs"
    subprocess.run(["vsearch", *options.split()], check=True, capture_output=True)
    model.identify_to("q.fasta", "ours", format="sintax")
    ours, theirs = (re.sub(r"\d\.\d\d", "P", Path(f).read_text()) for f in ("ours", "theirs"))
    assert ours == theirs


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(model):
    queries = dict(zip(AWKWARD, READS.values(), strict=True))
    counts = pd.DataFrame(1, [*AWKWARD, "bell\a"], AWKWARD[:2]).rename_axis("ASV")
    model.identify_to(queries, "a.xlsx", counts=counts, taxa="t.xlsx")
    book = openpyxl.load_workbook("a.xlsx")
    assert book.sheetnames == ["answers", "taxa", "unjoined"]
    assert {cell.data_type for cell in (*book["answers"]["A"], *book["taxa"][1])} == {"s"}
    assert book["answers"]["K2"].value == 100
    sheets = pd.read_excel("a.xlsx", None, engine="calamine")
    assert sheets["answers"].id.tolist() == AWKWARD
    assert sheets["taxa"]["=1+1"].sum() == 7
    assert sheets["unjoined"].to_numpy().tolist() == [["bell\a", "counts", 2]]
    assert pd.read_excel("t.xlsx", engine="calamine").equals(sheets["taxa"])


@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_COLUMNS", "MOST_BYTES"])
def test_a_workbook_too_large_for_excel_is_refused(model, monkeypatch, limit):
    monkeypatch.setattr(workbook, limit, 6)
    with pytest.raises(package.UserError, match="limit of a workbook"):
        model.identify_to(READS, "a.xlsx")
    assert not Path("a.xlsx").exists()


def test_the_page_has_every_read_at_every_rank(model):
    for counts, totals in ((COUNTS, COUNTS.sum().tolist()), (None, [len(READS)])):
        model.identify_to(READS, "a.tsv", counts=counts, report="page.html")
        data = json.loads(re.search('json">(.*?)</script>', Path("page.html").read_text())[1])
        assert [*data["ranks"]] == RANKS
        assert all([*map(sum, rank["reads"])] == totals for rank in data["ranks"].values())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_works_on_a_phone_and_shows_names_as_text(model):
    names = {"ASV6": "<img/src=x>"}
    counts = COUNTS.rename(names).set_axis(["</script><b>", "$data", "ditch"], axis=1)
    queries = {names.get(name, name): read for name, read in READS.items()}
    model.identify_to(queries, "a.tsv", counts=counts, report="page.html")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.goto(Path("page.html").resolve().as_uri())
        page.select_option("#rank", "genus")
        expect(page.locator(".sample > span:first-child")).to_have_text([*counts])
        expect(page.locator("#bars details").first).to_contain_text("Aedes: 134 (70.2%)")
        expect(page.locator(".list")).to_contain_text("<img/src=x>")
        assert page.locator("img, b, [src], [href]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.fill("#find", "DIT")
        expect(page.locator(".sample")).to_have_count(1)


OUTPUTS = {
    "out.xlsx": ("-o", "out.xlsx"),
    "qiime2.tsv": ("-o", "qiime2.tsv", "--format", "qiime2"),
    "sintax.txt": ("-o", "sintax.txt", "--format", "sintax"),
    "taxa.tsv": ("-o", "a.tsv", *COUNTED),
    "new/page.html": ("-o", "a.tsv", "--report", "new/page.html"),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_output_is_replaced_until_it_is_edited(zslab, saved, no_work, name):
    command = ("identify", saved, "asvs.fasta", *OUTPUTS[name])
    zslab(*command)
    zslab(*command, "--min-confidence", "1")
    write(name, Path(name).read_bytes() + b"mine\n")
    before = files_in()
    no_work()
    assert f"{name} exists" in zslab.fails(*command)
    assert files_in() == before


def test_the_answers_of_0_2_0_are_replaced_but_not_with_a_column_added(zslab, saved):
    header = (
        "id verdict species genus family order confidence likeliest_genus alternatives "
        "nearest_id identity overlap note"
    ).replace(" ", "\t")
    zslab("identify", saved, "asvs.fasta", "-o", write("a.tsv", f"{header}\n"))
    assert len(read_tsv("a.tsv")) == len(READS)
    mine = write("a.tsv", f"{header}\tchecked\n")
    assert "a.tsv exists" in zslab.fails("identify", saved, "asvs.fasta", "-o", mine)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o a.tsv --taxa t.tsv", "add --counts"),
        ("-o a.tsv --counts counts.tsv", "Add --taxa"),
        ("-o a.tsv --counts counts.tsv --taxa counts.tsv", "different files"),
        ("-o a.tsv --counts counts.tsv --taxa ./a.tsv", "different files"),
        ("-o - --counts counts.tsv --taxa -", "different files"),
        ("- -o a.tsv --counts - --taxa t.tsv", "only once"),
        ("-o counts.tsv --format qiime2", "counts.tsv exists"),
        ("-o a.csv --format sintax", "End its name in .tsv"),
        ("-o a.xlsx --format qiime2", "End its name in .tsv"),
        ("-o a.tsv --counts counts.tsv --taxa t.biom", ".tsv, .csv or .xlsx"),
        ("-o a.tsv --report r.pdf", "End its name in .html"),
        ("-o a.tsv --report counts.tsv/r.html", "cannot be written"),
        ("-o a.tsv --report .", "is a folder"),
        ("absent.fasta -o a.tsv", "no such file"),
        ("-o a.tsv --counts other.tsv --taxa t.tsv", "names none of the queries"),
        ("-o a.tsv --counts words.tsv --taxa t.tsv", "no samples"),
        ("-o a.tsv --counts clash.tsv --taxa t.tsv", "a sample named order"),
    ],
)
def test_mistakes_are_told_before_any_work(zslab, saved, no_work, options, message):
    write("other.tsv", "ASV\tpond\nZotu1\t5\n")
    write("words.tsv", "ASV\tlength\nASV1\t240\n")
    write("clash.tsv", "ASV\torder\nASV1\t5\n")
    before = files_in()
    no_work()
    assert message in zslab.fails("identify", saved, "asvs.fasta", *options.split())
    assert files_in() == before


def test_a_job_s_model_refuses_what_it_cannot_obey(zslab, small):
    zslab.job(*RIDGE)
    command = ("identify", "job", write_features(small))
    for option in ("--counts=counts.tsv", "--taxa=t.tsv", "--format=sintax", "--report=r.html"):
        assert option.partition("=")[0] in zslab.fails(*command, "-o", "a.tsv", option)
    assert "one file" in zslab.fails(*command, "features.npz", "-o", "a.tsv")
    assert ".tsv or .csv" in zslab.fails(*command, "-o", "a.xlsx")
