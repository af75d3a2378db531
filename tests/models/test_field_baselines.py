"""ESZSL, SAE, DeViSE, SJE, ALE and CADA-VAE, against their objectives as printed."""

import numpy as np
import pytest
import torch
from scipy.linalg import solve_sylvester, sqrtm
from sklearn.preprocessing import normalize
from torch.distributions import Normal, kl_divergence

import zslab as package
from tests.support import SMALL_DATA, read_json, read_tsv
from zslab.data.dataset import Classes, Dataset
from zslab.data.protocols import Conventional
from zslab.data.task import Task
from zslab.models.bilinear.eszsl import ESZSL
from zslab.models.bilinear.sae import SAE
from zslab.runtime.context import Context
from zslab.training import cada_vae_module
from zslab.training.cada_vae import CadaVae
from zslab.training.model import TaskOutline
from zslab.training.ranking import ALE, SJE, DeViSE

RANDOM = np.random.default_rng(0)
A = normalize(RANDOM.normal(size=(9, 4)))
Y = np.arange(6).repeat([3, 4, 5, 6, 7, 8])
X, QUERIES = (normalize(RANDOM.normal(size=(rows, 5))) for rows in (len(Y), 3))
OUTLINE = TaskOutline(5, A[:6].astype("f"), A[6:].astype("f"), np.full(6, -1))
BATCH = torch.tensor(X).float(), torch.tensor(Y)


def scores(model, rows=X, labels=Y, attributes=A):
    classes = Classes(np.arange(9).astype(str), attributes=attributes)
    train = Dataset(np.arange(len(rows)), labels, classes, {"features": 3 * rows})
    task = Task(train, {"features": 2 * QUERIES}, np.arange(6, 9), Conventional())
    return model.fit(task, Context()).scores(task.queries)


def test_eszsl_minimises_its_objective():
    """‖XWAᵀ − Y‖² + γ‖WAᵀ‖² + λ‖XW‖² + γλ‖W‖², as least squares in W's entries."""
    gamma, lam, seen = 2.0, 0.3, A[:6]
    terms = [np.kron(X, seen), gamma**0.5 * np.kron(np.eye(5), seen)]
    terms += [lam**0.5 * np.kron(X, np.eye(4)), (gamma * lam) ** 0.5 * np.eye(20)]
    design, target = np.vstack(terms), np.eye(6)[Y].ravel()
    target = np.pad(target, (0, len(design) - len(target)))
    weights = np.linalg.lstsq(design, target)[0].reshape(5, 4)
    found = scores(ESZSL(gamma=gamma, lam=lam, centred=False))
    np.testing.assert_allclose(found, QUERIES @ weights @ A[6:].T, atol=1e-6)


def test_sae_solves_its_sylvester_equation_on_centred_attributes():
    side = normalize(A - A[:6].mean(axis=0))
    codes = side[Y]
    decoded = side[6:] @ solve_sylvester(codes.T @ codes, 0.5 * X.T @ X, 1.5 * codes.T @ X)
    np.testing.assert_allclose(scores(SAE(lam=0.5)), QUERIES @ normalize(decoded).T, atol=1e-6)
    encoded = scores(SAE(lam=0.5, direction="to_semantic"))
    np.testing.assert_allclose(encoded, QUERIES @ decoded.T, atol=1e-6)


def test_sae_takes_the_least_solution_where_there_are_many():
    rows, labels = X[:3], np.arange(3)
    design = np.vstack([np.kron(A[:3], np.eye(5)), np.kron(np.eye(4), rows)])
    decoder = np.linalg.lstsq(design, np.r_[rows.ravel(), A[:3].T.ravel()])[0].reshape(4, 5)
    found = scores(SAE(lam=1, direction="to_semantic", centred=False), rows, labels)
    np.testing.assert_allclose(found, QUERIES @ (A[6:] @ decoder).T, atol=1e-5)


