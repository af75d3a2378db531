import re
import sys
from pathlib import Path
from statistics import fmean, stdev

import pytest

from tests.support import (
    SMALL_DATA,
    free_port,
    mlflow_runs,
    read_tsv,
    user_s_ridge,
    write,
    write_features,
    write_library,
)
from zslab.report.table import read_table, table_files
from zslab.runtime.locations import CONF

NAMES = list(table_files(None))
MINE = """
title: Mine
source: a paper
data: {Theirs: {overrides: [dataset=cub], specimens: 1}}
measures: {accuracy: test/unseen}
rows:
  Ridge: {overrides: [model=ridge], published: {Theirs: {accuracy: 12.5}}}
"""


def test_the_list_says_what_data_is_missing(zslab):
    shown = zslab("reproduce")
    assert all(name in shown for name in NAMES)
    assert "insect: missing" in shown
    assert "vsc_table1" in zslab.fails("reproduce", "table9")


@pytest.mark.parametrize("paper", ["insect", "vsc", "xian"])
def test_every_item_runs_on_the_simulator(zslab, paper):
    names = [name for name in NAMES if name.startswith(paper)]
    zslab("reproduce", *names, "dataset=simulated", "--quick")
    for name in names:
        table, folder = (
            read_table(CONF / f"table/{name}.yaml"),
            Path("multirun_outputs/reproduce", name),
        )
        page = (folder / f"{name}.html").read_text()
        assert "This is not the paper's data: ours is on simulated data" in page
        assert (
            page.count('src="data:image/png')
            == len(table.figures)
            == len(re.findall("src=|href=", page))
        )
        assert "default training" not in page
        for row in read_tsv(folder / f"{name}.csv", ",") if table.rows else []:
            assert "difference" not in row
            is_only_published = row["row"] == "DNA and images together"
            assert bool(row["ours"]) != is_only_published
            assert row["data"] == ("INSECT" if is_only_published else "simulated")


def test_ours_is_the_mean_of_the_runs_and_finished_ones_are_reused(zslab):
    write("conf/table/mine.yaml", MINE)
    command = (
        "reproduce",
        "mine",
        "--config-dir",
        "conf",
        "dataset=simulated",
        *SMALL_DATA,
        "-o",
        "out",
    )
    zslab(*command)
    assert zslab(*command).count("Reusing") == 3
    scores = [run.data.metrics["test/unseen"] for run in mlflow_runs()]
    [row] = read_tsv("out/mine.csv", ",")
    assert len(scores) == 3
    assert [float(row[key]) for key in ("published (Theirs)", "ours", "sd")] == pytest.approx(
        [12.5, fmean(scores), stdev(scores)]
    )
    assert "No run here has the setting model.typo" in zslab.fails(*command, "model.typo=1")


def test_a_row_whose_view_is_missing_stays_blank_and_names_stay_text(zslab, small):
    path = write_features(small, "=<b>&_%|.npz")
    zslab(
        "reproduce",
        "insect_results",
        "dataset=features",
        f"dataset.path={path}",
        "seed=0",
        "-o",
        ".",
    )
    rows = read_tsv("insect_results.csv", ",")
    assert {row["row"] for row in rows if row["ours"]} == {"OSBC-IMG"}
    assert rows[0]["data"] == "'=<b>&_%|"
    page = Path("insect_results.html").read_text()
    assert "OSBC-DNA was not run: the data has no barcodes view" in page
    assert "<b>" not in page + Path("insect_results.md").read_text().replace("\\<", "")
    assert (
        r"=\ensuremath{<}b\ensuremath{>}\&\_\%\textbar{}" in Path("insect_results.tex").read_text()
    )


