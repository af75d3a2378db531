"""A job, a sweep, a trained job and their store, as zslab 0.2.0 wrote them in /home/user/lab."""

import tarfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support import RIDGE, files_in, free_port, read_json, spawn, write, write_library
from zslab import load, results
from zslab.experiment.from_run import settings_of_run
from zslab.experiment.tracking.store import client_for, store_uri


@pytest.fixture
def outputs(zslab):
    with tarfile.open(Path(__file__).with_name("outputs_of_0.2.0.tar.xz")) as archive:
        archive.extractall(filter="data")
    return Path("multirun_outputs").absolute()


def test_every_run_opens_with_its_metrics_folder_and_artifacts(outputs):
    runs = results()
    assert list(runs["stage"]) == ["test", "sweep", "val", "val", "val", "test", "test"]
    assert list(runs.loc[runs["best"], "model.s"]) == [9]
    client = client_for(store_uri())
    for run in runs.to_dict("records"):
        assert Path(run["folder"]).is_relative_to(outputs)
        metrics = read_json(Path(run["folder"], "metrics.json"))
        assert {name: run[name] for name in metrics} == pytest.approx(metrics)
        assert client.list_artifacts(run["run_id"])


def test_new_runs_join_the_old_experiment(zslab, outputs):
    zslab.job(*RIDGE)
    runs = results()
    assert list(runs["experiment_name"]) == ["simulated"] * 8
    assert (outputs / "artifacts" / runs["run_id"].iloc[-1]).is_dir()


def test_the_dashboard_serves_the_old_artifacts(outputs):
    sweep = next(outputs.glob("artifacts/*/artifacts/winners.tsv")).parents[1].name
    port = free_port()
    server = spawn("ui", "--port", port)
    try:
        assert "Starting" in server.stdout.readline()
        assert "/#/experiments/1/runs" in server.stdout.readline()
        address = f"http://127.0.0.1:{port}/get-artifact?run_uuid={sweep}&path=winners.tsv"
        with build_opener(ProxyHandler({})).open(address) as response:
            assert response.read() == (outputs / "sweep/winners.tsv").read_bytes()
    finally:
        server.terminate()
        server.communicate(timeout=30)


def test_fit_takes_the_settings_of_an_old_job_or_sweep(zslab, outputs, small):
    assert [settings_of_run(outputs / name).s for name in ("job", "sweep")] == [1, 9]
    zslab("fit", write_library(small), "--from-run", outputs / "sweep", "-o", "model")
    assert len(load("model").identify(list(small.views["barcodes"][:3]))) == 3


@pytest.mark.parametrize("name", ["job", "trained", "sweep"])
@pytest.mark.parametrize("command", ["hydra.run.dir={}", "-m model.strength=1 hydra.sweep.dir={}"])
def test_an_old_folder_is_used_again_as_a_new_one_would_be(zslab, outputs, name, command):
    write(outputs / name / f".{'0a' * 16}.partial", "half of a file")
    for folder in (outputs / name, Path("new")):
        write(folder / "notes.txt", "mine")
        zslab("run", *RIDGE, "save_model=false", *command.format(folder).split())
    assert files_in(outputs / name).keys() == files_in("new").keys()
