import copy
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.reference import plain_network
from tests.support import SMALL_DATA, mlflow_runs
from zslab.embed.barcodes.bases import damage
from zslab.embed.barcodes.network import BarcodeNetwork, contrastive_loss
from zslab.runtime.cache import Cache
from zslab.runtime.context import Context, Observer
from zslab.training.cnn import Cnn

RANDOM = np.random.default_rng(0)


def test_the_layers_are_the_paper_s():
    shapes = [tuple(p.shape) for p in BarcodeNetwork(658, 7).parameters() if p.ndim > 1]
    assert shapes == [(64, 1, 3, 3), (32, 64, 3, 3), (16, 32, 3, 3), (500, 1920), (7, 500)]


@pytest.mark.parametrize("length", [27, 58, 83])
def test_the_fast_pass_has_the_plain_one_s_outputs_gradients_and_statistics(length):
    sites = torch.tensor(RANDOM.integers(6, size=(5, length)))
    fast = BarcodeNetwork(length, 3).double()
    for parameter in fast.parameters():  # batch norm's scales of either sign
        torch.nn.init.normal_(parameter, std=0.3)
    plain = copy.deepcopy(fast)
    for network, vectors in ((fast, fast(sites)), (plain, plain_network(plain, sites))):
        network.head(vectors).square().sum().backward()
    for ours, theirs in zip(fast.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-6, atol=1e-7)
    torch.testing.assert_close(fast.eval()(sites), plain_network(plain.eval(), sites))


def test_the_contrastive_loss_is_infonce_without_conspecific_negatives():
    whole, damaged = torch.nn.functional.normalize(torch.randn(2, 3, 4), dim=2)
    odds = (damaged @ whole.T / 0.1).exp()
    rivals = [[0, 2], [1, 2], [0, 1, 2]]
    expected = np.mean([-np.log(float(odds[i, i] / odds[i, rivals[i]].sum())) for i in range(3)])
    assert contrastive_loss(whole, damaged, torch.tensor([5, 5, 6])).item() == pytest.approx(
        expected, rel=1e-4
    )


def test_damage_removes_the_stated_share():
    lost = damage(np.zeros((200, 400), np.uint8), np.full(200, 0.25), RANDOM) == 4
    assert lost.mean() == pytest.approx(0.25, abs=0.01)


def test_an_interrupted_training_resumes_to_the_same_weights():
    sites, labels = RANDOM.integers(4, size=(40, 30), dtype=np.uint8), np.arange(40) % 4
    recipe, steps = Cnn(epochs=3, batch_size=8, contrastive=1), []

    class Interrupting(Observer):
        def log(self, step, values):
            if "cnn/loss" in values:
                steps.append(step)
                if steps == [4, 9]:
                    raise OSError("No space left on device")

    context = Context(checkpoints=Cache(Path("saved"), 10**9), observer=Interrupting())
    with pytest.raises(OSError, match="space"):
        recipe.learn(sites, labels, context)
    resumed = recipe.learn(sites, labels, context).weights
    assert steps == [4, 9, 9, 14]
    for name, weights in recipe.learn(sites, labels, Context()).weights.items():
        np.testing.assert_array_equal(resumed[name], weights)


def test_a_sweep_trains_once_for_validation_and_once_for_the_test(zslab):
    zslab(
        "run",
        "-m",
        *SMALL_DATA,
        "embedder=cnn",
        "embedder.epochs=3",
        "model.shrinkage=0.1,1",
        "model.s=1,5",
    )
    assert len(list(Path("multirun_outputs/cache").glob("dict-*"))) == 2
    assert "cnn/loss" in mlflow_runs(stage="test")[0].data.metrics
    assert not list(Path("multirun_outputs/checkpoints").rglob("*.ckpt"))
    assert mlflow_runs(stage="test")[0].data.metrics["test/closed_set"] > 70
