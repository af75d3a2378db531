"""Trainer options, callbacks and debug presets, on each thing that is trained."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.support import mlflow_runs
from tests.training.users import TINY, TINY_DATA, install_lab
from zslab.data.protocols import Conventional
from zslab.data.sources.simulator import Simulated
from zslab.embed.base import Features
from zslab.models.tuning import fit_model
from zslab.runtime.cache import Cache
from zslab.runtime.context import Context, Observer
from zslab.training.options import Component

JOBS = {
    "BZSLModule": "embedder=features",
    "CnnModule": "embedder=cnn",
    "CentreModule": "model=wdvsc model.hidden=16 model.beta=0.04",
    "Net": "model=net embedder=features protocol=conventional",
}


@pytest.fixture
def run(zslab, monkeypatch):
    """Runs a job, and returns the number of steps of each training of that job's module."""
    install_lab(monkeypatch)

    def run(module, overrides):
        Path("notes.jsonl").unlink(missing_ok=True)
        words = f"{JOBS[module]} {overrides} +callbacks.note._target_=lab.Note".split()
        zslab.job("--config-dir", "conf", *TINY_DATA, *words)
        notes = map(json.loads, Path("notes.jsonl").read_text().splitlines())
        return [steps for name, steps in notes if name == module]

    return run


@pytest.mark.parametrize("module", JOBS)
def test_fast_dev_run_takes_one_step(run, module):
    assert set(run(module, "debug=fast_dev_run")) == {1}


@pytest.mark.parametrize("module", JOBS)
def test_the_profile_and_one_checkpoint_land_in_the_job_s_folder(run, module):
    for _ in range(2):  # The second job clears the first one's files.
        steps = run(module, "debug=profiler callbacks=checkpoint")[-1]
    [checkpoint] = Path("job/lightning").glob(f"*/checkpoints/epoch=0-step={steps}*.ckpt")
    assert list(checkpoint.parent.iterdir()) == [checkpoint]
    assert torch.load(checkpoint, weights_only=False)["global_step"] == steps
    assert (
        f"{module}.configure_optimizers" in (checkpoint.parents[1] / "fit-profile.txt").read_text()
    )


@pytest.mark.parametrize(
    ("module", "overrides", "steps"),
    [
        ("BZSLModule", "debug=overfit", 1),
        ("BZSLModule", "debug=default +trainer.gradient_clip_val=1", 1),
        ("CnnModule", "debug=overfit trainer.max_epochs=2", 6),
        ("CnnModule", "+trainer.max_steps=3 +trainer.limit_train_batches=0.5", 3),
        ("CnnModule", "+trainer.max_steps=2 +trainer.precision=bf16-mixed", 2),
        ("CentreModule", "debug=overfit", 60),
        ("CentreModule", "debug=default +trainer.barebones=false", 10),
        ("CentreModule", "model.steps=7 +trainer.max_steps=-1 +trainer.barebones=true", 7),
        ("Net", "debug=overfit", 60),
        ("Net", "+trainer.max_steps=4 +trainer.precision=bf16-true", 4),
    ],
)
def test_the_trainer_s_options_set_the_length(run, module, overrides, steps):
    assert run(module, overrides)[-1] == steps


def test_early_stopping_ends_each_training_that_validates(run):
    """No epoch improves by 1,000, so the first is the best and `patience` more follow."""
    stop = "callbacks=[early_stopping,checkpoint] +callbacks.early_stopping.min_delta=1000"
    stop += " callbacks.early_stopping.patience=1 callbacks.checkpoint.monitor=val_loss"
    for module, lengthened in (("CnnModule", "embedder.epochs=9"), ("Net", "model.epochs=9")):
        [steps] = run(module, f"{stop} {lengthened} +trainer.limit_train_batches=2")
        assert steps == 4
    monitor = "+callbacks.rate._target_=pytorch_lightning.callbacks.LearningRateMonitor"
    assert run("CentreModule", f"{stop} {monitor}") == [20, 20]  # the inner task, then the test's
    assert len(list(Path("job/lightning").rglob("*.ckpt"))) == 1


def test_a_user_s_module_is_seeded_and_logs_to_mlflow(run):
    def scores(seed):
        run("Net", f"export_scores=true seed={seed}")
        return np.load("job/scores.npz")["scores"]

    first = scores(0)
    assert "my_loss" in mlflow_runs()[0].data.metrics
    assert not np.allclose(scores(1), first)
    np.testing.assert_array_equal(scores(0), first)


def test_a_user_s_module_gets_our_preprocessing_and_a_tuned_penalty(zslab, monkeypatch):
    install_lab(monkeypatch)
    job = ["--config-dir", "conf", *TINY_DATA, "embedder=features", "protocol=generalized"]
    wide = [*job, "dataset.features=520"]
    tuned = zslab.job(*wide, "model=net")
    assert mlflow_runs()[0].data.params["d"] == "520"  # BZSL alone asks for 500 components.
    plain = zslab.job(*wide, "model=net", "+model.seen_penalty=0")
    assert mlflow_runs()[-1].data.metrics["learnt/seen_penalty"] > 0
    assert tuned["test/unseen"] > plain["test/unseen"]


@pytest.mark.parametrize(("interrupted_at", "limit"), [(1, {}), (3, {}), (3, {"max_steps": 99})])
def test_a_user_s_module_resumes_to_the_same_weights(monkeypatch, interrupted_at, limit):
    install_lab(monkeypatch)
    from lab import NetModel
    from pytorch_lightning.callbacks import EarlyStopping

    task = Conventional().trial(Simulated(**TINY).load(Cache())).task
    task, model, epochs = Features().embed(task, Context()), NetModel(batch_size=64), []

    class Interrupting(Observer):
        def log(self, step, values):
            if "val_loss" in values:
                epochs.append(values["val_loss"])
                if epochs == list(range(interrupted_at + 1)):
                    raise OSError("No space left on device")

    options = {"callbacks": [Component(EarlyStopping, {"monitor": "val_loss", "patience": 5})]}
    options |= limit
    store = Cache(Path("saved"), 10**9)
    context = Context(trainer=options, checkpoints=store, observer=Interrupting())
    with pytest.raises(OSError, match="space"):
        fit_model(model, task, context)
    resumed = fit_model(model, task, context).weights
    assert epochs == [*range(interrupted_at + 1), *range(interrupted_at, 6)]
    np.testing.assert_equal(resumed, fit_model(model, task, Context(trainer=options)).weights)
    assert not list(Path("saved").rglob("*.ckpt"))


def test_abandoned_checkpoints_are_deleted_past_their_bound(run):
    abandoned = Path("multirun_outputs/checkpoints/Old-0.zslab/last.ckpt")
    abandoned.parent.mkdir(parents=True)
    abandoned.write_bytes(bytes(2000))
    run("Net", "debug=default")
    assert abandoned.exists()
    run("Net", "debug=default trainer.checkpoints_gb=0.000001")
    assert not abandoned.exists()


def test_options_that_cannot_be_obeyed_are_refused(zslab, monkeypatch):
    install_lab(monkeypatch)
    import lab

    assert "max_epoch is not a setting" in zslab.fails("run", *TINY_DATA, "+trainer.max_epoch=1")
    monkeypatch.delattr(lab.Net, "validation_step")
    job = ["--config-dir", "conf", *TINY_DATA, *JOBS["Net"].split(), "callbacks=early_stopping"]
    assert "Net has no validation_step" in zslab.fails("run", *job)
