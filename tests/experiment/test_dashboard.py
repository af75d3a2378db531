"""MLflow's dashboard, as a new user meets it in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import browser_page, needs_chromium
from tests.support import (
    RIDGE,
    SMALL_DATA,
    free_port,
    is_listening,
    mlflow_runs,
    read_json,
    spawn,
    write_features,
)
from zslab.experiment.tracking import parent
from zslab.experiment.tracking.store import client_for, store_uri
from zslab.experiment.tracking.view import first_page

SWEEP = ("run", "-m", *SMALL_DATA, "model.shrinkage=0.5,1", "model.s=1,5", "save_model=false")
# Each axis's label, and each run's place on it.
AXES = """() => Object.fromEntries(
    document.querySelector('.pcp-plot').data[0].dimensions.map(a => [a.label, a.values]))"""


def drawn_axes(page):
    expect(page.locator(".parcoords .axis-title").first).to_be_visible()
    return page.evaluate(AXES)


@needs_chromium
def test_a_new_user_finds_each_winner_and_compares_its_jobs(zslab, small, monkeypatch):
    data = "*a* <b> `c`"
    path = write_features(small, f"{data}.npz")
    methods = ("model=ridge,transport_inductive", "dataset=features", f"dataset.path={path}")
    zslab("run", "-m", *methods, "save_model=false", "tracking.experiment=simulated")
    monkeypatch.setattr(parent, "LONGEST_TAG", 100)  # as if its link held hundreds of jobs
    zslab(*SWEEP, "hydra.sweep.dir=grid")
    grid, comparison = mlflow_runs(stage="sweep")
    metrics = read_json("grid/metrics.json")
    tested = (run.data for run in mlflow_runs(stage="test") if run.data.tags["data"] == data)
    score, best = max((run.metrics["test/unseen"], run.tags["method"]) for run in tested)

    port = free_port()
    server = spawn("ui", "--port", port)
    try:
        assert "Starting" in server.stdout.readline()
        address = server.stdout.readline().split()[-1]
        with browser_page(2200) as page:
            page.goto(address)
            row = page.locator(".ag-row[row-index='0']")
            expect(row.get_by_text(grid.info.run_name)).to_be_visible()
            expect(row.get_by_text(f"{int(metrics['test/harmonic'])}").first).to_be_visible()
            expect(row.get_by_text(re.compile(r"simulated \(\w+\)"))).to_be_visible()
            assert not row.get_by_text(grid.info.run_name).evaluate(
                "name => name.scrollWidth > name.clientWidth"
            )

            row.get_by_role("button").first.click()
            expect(page.get_by_text("3: shrinkage=1 s=5", exact=True)).to_be_visible()
            row.get_by_role("checkbox", name="row selection").click()
            page.get_by_role("button", name="Compare", exact=True).click()
            axes = drawn_axes(page)
            assert len(axes["model.s"]) == 6 and set(axes["model.s"]) == {1, 5}
            assert max(axes["val/harmonic"]) == pytest.approx(metrics["val/harmonic"], abs=1e-6)

            runs = f"http://127.0.0.1:{port}/#/experiments/{grid.info.experiment_id}/runs"
            page.goto(f"{runs}/{comparison.info.run_id}")
            first_line = f"Winner: {best} on {data}, conventional. Test unseen {score:.2f}."
            expect(page.get_by_text(first_line)).to_be_visible()
            expect(page.locator("pre")).to_contain_text(
                re.compile(rf"interval\n{best} +{score:.2f} +best")
            )
            link = page.get_by_role("link", name="Compare all 2 jobs").get_attribute("href")
            page.goto(f"http://127.0.0.1:{port}/{link}")
            assert len(drawn_axes(page)["val/unseen"]) == 2

            page.goto(f"{runs}/{grid.info.run_id}")
            for _ in ("the description's link", "the file's"):
                link = page.get_by_role("link", name="Compare all 4 jobs")
                page.goto(link.evaluate("link => link.href"))
                expect(page.get_by_text("Winner: bzsl")).to_have_count(0)
            assert len(drawn_axes(page)["val/harmonic"]) == 4

            page.goto(f"{runs}/{grid.info.run_id}/artifacts/sweep.png")
            page.wait_for_function("[...document.images].some(image => image.naturalHeight == 360)")
    finally:
        server.terminate()
        error = server.communicate(timeout=30)[1]
    assert (server.returncode, error, is_listening(port)) == (0, "", False)


def test_sweeps_of_the_same_keys_have_names_of_their_own(zslab):
    for values in ("1,2", "3,4"):
        zslab("run", "-m", *RIDGE, f"model.strength={values}", "save_model=false")
    assert len({run.info.run_name for run in mlflow_runs(stage="sweep")}) == 2
    assert {run.inputs.dataset_inputs[0].dataset.name for run in mlflow_runs()} == {"simulated"}


def test_the_first_page_has_the_newest_run_and_keeps_the_user_s_view(zslab):
    client, tag = client_for(store_uri()), "mlflow.sharedViewState.zslab"
    assert first_page(store_uri()).startswith("#/experiments?")
    older = client.create_experiment("older", tags={tag: "edited"})
    client.create_experiment("newer")
    client.create_run(older)
    assert first_page(store_uri()).startswith(f"#/experiments/{older}/runs?")
    assert client.get_experiment(older).tags[tag] == "edited"
