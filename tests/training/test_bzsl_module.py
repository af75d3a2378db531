"""`zslab.BZSLModule` under a plain Trainer. `zslab.BZSL` gives the expected values."""

import warnings
from copy import deepcopy

import numpy as np
import pytest
import torch
from pytorch_lightning import Trainer
from torch.utils.data import DataLoader, TensorDataset

import zslab

RANDOM = np.random.default_rng(0)
GENUS = np.arange(12) // 3
SPECIES = RANDOM.permutation(np.arange(12).repeat(8))
CENTRES = RANDOM.normal(0, 3, (4, 5))[GENUS] + RANDOM.normal(size=(12, 5))
X = RANDOM.normal(CENTRES[SPECIES], 0.5)
QUERIES = RANDOM.normal(CENTRES[SPECIES], 1.0)
SETTINGS = {"kappa1": 1.0, "m": "5d", "shrinkage": 0.1}
QUIET = {"logger": False, "enable_progress_bar": False, "accelerator": "cpu"}


def loader(*arrays):
    return DataLoader(TensorDataset(*map(torch.tensor, arrays)), batch_size=10)


def estimator(rows=slice(None)):
    """Genus g is labelled 12 + g, as the module's answers are."""
    return zslab.BZSL(**SETTINGS).fit(X[rows], SPECIES[rows], genus=12 + GENUS[SPECIES[rows]])


def test_it_fits_validates_and_predicts_as_the_estimator_does_and_without_warnings():
    module, trainer = zslab.BZSLModule(GENUS, **SETTINGS), Trainer(max_epochs=5, **QUIET)
    expected = estimator().predict(QUERIES)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", category=UserWarning)
        warnings.filterwarnings("ignore", ".*many workers")  # That is about the DataLoader.
        Trainer(max_epochs=1, enable_checkpointing=False, **QUIET).fit(
            module, loader(X[:30], SPECIES[:30])
        )
        trainer.fit(module, loader(X, SPECIES), loader(QUERIES, SPECIES))
        during_fit = trainer.callback_metrics["val_score"].item()
        [validated] = trainer.validate(module, loader(QUERIES, SPECIES), verbose=False)
        predicted = torch.cat(trainer.predict(module, loader(QUERIES)))

    assert trainer.current_epoch == 1
    assert predicted.tolist() == expected.tolist() and expected.max() >= 12
    assert during_fit == validated["val_score"] == pytest.approx(100 * np.mean(expected == SPECIES))
    np.testing.assert_allclose(module(torch.tensor(QUERIES)), estimator().log_density(QUERIES))


def test_the_trainer_s_own_checkpoint_restores_it():
    trainer = Trainer(max_epochs=1, **QUIET)
    trainer.fit(zslab.BZSLModule(GENUS, **SETTINGS), loader(X, SPECIES))
    path = trainer.checkpoint_callback.best_model_path
    restored = zslab.BZSLModule.load_from_checkpoint(path, weights_only=True)
    np.testing.assert_allclose(restored(torch.tensor(QUERIES)), estimator().log_density(QUERIES))
    assert deepcopy(restored)(torch.tensor(X)).equal(restored(torch.tensor(X)))


@pytest.mark.parametrize(
    ("options", "rows"),
    [({"fast_dev_run": True}, 10), ({"max_steps": 2}, 20), ({"val_check_interval": 1}, 96)],
)
def test_it_answers_from_the_batches_that_it_was_given(options, rows):
    module = zslab.BZSLModule(GENUS, **SETTINGS)
    trainer = Trainer(max_epochs=1, enable_checkpointing=False, **QUIET, **options)
    trainer.fit(module, loader(X, SPECIES), loader(X[:5], SPECIES[:5]))
    expected = estimator(slice(rows)).predict(QUERIES).tolist()
    assert module.predict_step(torch.tensor(QUERIES)).tolist() == expected
    assert module(torch.tensor(QUERIES)).argmax(1).tolist() == expected


def test_mistakes_are_named():
    with pytest.raises(zslab.UserError, match="not fitted"):
        zslab.BZSLModule(GENUS)(torch.tensor(X))
    with pytest.raises(zslab.UserError, match="as an integer"):
        zslab.BZSLModule(["Aedes", "Culex"])
    with pytest.raises(zslab.UserError, match="kappa is not a setting"):
        zslab.BZSLModule(GENUS, kappa=1)
