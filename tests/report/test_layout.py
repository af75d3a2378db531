"""How tables read, and the difference from a published figure."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from playwright.sync_api import expect
from scipy.io import savemat

from tests.browser import browser_page, needs_chromium
from tests.data.test_sources import column, insect_files
from tests.support import SMALL_DATA, mlflow_runs, read_tsv, write
from zslab.data.protocols import Generalized
from zslab.report import table as tables
from zslab.report.rebuild import Cell, Rebuilt
from zslab.report.render import write_all
from zslab.report.table import read_table
from zslab.runtime.folder import Folder
from zslab.runtime.locations import CONF


def markdown_rows(path):
    lines = [line for line in Path(path).read_text().splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]


def shipped(name, rows, specimens):
    """Copy these rows of a shipped table to conf/, for files with fewer specimens."""
    table = yaml.safe_load((CONF / f"table/{name}.yaml").read_text())
    table["rows"] = {row: table["rows"][row] for row in rows}
    for data in table["data"].values():
        data["specimens"] = specimens
    write(f"conf/table/{name}.yaml", yaml.safe_dump(table, sort_keys=False))
    return "reproduce", name, "-cd", "conf", "save_model=false", "-o", "."


@pytest.fixture
def wide(small):
    """The small dataset, with as many features as ResNet-101 gives."""
    return replace(small, views=small.views | {"features": np.tile(small.views["features"], 64)})


def xlsa17_files(dataset, folder, seed):
    trial = Generalized(seed=seed).trial(dataset)
    ids = {
        "trainval_loc": trial.task.train.ids,
        "test_seen_loc": trial.ids[trial.is_seen],
        "test_unseen_loc": trial.ids[~trial.is_seen],
    }
    splits = {k: column(np.flatnonzero(np.isin(dataset.ids, v)) + 1, int) for k, v in ids.items()}
    classes = {
        "att": dataset.classes.attributes.T,
        "allclasses_names": column(dataset.classes.names),
    }
    folder.mkdir(parents=True)
    savemat(folder / "att_splits.mat", splits | classes)
    features = {"features": dataset.views["features"].T, "labels": column(dataset.labels + 1, int)}
    savemat(folder / "res101.mat", features)


def test_the_difference_on_files_in_xlsa17_s_layout(zslab, wide):
    published = {"AwA2": 61.5, "CUB": 59.6, "SUN": 59.4}
    for seed, name in enumerate(published):
        xlsa17_files(wide, Path("xlsa17/data", name.upper()), seed)
    # Ridge stands in for VCL, which is slower.
    command = ("dataset.path=xlsa17", "model=ridge", "seed=0")
    zslab(*shipped("vsc_table1", ["VCL"], len(wide.ids)), *command)
    ours = {run.data.tags["data"]: run.data.metrics["test/unseen"] for run in mlflow_runs()}
    assert len(set(ours.values())) == 3
    header, row = markdown_rows("vsc_table1.md")
    shown = dict(zip(header, row, strict=True))
    for record, (name, figure) in zip(
        read_tsv("vsc_table1.csv", ","), published.items(), strict=True
    ):
        difference = ours[name.lower()] - figure
        assert (record["data"], float(record["difference"])) == (name, pytest.approx(difference))
        assert shown[f"{name} difference"] == f"{difference:+.2f}"

    shown = zslab(*shipped("vsc_table1", ["VCL"], len(wide.ids) + 1), *command)
    assert "This is not the paper's data" in shown
    assert not any("difference" in name for name in markdown_rows("vsc_table1.md")[0])


def test_the_difference_on_files_in_insect_s_layout(zslab, wide):
    insect_files(wide, ".", savemat)
    rows = ["Bayesian classifier", "Consensus baseline"]
    command = shipped("insect_timings", rows, len(wide.ids))
    zslab(*command, "dataset.path=.")
    training, inference, in_words = read_tsv("insect_timings.csv", ",")
    for record, figure in ((training, 5), (inference, 49)):
        assert record["published"] == str(figure)
        assert float(record["difference"]) == pytest.approx(float(record["ours"]) - figure)
    assert (in_words["published"], in_words["difference"]) == ("over 14,400", "")


def written(name, data):
    """Write a shipped table's files, as if every row scored 60 and 62."""
    table = read_table(CONF / f"table/{name}.yaml")
    cells = [
        Cell(each, row, f"{row} (transductive)", measure, [60.0, 62.0])
        for each in data
        for row in table.rows
        for measure in table.measures_of(row)
    ]
    is_papers = set(data) <= set(table.data)
    rebuilt = Rebuilt(table, [], is_papers, seeds=(0, 1), data=data, cells=cells)
    write_all(Folder(Path()), name, rebuilt)


