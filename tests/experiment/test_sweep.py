import os
from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev

import pytest
import torch
import yaml

from tests.support import (
    SMALL_DATA,
    finish,
    mlflow_runs,
    read_json,
    read_tsv,
    spawn,
    write,
    write_library,
)
from zslab import __version__
from zslab.embed import base
from zslab.experiment.tracking.store import client_for, store_uri
from zslab.models.bayesian import model as bayesian

SWEEP = ("run", "-m", *SMALL_DATA, "hydra.sweep.dir=sweep")


def artifacts(run):
    return {item.path for item in client_for(store_uri(None)).list_artifacts(run.info.run_id)}


def test_the_paper_s_grid(zslab, monkeypatch):
    calls = []
    for module, name in ((base, "reduction"), (bayesian, "summarise")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, real=real: calls.append(real) or real(*a))
    shown = zslab(*SWEEP, "sweep=paper_grid")
    assert len(calls) == 4  # each once for validation, and once for the test

    jobs = [read_json(f"sweep/{number}/metrics.json") for number in range(48)]
    assert not any(key.startswith("test/") for job in jobs for key in job)
    scores = [job["val/harmonic"] for job in jobs]
    assert max(scores) > min(scores) + 20
    [winner], metrics = read_tsv("sweep/winners.tsv"), read_json("sweep/metrics.json")
    assert int(winner["job"]) == scores.index(max(scores))
    assert metrics["simulated"]
    assert all(
        text in shown
        for text in ("simulated", f"H {metrics['test/harmonic']:.2f}", "edge of the grid")
    )

    [parent], children, [tested] = (mlflow_runs(stage=stage) for stage in ("sweep", "val", "test"))
    assert {run.info.status for run in mlflow_runs()} == {"FINISHED"}
    assert len({run.info.run_name for run in children}) == 48
    for run in children:
        params, tags = run.data.params, run.data.tags
        assert tags["mlflow.parentRunId"] == parent.info.run_id
        assert run.data.metrics["val/harmonic"] == scores[int(tags["job"])]
        assert float(params["model.m_number"]) == int(params["model.m"][:-1]) * int(params["d"])
        assert (params["seed"], tags["code_version"][:6], len(tags["data_hash"])) == (
            "0",
            f"{__version__}+",
            24,
        )
    assert parent.data.metrics["test/harmonic"] == metrics["test/harmonic"]
    assert artifacts(parent) == {"winners.tsv", "ranking.tsv", "sweep.png", "report.html"}
    assert artifacts(tested) == {
        "config.yaml",
        "predictions.tsv",
        "per_class.tsv",
        "confusions.tsv",
        "model",
    }
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"

    setting = [f"{key}={value}" for key, value in winner.items() if key.startswith("model.")]
    alone = zslab.job(*SMALL_DATA, *setting)
    assert len(calls) == 4  # from the cache
    assert alone == zslab.job(*SMALL_DATA, *setting, "cache.dir=null")
    assert alone["test/harmonic"] == metrics["test/harmonic"]


def test_a_job_s_metrics_follow_from_its_predictions(zslab):
    metrics, right = zslab.job(*SMALL_DATA), defaultdict(list)
    for row in read_tsv("job/predictions.tsv"):
        right[row["truth"]].append(row["truth"] == row["predicted"])
    for key, is_new in (("test/seen", False), ("test/unseen", True)):
        rates = [fmean(hits) for name, hits in right.items() if name.startswith("new ") == is_new]
        assert metrics[key] == pytest.approx(100 * fmean(rates))
    assert yaml.safe_load(Path("job/.hydra/config.yaml").read_text())["dataset"]["species"] == 48


def test_records_that_are_left_out_are_told(zslab, small):
    path = write_library(small)
    clean = zslab.job("dataset=barcodes", f"dataset.path={path}")
    junk = f"\nodd\t\t\t{small.classes.names[0]}\t{'ACCG' * 40}\nvague\t\t\tAus sp.\tACGT"
    write(path, path.read_text() + junk)
    shown = zslab("run", "dataset=barcodes", f"dataset.path={path}", "hydra.run.dir=job")
    assert "1, no species name: vague" in shown
    assert "1, too short, or another marker: odd" in shown
    assert read_json("job/metrics.json")["test/harmonic"] == pytest.approx(
        clean["test/harmonic"], abs=3
    )


def test_a_changed_file_changes_the_result(zslab, small):
    data = ("dataset=barcodes", "dataset.path=library.tsv")
    write_library(small)
    before = zslab.job(*data)
    write_library(small.take(slice(100, None)))
    assert zslab.job(*data) != before


def test_each_model_and_split_has_a_winner_by_its_mean_over_seeds(zslab):
    shown = zslab(*SWEEP, "model=vcl,dem", "protocol.seed=0,1", "model.steps=2,15", "seed=0,1")
    scores = defaultdict(lambda: defaultdict(list))
    for run in mlflow_runs(stage="val"):
        p = run.data.params
        scores[p["model"], p["protocol.seed"]][p["model.steps"]].append(
            run.data.metrics["val/unseen"]
        )
    winners = read_tsv("sweep/winners.tsv")
    assert len(winners) == 4
    for row in winners:
        best = max(scores[row["method"], row["protocol.seed"]].values(), key=fmean)
        assert (float(row["val/unseen"]), float(row["val/unseen_sd"])) == pytest.approx(
            (fmean(best), stdev(best))
        )
    assert len(mlflow_runs(stage="test")) == 8
    assert "over 2 splits" in shown
    assert not Path("sweep/metrics.json").exists()