def test_the_first_row_may_be_blank_and_a_setting_of_blank_rows_is_refused(zslab, small):
    rows = "  Images: {overrides: [experiment=osbc_img]}\n  Hit: {overrides: [model=top_hit]}\n"
    write("conf/table/mine.yaml", MINE[: MINE.index("  Ridge")] + rows)
    data = ("dataset=barcodes", f"dataset.path={write_library(small)}", "seed=0")
    command = ("reproduce", "mine", "-cd", "conf", *data, "-o", ".")
    assert "Images was not run: the data has no images view" in zslab(*command)
    assert [row["row"] for row in read_tsv("mine.csv", ",") if row["ours"]] == ["Hit"]
    refusal = zslab.fails(*command, "model.s=2")
    assert "model.s would have no effect: the data has no images view" in refusal


@pytest.fixture
def mine():
    """The command that rebuilds a table of one ridge job."""
    write("conf/table/mine.yaml", MINE)
    return "reproduce", "mine", "-cd", "conf", "dataset=simulated", *SMALL_DATA, "seed=0", "-o", "."


def test_a_search_s_row_shows_its_interval_as_what_was_tried(zslab, mine):
    search = "hydra.mode=MULTIRUN, 'model.strength=tag(log,interval(0.01,100))', search.trials=2"
    table = MINE.replace("[model=ridge]", f"[model=ridge, {search}]")
    write("conf/table/mine.yaml", table.replace("test/unseen", "tried/model.strength"))
    zslab(*mine)
    assert read_tsv("mine.csv", ",")[0]["ours"] == "0.01 to 100"


def ours():
    return float(read_tsv("mine.csv", ",")[0]["ours"])


def test_a_run_is_reused_only_while_its_folder_holds_it(zslab, mine):
    ridge = zslab.job("model=ridge", *SMALL_DATA)["test/unseen"]
    assert "Reusing" in zslab(*mine)
    assert zslab.job("model=ridge", "model.strength=0.001", *SMALL_DATA)["test/unseen"] != ridge
    assert "Reusing" not in zslab(*mine)
    assert ours() == ridge


def test_force_uses_no_earlier_run_and_nothing_cached(zslab, mine):
    zslab(*mine)
    entries = {file: file.stat().st_ino for file in Path().rglob("value.npz")}
    assert "Reusing" not in zslab(*mine, "--force")
    assert len(mlflow_runs()) == 2
    assert entries and all(file.stat().st_ino != inode for file, inode in entries.items())
    assert "Reusing" in zslab(*mine)


def test_an_edit_to_a_module_that_a_user_s_model_imports_is_seen(zslab, mine, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    statement = "from lab_helper import STRENGTH; self = self.model_copy(update=STRENGTH)"
    command = (*mine, user_s_ridge("lab_model", statement))
    write("lab_helper.py", "STRENGTH = {'strength': 0.001}")
    zslab(*command)
    before = ours()
    assert "Reusing" in zslab(*command)
    write("lab_helper.py", "STRENGTH = {'strength': 5}")
    del sys.modules["lab_helper"]
    assert "Reusing" not in zslab(*command)
    assert ours() != before


def test_a_setting_that_no_row_acts_on_is_refused(zslab, mine):
    assert "it needs protocol=generalized" in zslab.fails(*mine, "model.seen_penalty=1")
    assert "ridge runs no Trainer" in zslab.fails(*mine, "trainer.max_epochs=1")
    assert "Name what to rebuild" in zslab.fails("reproduce", "--quick")
    assert mlflow_runs() == []


def test_a_page_replaces_no_file_of_the_user_s(zslab, mine):
    write("mine.md", "my notes")
    assert "mine.md would be replaced" in zslab.fails(*mine)
    assert (Path("mine.md").read_text(), mlflow_runs()) == ("my notes", [])


def test_the_page_is_made_while_the_store_is_away(zslab, mine):
    command = [word.replace("seed=0", "seed=0,1") for word in mine]
    message = zslab.fails(*command, f"tracking.uri=http://127.0.0.1:{free_port()}")
    assert message.count("The work goes on") == 1
    assert "The same command sends the results later" in message
    assert float(read_tsv("mine.csv", ",")[0]["sd"]) > 0