def test_methods_go_down_and_datasets_across_with_no_blank_column():
    written("vsc_table1", ["AwA2", "CUB", "SUN"])
    header, vote, vcl, *_, transport = markdown_rows("vsc_table1.md")
    assert header[:5] == ["accuracy", "AwA2 ours", "AwA2 published", "AwA2 difference", "CUB ours"]
    assert (vote[2], vcl[4:7]) == ("75.0", ["61.00 ± 1.41", "59.6", "+1.40"])
    assert transport[1:4] == ["61.00 ± 1.41", "", ""]
    written("vsc_generalized", ["mine"])
    assert markdown_rows("vsc_generalized.md")[0] == ["", "mine seen", "mine unseen", "mine H"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_compiles():
    written("insect_table3", ["[50%_of_{x}] & #1"])
    preamble = r"\documentclass{article}\usepackage{booktabs}"
    write("paper.tex", preamble + r"\begin{document}\input{insect_table3}\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, stdin=subprocess.DEVNULL)


@needs_chromium
def test_the_index_leads_to_pages_that_fit_a_phone(zslab, monkeypatch):
    monkeypatch.setattr(tables, "CONF", Path("none"))
    documented = re.search(
        r"```yaml\n(.*?)```", (CONF.parent / "docs/reproduce.md").read_text(), re.S
    )
    write("conf/table/a #1.yaml", documented[1].replace("title: ", "title: <b>"))
    command = ("reproduce", "all", "-cd", "conf", "dataset=simulated", *SMALL_DATA, "seed=0")
    index = write("multirun_outputs/reproduce/index.html", "mine")
    assert "index.html would be replaced" in zslab.fails(*command)
    index.unlink()
    assert str(index) in zslab(*command, "save_model=false")
    written("vsc_table1", ["AwA2", "CUB", "SUN"])
    written("vsc_generalized", ["AwA2", "CUB", "SUN"])

    with browser_page(360, is_mobile=True) as page:

        def assert_it_fits(cells):
            shown = page.locator("tbody td:visible")
            expect(shown).to_have_count(cells)
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            assert shown.evaluate_all(
                "all => all.every(c => c.getBoundingClientRect().right < 360)"
            )

        page.goto(index.absolute().as_uri())
        page.get_by_role("link", name="<b>").click()
        assert_it_fits(2 * 2)
        for name, cells in (("vsc_table1", 7 * 9), ("vsc_generalized", 6 * 9)):
            page.goto(Path(f"{name}.html").absolute().as_uri())
            assert_it_fits(cells)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("{override: [model=ridge]}", "mine.rows.Ridge.override is not a setting"),
        ("{published: {CUB: {accuracy: 1}}}", "CUB, which is not among its data: Theirs"),
        ("{published: {Theirs: {H: 1}}}", "H, which is not among its measures: accuracy"),
    ],
)
def test_a_mistake_in_a_table_file_is_named(zslab, row, message):
    lines = ["title: T", "source: S", "data: {Theirs: {overrides: [], specimens: 1}}"]
    lines += ["measures: {accuracy: test/unseen}", f"rows: {{Ridge: {row}}}"]
    write("conf/table/mine.yaml", "\n".join(lines))
    assert message in zslab.fails("reproduce", "mine", "-cd", "conf")