@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (DeViSE, sum),
        (SJE, max),
        (ALE, lambda hinges: np.mean(hinges) * sum(1 / (k + 1) for k in range(len(hinges)))),
    ],
)
def test_a_ranking_loss_is_its_formula(model, loss, monkeypatch):
    module, weights = model(centred=False, dropout=0).module(OUTLINE), 2 * X[:4].T
    monkeypatch.setattr(module, "log", lambda *_: None)
    weights = weights + 9 * np.outer(X[0], A[0])  # so that some row has no hinge
    module.weights.data = torch.tensor(weights).float()
    losses = []
    for x, y in zip(X, Y, strict=True):
        hinges = [1 + x @ weights @ (A[c] - A[y]) for c in range(6) if c != y]
        losses.append(loss([hinge for hinge in hinges if hinge > 0] or [0]))
    assert min(losses) == 0
    assert module.training_step(BATCH).item() == pytest.approx(np.mean(losses), 1e-5)


def test_dropout_hides_attributes_from_a_training_row_and_none_from_a_query(monkeypatch):
    module = ALE(centred=False, dropout=0.5).module(OUTLINE)
    monkeypatch.setattr(module, "log", lambda *_: None)
    torch.manual_seed(0)
    hidden = []
    for _ in range(100):
        module.zero_grad()
        module.training_step((BATCH[0][:1], BATCH[1][:1])).backward()
        hidden.append((module.weights.grad == 0).all(0).numpy())
    assert np.mean(hidden) == pytest.approx(0.5, abs=0.1)
    module.weights.data = torch.tensor(X[:4].T).float()
    np.testing.assert_allclose(module(BATCH[0]).detach(), X @ X[:4].T @ A[6:].T, atol=1e-5)


@torch.no_grad()
def test_cada_vae_s_terms_are_their_definitions(monkeypatch):
    monkeypatch.setattr(cada_vae_module, "_sample", lambda mean, sd: mean + sd)
    module = CadaVae(hidden=7, latent=3, centred=False).module(OUTLINE)
    x, a = BATCH[0] * 5**0.5, torch.tensor(A[Y] * 4).float()
    of_x, of_a = Normal(*module.of_rows(x)), Normal(*module.of_attributes(a))
    z_x, z_a = of_x.loc + of_x.scale, of_a.loc + of_a.scale
    to_x, to_a = module.of_rows.decoder, module.of_attributes.decoder

    def wasserstein(row):
        first, second = (np.diag(each.variance[row].double()) for each in (of_x, of_a))
        spread = np.trace(first + second - 2 * sqrtm(sqrtm(first) @ second @ sqrtm(first)))
        return (((of_x.loc - of_a.loc)[row] ** 2).sum() + spread) ** 0.5

    sums = {
        "reconstruction": torch.dist(x, to_x(z_x), 1) + torch.dist(a, to_a(z_a), 1),
        "kl": sum(kl_divergence(each, Normal(0, 1)).sum() for each in (of_x, of_a)),
        "cross_reconstruction": torch.dist(x, to_x(z_a), 1) + torch.dist(a, to_a(z_x), 1),
        "wasserstein": sum(map(wasserstein, range(len(X)))),
    }
    for name, term in module.terms(*BATCH).items():
        assert term.item() == pytest.approx(sums[name].item() / len(X), 1e-4), name


@pytest.mark.parametrize(
    "model", ["sae", "ale model.epochs=3", "cada_vae model.hidden=64 model.learning_rate=0.01"]
)
def test_a_job_learns_both_kinds_of_class_and_its_saved_model_repeats(zslab, small, model):
    metrics = zslab.job(*f"model={model}".split(), "protocol=generalized", *SMALL_DATA)
    assert min(metrics["test/seen"], metrics["test/unseen"]) > 15  # chance is 2
    predicted = {row["id"]: row["predicted"] for row in read_tsv("job/predictions.tsv")}
    rows = small.views["features"][np.isin(small.ids, list(predicted))]
    assert list(package.load("job").predict(rows)) == list(predicted.values())
    assert ("learnt/learning_rate" in read_json("job/details.json")) == model.startswith("ale")


def test_only_the_settings_left_open_are_tuned():
    options = ESZSL(gamma=7).tuning(None, Context()).options
    assert {option.gamma for option in options} == {7}
    assert len({option.lam for option in options}) == len(options) > 1
    assert not ESZSL(gamma=7, lam=1).tuning(None, Context()).options


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=eszsl protocol=open_set", "needs protocol=conventional"),
        ("model=cada_vae protocol=open_set", "needs protocol=conventional"),
        ("model=bmvsc model.beta=null", "this model lists none"),
    ],
)
def test_what_cannot_work_is_refused(zslab, overrides, message):
    assert message in zslab.fails("run", *overrides.split(), *SMALL_DATA)
