import re
from pathlib import Path
from statistics import fmean, stdev

import pytest

from tests.support import SMALL_DATA, mlflow_runs, read_tsv, write, write_features
from zslab.report.rebuild import Cell, Rebuilt
from zslab.report.render import write_all
from zslab.report.table import read_table, table_files
from zslab.runtime.folder import Folder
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


@pytest.mark.parametrize("paper", ["insect", "vsc"])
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
        for row in read_tsv(folder / f"{name}.csv", ",") if table.rows else []:
            assert "difference" not in row
            assert bool(row["ours"]) == (row["row"] != "DNA and images together")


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


def test_on_the_paper_s_data_the_difference_is_shown():
    table = read_table(CONF / "table/vsc_table1.yaml")
    cells = [Cell("CUB", name, name, "accuracy", [60.0, 62.0]) for name in ("VCL", "Transport")]
    write_all(Folder(Path()), "t", Rebuilt(table, [], seeds=(0, 1), data=["CUB"], cells=cells))
    text = re.sub(" +", " ", Path("t.md").read_text())
    assert "| CUB | VCL | accuracy | 59.6 | 61.00 ± 1.41 | +1.40 |" in text
    assert "| CUB | Transport | accuracy | | 61.00 ± 1.41 | |" in text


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
