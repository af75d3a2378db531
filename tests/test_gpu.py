"""What runs on a CUDA device, against the same on the CPU. They are skipped where there is none."""

import os
import subprocess

import numpy as np
import pytest
import torch

import zslab as package
from tests.embed.test_images import backbone, class_folders  # noqa: F401
from tests.support import ROOT, SMALL_DATA, ZSLAB, read_tsv, write_features, write_library

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

GPU = "trainer.accelerator=gpu"
TRAINED = [
    *(f"model={name} model.steps=50" for name in ("vcl", "cdvsc", "bmvsc", "wdvsc", "dem")),
    *(f"model={name}" for name in ("devise", "sje", "ale", "cada_vae")),
    "model=wdvsc protocol=generalized",
    "embedder=cnn",
    "embedder=cnn embedder.contrastive=1",
    f"--config-dir {ROOT}/docs/example/conf model=compatibility",
]


def accuracies(metrics):
    return {key: metrics[key] for key in ("test/seen", "test/unseen") if key in metrics}


def on_gpu(zslab, *overrides):
    """A job's metrics, having checked that it used the device."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.max_memory_allocated()
    metrics = zslab.job(*overrides, GPU, "cache.dir=null", "trainer.checkpoints=null")
    assert torch.cuda.max_memory_allocated() > before
    return metrics


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("local_prior", [False, True])
def test_bzsl_gives_the_cpu_s_densities(simulated, precision, local_prior):
    X, y = simulated.views["features"], simulated.labels
    genus = simulated.classes.new_species(simulated.classes.genus[y])
    cpu, gpu = (
        package.BZSL(local_prior=local_prior, precision=precision, device=device).fit(
            X[::2], y[::2], genus=genus[::2]
        )
        for device in ("cpu", "cuda")
    )
    tolerance = 1e-4 if precision == "float32" else 1e-9
    np.testing.assert_allclose(gpu.log_density(X[1::2]), cpu.log_density(X[1::2]), tolerance)
    assert np.array_equal(gpu.predict(X[1::2]), cpu.predict(X[1::2]))


@pytest.mark.parametrize(
    "case", ["model=bzsl", "debug=profiler", "sweep=paper_grid hydra.sweep.dir=job"]
)
def test_a_job_of_bzsl_gives_the_cpu_s_results(zslab, case):
    assert on_gpu(zslab, *case.split()) == pytest.approx(zslab.job(*case.split()), abs=0.1)


@pytest.mark.parametrize("case", TRAINED, ids=lambda case: case.replace(str(ROOT), ""))
def test_training_repeats_and_comes_near_the_cpu_s(zslab, case, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs/example")
    gpu = on_gpu(zslab, *case.split())
    assert on_gpu(zslab, *case.split()) == gpu
    # The two devices draw other random numbers.
    assert accuracies(gpu) == pytest.approx(accuracies(zslab.job(*case.split())), abs=8)


@pytest.mark.parametrize("case", ["model=wdvsc model.steps=50", "embedder=cnn"])
def test_every_metric_of_a_trained_model_is_near_the_cpu_s(zslab, case):
    assert on_gpu(zslab, *case.split()) == pytest.approx(zslab.job(*case.split()), abs=5)


def test_a_backbone_gives_the_cpu_s_results(zslab, backbone):  # noqa: F811
    class_folders()
    data = ["dataset=images", "dataset.path=photos", f"embedder.backbone={backbone}"]
    assert accuracies(on_gpu(zslab, *data)) == accuracies(zslab.job(*data))


@pytest.mark.parametrize("case", ["embedder=cnn", "model=wdvsc", "model=ale"])
def test_a_model_from_a_gpu_answers_where_there_is_none(zslab, small, case):
    on_gpu(zslab, case, *SMALL_DATA)
    is_of_reads = case == "embedder=cnn"
    ids = small.ids.astype(str)
    queries = write_library(small) if is_of_reads else write_features(small, ids=ids)
    command = [*ZSLAB, "identify", "job", queries, "-o", "answers.tsv"]
    subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, check=True)
    answers = {row["id"]: row["predicted"] for row in read_tsv("answers.tsv")}
    agrees = [answers[row["id"]] == row["predicted"] for row in read_tsv("job/predictions.tsv")]
    assert np.mean(agrees) >= 0.99
