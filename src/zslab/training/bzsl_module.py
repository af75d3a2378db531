"""BZSL as a LightningModule that has no gradients."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from zslab.models.bayesian.model import BayesianSettings
from zslab.models.bayesian.scorer import Scorer
from zslab.models.bayesian.statistics import Statistics, summarise
from zslab.runtime.arrays import Array, Indices, rows_by_label
from zslab.runtime.errors import UserError
from zslab.runtime.storage import Naming, pack, unpack


class BZSLModule(LightningModule):
    """The Bayesian open-set classifier, for a Lightning `Trainer`.

    Fitting is one pass over batches of (rows, species), after which the Trainer stops. There is no
    gradient: the module gathers the rows, and computes the statistics of Algorithm 1 from them.
    A checkpoint holds those statistics. A species that has had no rows is never the answer.

    An answer is an integer: a species' label, or `len(genus) + g` for a new species of genus g.
    `predict_step` gives answers, and `validation_step` and `test_step` take batches of (rows,
    answers) and log the share that are right as `val_score` and `test_score`, in per cent.

    Parameters
    ----------
    genus : sequence of int, optional
        The genus of each species, both numbered from 0.
    surrogates : sequence of sequences of int, optional
        In place of `genus`, the species that make up each surrogate class.
    **settings
        `kappa0`, `kappa1`, `m`, `s`, `shrinkage`, `local_prior` and `precision`, with the meanings
        and defaults that they have in `zslab.BZSL`.

    Attributes
    ----------
    statistics : Statistics or None
        The class means and scatters, once the module is fitted.

    Examples
    --------
    >>> from pytorch_lightning import Trainer
    >>> from torch.utils.data import DataLoader, TensorDataset
    >>> species = torch.arange(4).repeat(20)
    >>> X = 3 * torch.eye(4)[species] + 0.1 * torch.randn(80, 4)
    >>> module = BZSLModule(genus=[0, 0, 1, 1])
    >>> trainer = Trainer(max_epochs=1, logger=False, enable_checkpointing=False,
    ...                   enable_progress_bar=False, enable_model_summary=False)
    >>> trainer.fit(module, DataLoader(TensorDataset(X, species), batch_size=32))
    >>> trainer.predict(module, DataLoader(3 * torch.eye(4), batch_size=4))
    [tensor([0, 1, 2, 3])]
    """

    def __init__(
        self,
        genus: Sequence[int] | None = None,
        surrogates: Sequence[Sequence[int]] = (),
        **settings: Any,
    ) -> None:
        super().__init__()
        self.settings = BayesianSettings.checked(settings)
        if genus is not None and len(surrogates):
            raise UserError("Give BZSLModule either genus or surrogates, and not both.")
        if genus is not None:
            if (genera := np.asarray(genus)).dtype.kind not in "iu" or genera.min() < 0:
                raise UserError("Give BZSLModule each species' genus as an integer, from 0.")
            surrogates = [group.tolist() for group in rows_by_label(genera, 0)]
            genus = None  # save_hyperparameters compares the arguments, and fails on an array.
        self.surrogates = [[int(species) for species in group] for group in surrogates]
        self.save_hyperparameters({"surrogates": self.surrogates, **dict(self.settings)})
        self.automatic_optimization = False
        self.statistics: Statistics | None = None
        self._is_fitted = np.zeros(0, bool)  # for each answer, whether it had any rows
        self._batches: list[tuple[Array, Array]] = []
        self._summarised = 0  # of those batches
        self._scorers: dict[str, Scorer] = {}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        """One with no parameters. Lightning counts its steps, and saves no checkpoint without."""
        return torch.optim.SGD([{"params": []}])

    def val_dataloader(self) -> Iterator[Any]:
        """Validation is optional, so Lightning is not to warn of its absence."""
        return iter(())

    def on_train_epoch_start(self) -> None:
        self._batches, self._summarised = [], 0

    def training_step(self, batch: Sequence[Tensor]) -> None:
        rows, species = batch
        self._batches.append((_numpy(rows), species.cpu().numpy()))
        self.optimizers().step()  # type: ignore[union-attr]

    def on_train_epoch_end(self) -> None:
        self._summarise()
        self._batches, self._summarised = [], 0
        self.trainer.should_stop = True

    def forward(self, rows: Tensor) -> Tensor:
        """(rows, answers): the log density of each species (Eq 37), then each surrogate (Eq 38)."""
        scorer = self._scorer()
        densities = np.full((len(rows), len(self._is_fitted)), -np.inf)
        densities[:, self._is_fitted] = scorer.log_density(_numpy(rows))
        return torch.from_numpy(densities).to(rows.device)

    def predict_step(self, batch: Tensor | Sequence[Tensor]) -> Tensor:
        rows = batch if isinstance(batch, Tensor) else batch[0]
        columns = self._scorer().best(_numpy(rows))[0]
        return torch.from_numpy(np.flatnonzero(self._is_fitted)[columns]).to(rows.device)

    def validation_step(self, batch: Sequence[Tensor]) -> None:
        if not self.trainer.sanity_checking:  # That check comes before any training.
            self._log_accuracy("val_score", batch)

    def test_step(self, batch: Sequence[Tensor]) -> None:
        self._log_accuracy("test_score", batch)

    def get_extra_state(self) -> Any:
        self._summarise()
        tree, arrays = pack((self.statistics, self._is_fitted), Naming())
        return tree, {name: torch.tensor(array.copy()) for name, array in arrays.items()}

    def set_extra_state(self, state: Any) -> None:
        arrays = {name: tensor.cpu().numpy() for name, tensor in state[1].items()}
        self.statistics, self._is_fitted = unpack(state[0], arrays, Naming())
        self._scorers = {}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_scorers": {}}  # They cannot be pickled or copied.

    def _log_accuracy(self, name: str, batch: Sequence[Tensor]) -> None:
        right = self.predict_step(batch) == batch[1]
        self.log(name, 100 * right.float().mean(), batch_size=len(right))

    def _summarise(self) -> None:
        """Bring the statistics up to date with the batches of this epoch."""
        if self._summarised == len(self._batches):
            return
        rows, species = map(np.concatenate, zip(*self._batches, strict=True))
        if species.dtype.kind not in "iu" or species.min() < 0:
            raise UserError("Train BZSLModule on species that are integers, from 0.")
        self.settings.degrees(rows.shape[1])
        present, labels = np.unique(species, return_inverse=True)
        count = 1 + max(max(group, default=0) for group in [present.tolist(), *self.surrogates])
        groups = [np.searchsorted(present, g)[np.isin(g, present)] for g in self.surrogates]
        members: list[Indices] = [group for group in groups if len(group)]
        self.statistics = summarise(rows, labels, members, self.settings.shrinkage)
        self._is_fitted = np.array([*np.isin(range(count), present), *map(len, groups)], bool)
        self._summarised, self._scorers = len(self._batches), {}

    def _scorer(self) -> Scorer:
        self._summarise()  # Lightning validates before it ends the training epoch.
        if self.statistics is None:
            raise UserError("This BZSLModule is not fitted yet. Call Trainer.fit first.")
        if (device := str(self.device)) not in self._scorers:
            options = (self.settings.local_prior, self.settings.precision, device)
            self._scorers[device] = Scorer(self.statistics, [self.settings], *options)
        return self._scorers[device]


def _numpy(rows: Tensor) -> Array:
    return rows.detach().to("cpu", torch.promote_types(rows.dtype, torch.float32)).numpy()