def test_the_earlier_job_wins_a_tie(zslab):
    zslab(*SWEEP, "model.s=1.0003,1.0002,1.0001", "hydra.sweep.subdir=s${model.s}")
    assert read_tsv("sweep/winners.tsv")[0]["model.s"] == "1.0003"
    assert read_json("sweep/s1.0001/metrics.json") == read_json("sweep/s1.0003/metrics.json")


FLAKY = """
from pathlib import Path
from zslab.models.bayesian.model import Bayesian

class Flaky(Bayesian):
    def fit(self, task, context):
        if self.shrinkage == 2 and Path("full").exists():
            raise OSError(28, "No space left on device")
        return super().fit(task, context)
"""


def test_a_failed_job_is_marked_and_only_it_runs_again(zslab):
    write("flaky_model.py", FLAKY)
    full = write("full", "")
    command = (
        "run",
        "-m",
        *SMALL_DATA,
        "model._target_=flaky_model.Flaky",
        "model.shrinkage=1,2,3",
    )
    assert "job 1 (shrinkage=2): [Errno 28] No space" in zslab.fails(*command)
    statuses = {run.info.run_name: run.info.status for run in mlflow_runs(stage="val")}
    assert statuses == {
        "0: shrinkage=1": "FINISHED",
        "1: shrinkage=2": "FAILED",
        "2: shrinkage=3": "FINISHED",
    }
    assert mlflow_runs(stage="sweep")[0].info.status == "FAILED"

    full.unlink()
    shown = zslab(*command, "hydra.sweep.dir=again", "model.m=5D")  # the same, spelt otherwise
    assert [
        "Skipped job 0 (shr" in shown,
        "Skipped job 1" in shown,
        "Skipped job 2 (shr" in shown,
    ] == [True, False, True]
    assert {run.info.status for run in mlflow_runs()} == {"FINISHED"}
    assert [len(mlflow_runs(stage=stage)) for stage in ("sweep", "val")] == [1, 3]
    assert len(list(Path("again").glob("*/metrics.json"))) == 3


def test_one_unreadable_dataset_fails_only_its_own_jobs(zslab, small):
    paths = f"dataset.path={write('bad.tsv', 'nothing')},{write_library(small)}"
    assert "bad.tsv has no header" in zslab.fails(
        "run", "-m", "dataset=barcodes", paths, "hydra.sweep.dir=sweep"
    )
    assert sorted(run.info.status for run in mlflow_runs(stage="val")) == ["FAILED", "FINISHED"]
    assert read_tsv("sweep/winners.tsv")[0]["data"] == "library"


def test_curves_and_diagnostics_are_logged_at_each_step(zslab):
    metrics = zslab.job(*SMALL_DATA, "model=bmvsc", "model.steps=12", "protocol=generalized")
    [run] = mlflow_runs()
    for name in (
        "loss",
        "diagnostic/unseen_accuracy",
        "diagnostic/right_matches",
        "diagnostic/centre_distance",
    ):
        history = client_for(store_uri(None)).get_metric_history(run.info.run_id, name)
        assert {point.step for point in history} >= set(range(12))
    assert {"test/unseen_top5", "test/curve_area", "test/cluster_vote_uses_true_labels"} < set(
        metrics
    )
    assert (run.data.tags["transductive"], "transductive" in run.info.run_name) == ("true", True)


def test_a_deleted_experiment_stays_deleted(zslab):
    zslab.job(*SMALL_DATA)
    client = client_for(store_uri(None))
    client.delete_experiment(client.get_experiment_by_name("simulated").experiment_id)
    zslab.job(*SMALL_DATA)
    assert len(mlflow_runs()) == 1


def test_an_experiment_that_keeps_its_artifacts_elsewhere_is_left_so(zslab):
    client = client_for(store_uri(None))
    own = client.create_experiment("mine", Path("elsewhere/artifacts").absolute().as_uri())
    zslab.job("model=ridge", *SMALL_DATA, "tracking.experiment=mine")
    [run] = client.search_runs([own])
    assert Path("elsewhere/artifacts", run.info.run_id).is_dir()


def test_a_database_s_options_are_no_part_of_its_name(zslab):
    zslab.job(
        "model=ridge", *SMALL_DATA, "tracking.uri=sqlite:///multirun_outputs/mlflow.db?timeout=9"
    )
    assert len(mlflow_runs()) == 1
    assert not list(Path().rglob("*timeout*"))


def test_a_foreign_checkpoint_is_left_alone_under_slurm(zslab, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "1")
    Path("hpc_ckpt_1.ckpt").write_text("someone else's")
    assert zslab.job(*SMALL_DATA)["test/seen"] > 90


TORCH_MODEL = """
import torch
from zslab.models.base import Classifier, Model

class Linear(Classifier):
    def __init__(self, outputs):
        self.layer = torch.nn.Linear(32, outputs)

    def scores(self, queries):
        return self.layer(torch.tensor(queries["features"])).numpy()

class Mine(Model):
    def fit(self, task, context):
        return Linear(len(task.candidates))
"""


def test_a_user_s_torch_model_scores_without_gradients(zslab):
    write("torch_model.py", TORCH_MODEL)
    write("conf/model/mine.yaml", "_target_: torch_model.Mine")
    metrics = zslab.job("--config-dir", "conf", "model=mine", "embedder=features", *SMALL_DATA)
    assert 0 <= metrics["test/seen"] < 50  # it is untrained


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_asking_for_an_absent_gpu_is_explained(zslab):
    assert "trainer.accelerator=cpu" in zslab.fails("run", *SMALL_DATA, "trainer.accelerator=gpu")


def test_a_process_that_trains_leaves_nothing_on_standard_error(zslab):
    assert "test: unseen" in finish(spawn("run", *SMALL_DATA, "model=vcl", "model.steps=2"))
