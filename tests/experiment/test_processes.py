"""Real launchers and signals."""

import os
import signal
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_limits

from tests.support import (
    RIDGE,
    SMALL_DATA,
    finish,
    mlflow_runs,
    other_system,
    read_json,
    spawn,
    stoppable,
    user_s_ridge,
    wait_for,
    write,
)
from zslab.data.protocols import Conventional
from zslab.experiment.config.plan import plan
from zslab.experiment.workspace import Workspace
from zslab.runtime.context import Context
from zslab.runtime.digest import digest
from zslab.training.trainer import threaded

# Each process pays for its imports, so these jobs need neither Numba nor MLflow's model format.
LIGHT = ("embedder=features", "save_model=false")
SWEEP = ("run", "-m", *SMALL_DATA, *LIGHT, "model.shrinkage=0.5,1", "model.s=1,5")

STALLING = """
import time
from pathlib import Path
from zslab.models.bayesian.model import Bayesian

class Stalling(Bayesian):
    def fit(self, task, context):
        if self.shrinkage == 1 and not Path("stalled").exists():
            Path("stalled").touch()
            time.sleep(100)
        return super().fit(task, context)
"""


def results(folder):
    return {f.relative_to(folder): read_json(f) for f in Path(folder).rglob("metrics.json")}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_stopped_sweep_resumes(zslab, stop):
    write(f"stalling_{stop.name}.py", STALLING)
    command = (*SWEEP, f"model._target_=stalling_{stop.name}.Stalling")
    process = stoppable(*command)
    wait_for(Path("stalled").exists)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    left = "KILLED" if stop == signal.SIGINT else "RUNNING"
    assert {run.info.status for run in mlflow_runs()} == {"FINISHED", left}

    assert zslab(*command, "hydra.sweep.dir=resumed").count("Skipped") == 2
    assert [run.info.status for run in mlflow_runs()] == ["FINISHED"] * 6
    zslab(*SWEEP, "hydra.sweep.dir=whole")
    assert results("resumed") == results("whole")


def test_two_sweeps_at_once_in_a_fresh_folder():
    for process in [spawn(*SWEEP), spawn(*SWEEP)]:
        finish(process)
    assert [run.info.status for run in mlflow_runs()] == ["FINISHED"] * 12


def test_joblib_gives_the_plain_launcher_s_results_without_fork(zslab):
    launcher = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
    finish(spawn(*SWEEP, "hydra.sweep.dir=joblib", *launcher, env=other_system()))
    assert len(list(Path("multirun_outputs/cache").glob("Embedded*"))) == 2
    zslab(*SWEEP, "hydra.sweep.dir=plain", "cache.dir=null")
    assert results("joblib") == results("plain")
    assert len(results("plain")) == 6


def test_training_gives_the_same_weights_on_a_worker_s_share_of_the_cores(small):
    """A worker gets the jobs that the command planned, and fewer threads."""
    wide = {"features": np.tile(small.views["features"], 8)}
    with threadpool_limits(2):
        cnn, wdvsc = (
            plan([*choice.split(), "cache.dir=null", "trainer.checkpoints=null"]).jobs[0]
            for choice in (
                "embedder=cnn embedder.epochs=1",
                "model=wdvsc model.steps=5 model.whiten=1",
            )
        )
    task, of_features = (Conventional().trial(d).task for d in (small, replace(small, views=wide)))
    trained = []
    for share in (1, 2):
        with threaded(Context(threads=share)), threadpool_limits(share):
            network = cnn.config.embedder.encoder(task.train, Workspace().context(cnn)).of_sites
            centres = wdvsc.config.model.fit(of_features, Workspace().context(wdvsc)).centres
        trained.append(digest(network.weights, centres))
    assert trained[0] == trained[1]


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=["kill", "kill -9"])
def test_stopping_a_command_ends_its_joblib_workers(zslab, stop):
    model = user_s_ridge("sleeping", "Path(f'{os.getpid()}.pid').touch(); time.sleep(600)")
    launcher = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
    process = spawn("run", "-m", *RIDGE, "model.strength=1,2", model, *launcher)
    wait_for(lambda: list(Path().glob("*.pid")))
    workers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(stop)
    try:
        wait_for(lambda: not any(is_alive(worker.pid) for worker in workers))
    finally:
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
    assert "Traceback" not in process.communicate()[1]


def test_stopping_a_command_cancels_its_slurm_jobs_and_no_others(zslab):
    """These scripts are stand-ins for Slurm, whose queue never starts a job."""
    scripts = {
        "sbatch": "echo Submitted batch job 41",
        "scancel": 'echo "$@" >> cancelled',
        "srun": "",
        "sacct": "",
    }
    for name, line in scripts.items():
        write(f"bin/{name}", f"#!/bin/sh\n{line}\n").chmod(0o755)
    launcher = ("hydra/launcher=submitit_slurm", "hydra.launcher.submitit_folder=queue/%j")
    path = {"PATH": f"{Path('bin').absolute()}{os.pathsep}{os.environ['PATH']}"}
    process = stoppable("run", "-m", *RIDGE, "model.strength=1,2", *launcher, env=os.environ | path)
    try:
        wait_for(lambda: len(list(Path("queue").rglob("41_*_submitted.pkl"))) == 2)
        write("queue/42/42_submitted.pkl", "another command's")
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[1] == "zslab: stopped.\n"
    finally:
        process.kill()
    assert Path("cancelled").read_text() == "41\n"
    assert [run.info.status for run in mlflow_runs()] == ["KILLED"]


def test_a_worker_that_dies_leaves_the_other_jobs_results(zslab):
    after_the_first = "[time.sleep(0.05) for _ in iter(Path('out/0/metrics.json').exists, True)]"
    model = user_s_ridge("dying", f"self.strength == 2 and ({after_the_first}, os._exit(9))")
    launcher = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=out")
    process = spawn("run", "-m", *RIDGE, *LIGHT, "model.strength=1,2", model, *launcher)
    shown, message = process.communicate(timeout=240)
    assert "the best 1 of 1 on validation" in shown and "The winner, refitted" in shown
    assert "job 1 (strength=2): the launcher failed" in message
    statuses = {run.info.run_name: run.info.status for run in mlflow_runs(stage="val")}
    assert statuses == {"0: strength=1": "FINISHED", "1: strength=2": "FAILED"}
