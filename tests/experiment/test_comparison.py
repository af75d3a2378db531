"""A sweep's comparison and page, and an open-set job's further measures."""

import shlex
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from sklearn.metrics import roc_auc_score

from tests.support import RIDGE, SMALL_DATA, read_json, read_tsv, write
from zslab.runtime.locations import CONF

ODD = "a_b&c<i>%|$"  # the name of a user's model


@pytest.mark.parametrize("model", ["model.s=0.2", "model=top_hit"])  # top_hit's scores have ties.
def test_auroc_oscr_and_true_species(zslab, small, model):
    data = (*SMALL_DATA, model, "save_model=false")
    metrics, exported = zslab.job(*data, "export_scores=true"), np.load("job/scores.npz")
    rows, scores, names = (
        read_tsv("job/predictions.tsv"),
        exported["scores"],
        exported["candidates"],
    )
    is_new = np.char.startswith(names, "new species")
    known = np.array([not row["truth"].startswith("new species") for row in rows])
    lead = scores[:, ~is_new].max(axis=1) - scores[:, is_new].max(axis=1)
    assert metrics["test/auroc"] == pytest.approx(100 * roc_auc_score(known, lead), abs=0.02)

    right = names[~is_new][scores[:, ~is_new].argmax(axis=1)] == [row["truth"] for row in rows]
    thresholds = [np.inf, *np.unique(lead)[::-1]]
    correct = [((lead >= t) & right)[known].mean() for t in thresholds]
    false = [(lead >= t)[~known].mean() for t in thresholds]
    assert metrics["test/oscr"] == pytest.approx(100 * np.trapezoid(correct, false), abs=0.02)

    species = dict(zip(small.ids, small.classes.names[small.labels], strict=True))
    assert [row["true_species"] for row in rows] == [species[row["id"]] for row in rows]
    wrong = Counter(
        (r["true_species"], r["predicted"]) for r in rows if r["truth"] != r["predicted"]
    )
    listed = read_tsv("job/confusions.tsv")
    assert {(r["true_species"], r["predicted"]): int(r["queries"]) for r in listed} == wrong


def test_one_table_in_every_format(zslab):
    write(f"conf/model/{ODD}.yaml", (CONF / "model/transport.yaml").read_text())
    words = ["run", "-m", "--config-dir", "conf", f"model=ridge,'{ODD}'", *SMALL_DATA]
    words += ["protocol=generalized", "protocol.seed=0,1", "embedder.pca=4,16"]
    words += ["save_model=false", "hydra.sweep.dir=out"]
    shown = zslab(*words)
    tested = {"ridge": [], ODD: []}
    for row in read_tsv("out/winners.tsv"):
        metrics = read_json(f"out/winners/{row['job']}/metrics.json")
        tested[row["method"]].append(metrics["test/harmonic"])
    best, other = read_tsv("out/comparison.csv", ",")
    for row in (best, other):
        scores = tested[row["method"]]
        assert [float(row["harmonic"]), float(row["harmonic_sd"])] == [fmean(scores), stdev(scores)]
        assert row["transductive"] == str(row["method"] == ODD).lower()
    difference = fmean(tested[other["method"]]) - fmean(tested[best["method"]])
    assert float(other["difference"]) == difference < 0
    assert float(other["difference_low"]) < difference < float(other["difference_high"])

    cell = f"{fmean(tested[ODD]):.2f} ± {stdev(tested[ODD]):.2f}"
    markdown, latex = (Path(f"out/comparison.{kind}").read_text() for kind in ("md", "tex"))
    assert cell in shown.partition("Test results")[2] and cell in markdown
    assert all("over 2 splits, with one seed" in text for text in (shown, markdown, latex))
    assert r"a_b\&c\<i\>%\|\$ (transductive)" in markdown
    if shutil.which("pdflatex"):
        body = r"\usepackage{booktabs}\begin{document}\input{out/comparison}\end{document}"
        write("paper.tex", r"\documentclass{article}" + body)
        subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, capture_output=True)

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(Path("out/report.html").absolute().as_uri())
        expect(page.locator("tr", has_text=f"{ODD} (transductive)")).to_contain_text(cell)
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 4
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert shlex.split(page.locator("pre").inner_text()) == ["zslab", *words]


def test_methods_are_compared_only_on_the_same_queries(zslab):
    models = ("model=ridge,transport_inductive", "dataset.seed=0,1", "save_model=false")
    zslab("run", "-m", *SMALL_DATA, *models, "hydra.sweep.dir=out")
    rows = read_tsv("out/comparison.csv", ",")
    assert [row["task"][-14:] for row in rows] == ["dataset.seed=0"] * 2 + ["dataset.seed=1"] * 2
    assert "seen" not in rows[0]
    for best, other in (rows[:2], rows[2:]):
        assert float(other["difference"]) == float(other["unseen"]) - float(best["unseen"])

    zslab("run", "-m", *RIDGE, "save_model=false", "hydra.sweep.dir=out")
    assert Path("out/report.html").exists() and not list(Path("out").glob("comparison.*"))


@pytest.mark.parametrize("name", ["report.html", "comparison.tex"])
def test_a_user_s_file_is_not_replaced(zslab, name):
    write(f"out/{name}", "mine")
    command = ("run", "-m", *SMALL_DATA, "model=ridge,transport", "hydra.sweep.dir=out")
    assert "would be replaced" in zslab.fails(*command)
    assert not Path("out/0").exists()
