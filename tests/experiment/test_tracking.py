"""Where runs go, and what happens when the store fails. The stores and the server are real."""

import os
import shutil
import signal
import subprocess
import sys
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest

from tests.support import (
    RIDGE,
    files_in,
    finish,
    free_port,
    hooked,
    is_listening,
    mlflow_runs,
    read_json,
    read_tsv,
    spawn,
    stoppable,
    user_s_ridge,
    wait_for,
    write,
)
from zslab import load, results
from zslab.experiment.tracking import monitor, tracker
from zslab.experiment.tracking.store import client_for, store_uri

SWEEP = ("run", "-m", *RIDGE, "model.strength=1,2,3", "save_model=false", "hydra.sweep.dir=out")


@pytest.fixture(scope="module")
def server(tmp_path_factory, empty_store):
    """The port of an `mlflow server`, and its folder."""
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    shutil.copy(empty_store, folder)
    command = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    process = subprocess.Popen(
        [*command, "--backend-store-uri", "sqlite:///mlflow.db"],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        start_new_session=True,
    )
    try:
        wait_for(lambda: is_listening(port))
        client_for(f"http://127.0.0.1:{port}").search_experiments()
        yield port, folder
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Relay(BaseHTTPRequestHandler):
    """Passes a request on to the server, unless the proxy's `fault` says otherwise."""

    def relay(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.credentials.add(self.headers.get("Authorization"))
        if fault := proxy.fault:
            proxy.spoilt += 1
        if fault == "hang":
            proxy.closing.wait()
        if fault in ("hang", "away"):
            return
        if fault == "429":
            self.send_error(429)
            return
        upstream = HTTPConnection("127.0.0.1", proxy.upstream)
        upstream.request(self.command, self.path, body, dict(self.headers))
        response = upstream.getresponse()
        content = response.read()
        upstream.close()
        if fault == "lose an answer" and self.path.endswith("runs/create"):
            proxy.fault = None
            return
        self.send_response(response.status)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = relay

    def log_message(self, *arguments):
        pass


@pytest.fixture
def proxy(server, zslab, monkeypatch, tmp_path):
    """The server behind a proxy, as the environment's store, with an experiment for this test."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.upstream, proxy.closing = server[0], Event()
        proxy.fault, proxy.spoilt, proxy.credentials = None, 0, set()
        Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        address = f"127.0.0.1:{proxy.server_port}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@{address}")
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", tmp_path.name)
        yield proxy
        proxy.closing.set()
        proxy.shutdown()


def at_second_job(monkeypatch, action):
    """Do something as the second job starts. Returns the list of the fits that follow."""
    fits = []

    def hook(model, context):
        fits.append(model.strength)
        if len(fits) == 2:
            action()

    hooked(monkeypatch, hook)
    return fits


def assert_the_store_has_the_sweep():
    runs = results()
    assert sorted(runs["stage"]) == ["sweep", "test", "val", "val", "val"]
    assert set(runs["status"]) == {"FINISHED"}
    [parent] = runs.loc[runs["stage"] == "sweep", "run_id"]
    assert list(runs["parent_run_id"]).count(parent) == 4
    assert list(runs.loc[runs["best"], "job"]) == [int(read_tsv("out/winners.tsv")[0]["job"])]
    for run in runs[runs["stage"] == "val"].to_dict("records"):
        assert run["val/unseen"] == read_json(f"{run['folder']}/metrics.json")["val/unseen"]
        assert run["run_id"] == read_json(f"{run['folder']}/details.json")["run_id"]


def run_with_warnings(zslab, *arguments):
    status, shown = zslab.attempt(*arguments)
    assert "Traceback" not in shown.err
    assert "The winner, refitted" in shown.out
    return status, shown.err


def test_the_environment_names_the_store_unless_the_config_does(zslab, empty_store, monkeypatch):
    shutil.copy(empty_store, "lab.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///lab.db")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "birds")
    assert "Runs are in the experiment birds of lab.db." in zslab("run", *RIDGE)
    own = ("tracking.uri=sqlite:///multirun_outputs/mlflow.db", "tracking.experiment=bees")
    assert "bees of multirun_outputs/mlflow.db" in zslab("run", *RIDGE, *own)
    assert list(results()["experiment_name"]) == ["birds"]
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "bees")
    assert "There is no experiment bees" in zslab.fails("ui", "--port", free_port())


def test_an_experiment_may_be_given_by_its_id(zslab, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "7")
    assert "MLFLOW_EXPERIMENT_ID=7" in zslab.fails("run", *RIDGE, "hydra.run.dir=job")
    assert not Path("job").exists()
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", client_for(store_uri()).create_experiment("mine"))
    assert "experiment mine" in zslab("run", *RIDGE, "save_model=false")
    assert list(results()["experiment_name"]) == ["mine"]
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "other")
    assert "no experiment other with MLFLOW_EXPERIMENT_ID=1" in zslab.fails("run", *RIDGE)


def test_a_dead_server_is_tried_twice_and_is_sent_the_results_later(zslab, proxy, monkeypatch):
    fits = at_second_job(monkeypatch, lambda: setattr(proxy, "fault", "away"))
    status, message = run_with_warnings(zslab, *SWEEP)
    assert (status, len(fits)) == (1, 4)
    assert message.count("http://me:***@127.0.0.1") == 2
    assert "the server does not answer. The work goes on" in message
    assert proxy.spoilt == 4  # A request and its retry, at the outage and at the end.
    assert not any(b"hunter2" in content for content in [message.encode(), *files_in().values()])
    proxy.fault = None
    zslab(*SWEEP)
    assert len(fits) == 4
    assert_the_store_has_the_sweep()


def test_training_outlives_a_server_that_is_away_for_a_while(zslab, proxy, monkeypatch):
    def train(model, context):
        for step, fault in enumerate([None, "away", None]):
            proxy.fault = fault
            context.observer.log(step, {"loss": 1 / (1 + step)})

    monkeypatch.setattr(monitor, "_SECONDS_BETWEEN_WRITES", -1)
    hooked(monkeypatch, train)
    status, shown = zslab.attempt("run", *RIDGE, "model.strength=1", "save_model=false")
    assert status == 0 and "has now been sent" in shown.err
    [run] = results().itertuples()
    history = client_for(store_uri()).get_metric_history(run.run_id, "loss")
    assert (run.status, sorted(point.step for point in history)) == ("FINISHED", [0, 1, 2])


def test_a_rate_limit_is_waited_out_at_the_end(zslab, proxy, monkeypatch):
    at_second_job(monkeypatch, lambda: setattr(proxy, "fault", "429"))
    monkeypatch.setattr(tracker, "sleep", lambda seconds: setattr(proxy, "fault", None))
    status, message = run_with_warnings(zslab, *SWEEP)
    assert status == 0 and "waiting 5 s" in message
    assert_the_store_has_the_sweep()


def test_a_request_that_is_sent_twice_makes_one_run(zslab, proxy, monkeypatch):
    at_second_job(monkeypatch, lambda: setattr(proxy, "fault", "lose an answer"))
    assert run_with_warnings(zslab, *SWEEP)[0] == 0
    assert_the_store_has_the_sweep()


def test_ctrl_c_ends_a_command_whose_server_hangs(proxy, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "3600")
    waiting = "Path('fitting').touch(); [time.sleep(0.05) for _ in iter(Path('go').exists, True)]"
    process = stoppable("run", *RIDGE, "model.strength=1", user_s_ridge("waiting", waiting))
    try:
        wait_for(Path("fitting").exists)
        proxy.fault = "hang"
        write("go", "")
        wait_for(lambda: proxy.spoilt)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[1] == "zslab: stopped.\n"
    finally:
        process.kill()
    assert process.returncode == 130


def test_submitit_s_workers_use_a_password_that_no_file_holds(proxy, server):
    uri = os.environ["MLFLOW_TRACKING_URI"]
    config = write("mine/experiment/lab.yaml", f"# @package _global_\ntracking:\n  uri: {uri}")
    queued = ("hydra/launcher=submitit_local", "experiment=lab", "--config-dir", "mine")
    shown = finish(spawn("run", "-m", *RIDGE, "hydra.sweep.dir=out", *queued))
    config.unlink()
    assert list(results()["status"]) == ["FINISHED"] * 3
    assert proxy.credentials == {"Basic bWU6aHVudGVyMg=="}
    assert len(list(Path("out/.submitit").rglob("*_log.out"))) == 2
    [manifest] = server[1].rglob("model.json")
    assert load(manifest.parent).views == {"features": 32}
    contents = [shown.encode(), *files_in().values(), *files_in(server[1]).values()]
    assert not any(b"hunter2" in content for content in contents)


def test_a_password_that_an_override_interpolates_is_not_saved(zslab, proxy):
    zslab("run", *RIDGE, "save_model=false", "tracking.uri=${oc.env:MLFLOW_TRACKING_URI}")
    assert proxy.credentials == {"Basic bWU6aHVudGVyMg=="}
    assert not any(b"hunter2" in content for content in files_in().values())


def test_a_password_in_any_other_setting_is_not_saved_or_shown(zslab):
    lines = ["from zslab.models.centres.ridge import Ridge", "class Mine(Ridge): weights: str"]
    write("remote_model.py", "\n".join(lines))
    config = "model: {_target_: remote_model.Mine, weights: 'https://me:hunter2@host/w'}"
    write("mine/experiment/lab.yaml", f"# @package _global_\n{config}")
    command = ("run", *RIDGE, "experiment=lab", "--config-dir", "mine")
    assert "https://me:***@host/w" in zslab(*command, "--cfg", "job")
    zslab(*command)
    assert not any(b"hunter2" in content for content in files_in("multirun_outputs").values())


@pytest.mark.parametrize("deleted", ["val", "sweep", "experiment"])
def test_what_is_deleted_mid_sweep_is_sent_again(zslab, monkeypatch, deleted):
    def delete():
        client = client_for(store_uri())
        if deleted == "experiment":
            client.delete_experiment(mlflow_runs()[0].info.experiment_id)
        for run in mlflow_runs(stage=deleted):
            client.delete_run(run.info.run_id)

    at_second_job(monkeypatch, delete)
    status, message = run_with_warnings(zslab, *SWEEP)
    assert status == 0
    assert "was deleted" in message
    assert_the_store_has_the_sweep()


def test_a_damaged_database_is_named_and_its_successor_gets_the_results(zslab, empty_store):
    database = write("multirun_outputs/mlflow.db", "not a database" * 100)
    status, message = run_with_warnings(zslab, *SWEEP)
    assert status == 1 and "mlflow.db: it is damaged. Move it away" in message
    assert "it is damaged" in zslab.fails("ui", "--port", free_port())
    shutil.copy(empty_store, database)
    assert zslab(*SWEEP).count("Skipped") == 4
    assert_the_store_has_the_sweep()


def test_the_results_so_far_are_shown_when_nothing_more_can_be_written(zslab):
    """A limit of 0 on the size of files stands in for a full disk."""
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    full = write("full", "")
    model = user_s_ridge("filling", f"self.strength == 2 and Path('full').exists() and {limit}")
    shown, message = (process := spawn(*SWEEP, model)).communicate()
    assert process.returncode == 1 and "Traceback" not in message
    assert "the best 2 of 2 on validation" in shown
    assert "File too large" in message and "the disk is full" in message
    full.unlink()
    assert zslab(*SWEEP, model).count("Skipped") == 1
    assert_the_store_has_the_sweep()


@pytest.mark.parametrize("database", ["multirun_outputs/mlflow.db", "lab.db"])
def test_a_moved_folder_keeps_its_artifacts_and_its_experiment(
    zslab, empty_store, monkeypatch, tmp_path, database
):
    Path("old/multirun_outputs").mkdir(parents=True)
    shutil.copy(empty_store, f"old/{database}")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{database}")
    monkeypatch.chdir("old")
    zslab("run", *RIDGE)
    monkeypatch.chdir((tmp_path / "old").rename(tmp_path / "new"))
    zslab("run", *RIDGE)
    runs = results()
    assert list(runs["experiment_name"]) == ["simulated"] * 2
    for run in runs.itertuples():
        assert Path(run.folder).is_dir()
        assert client_for(store_uri()).list_artifacts(run.run_id, "model")
    assert not (tmp_path / "old").exists()


def test_a_logged_model_pins_versions_that_pypi_has(zslab):
    zslab("run", *RIDGE[1:], "embedder=cnn", "embedder.epochs=1")
    [pins] = Path("multirun_outputs/artifacts").rglob("requirements.txt")
    assert "torch==" in pins.read_text() and "+" not in pins.read_text()
