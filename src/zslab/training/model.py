"""A user's LightningModule as a model."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import PositiveInt

from zslab.data.dataset import Views
from zslab.data.task import Task, attributes, vectors
from zslab.models.base import Classifier, Model
from zslab.runtime.arrays import Floats, Indices, chunks
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError
from zslab.runtime.seeding import seeded
from zslab.training.options import needs_validation

if TYPE_CHECKING:
    from pytorch_lightning import LightningModule

_STEPS_PER_POINT = 10


@dataclass(frozen=True)
class TaskOutline:
    """What a module is built from. It holds no rows, so that a saved model can build it again.

    Attributes
    ----------
    width : int
        The number of dimensions of a row.
    seen_attributes : float32 array of shape (seen classes, attributes)
        The labels of a training batch index its rows.
    candidate_attributes : float32 array of shape (candidates, attributes)
        The module's `forward` gives a score for each of its rows.
    seen_columns : int array of shape (seen classes,)
        Each seen class's place among the candidates, or -1 if it is none of them.

    Under `open_set` both have no columns, and the candidates are the seen species, in the order
    of their labels, and then a new species of each genus.
    """

    width: int
    seen_attributes: Floats
    candidate_attributes: Floats
    seen_columns: Indices = field(default_factory=lambda: np.arange(0))


class LightningModel(Model):
    """A model that trains a LightningModule. A subclass implements `module`.

    The module's `training_step` gets batches of (rows, labels), and its `forward` turns rows into
    a score for each candidate. If it has a `validation_step`, a tenth of each class's rows are
    held out for that. zslab seeds it, runs the Trainer, sends `self.log` to MLflow, resumes an
    interrupted fit, tunes the seen-class penalty and saves the weights.

    Parameters
    ----------
    epochs : int
        How long to train, unless `trainer.max_epochs` or `trainer.max_steps` is given.
    batch_size : int
        The most rows in a batch.
    seen_penalty : float or None
        See `zslab.models.base.Model`.

    Examples
    --------
    >>> import torch, zslab
    >>> from pytorch_lightning import LightningModule
    >>> class Bilinear(LightningModule):
    ...     def __init__(self, outline):
    ...         super().__init__()
    ...         self.register_buffer("seen", torch.tensor(outline.seen_attributes))
    ...         self.register_buffer("candidates", torch.tensor(outline.candidate_attributes))
    ...         self.map = torch.nn.Linear(outline.width, self.seen.shape[1])
    ...     def forward(self, rows):
    ...         return self.map(rows) @ self.candidates.T
    ...     def training_step(self, batch):
    ...         return torch.nn.functional.cross_entropy(self.map(batch[0]) @ self.seen.T, batch[1])
    ...     def configure_optimizers(self):
    ...         return torch.optim.Adam(self.parameters(), 0.03)
    >>> class BilinearModel(zslab.LightningModel):
    ...     def module(self, outline):
    ...         return Bilinear(outline)
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> estimator = zslab.Estimator(BilinearModel()).fit(X[y < 25], y[y < 25], attributes=A)
    >>> estimator.score(X[y >= 25], y[y >= 25]) > 0.6
    True
    """

    trains: ClassVar[bool] = True

    epochs: PositiveInt = 20
    batch_size: PositiveInt = 128

    # The annotation is quoted so that `inspect.signature` works before Lightning is imported.
    @abstractmethod
    def module(self, outline: TaskOutline) -> "LightningModule":  # noqa: UP037
        """Build the untrained module."""

    def learnt(self) -> dict[str, float]:
        """The settings that `tuning` may have chosen. A run logs each as `learnt/NAME`."""
        return {}

    def check(self, task: Task) -> None:
        if not len(task.genera):
            attributes(task)

    def fit(self, task: Task, context: Context) -> Classifier:
        from pytorch_lightning.utilities.model_helpers import is_overridden  # slow to import

        from zslab.training.data import LabelledRows, validation_split
        from zslab.training.trainer import train

        rows = np.asarray(vectors(task.train.views), np.float32)
        labels = np.searchsorted(task.seen, task.train.labels)
        side = np.empty((task.candidates[-1] + 1, 0)) if len(task.genera) else attributes(task)
        side = side.astype(np.float32)
        is_candidate = np.isin(task.seen, task.candidates)
        columns = np.where(is_candidate, np.searchsorted(task.candidates, task.seen), -1)
        outline = TaskOutline(rows.shape[1], side[task.seen], side[task.candidates], columns)
        module = self._built(outline, context.seed)
        split: tuple[Indices, Indices] = np.arange(len(rows)), np.arange(0)
        if is_overridden("validation_step", module):
            split = validation_split(labels, context.seed)
        elif needs_validation(context.trainer):
            raise UserError(
                f"The callbacks or Trainer options need validation, and {type(module).__name__} "
                "has no validation_step. Add one that logs val_loss."
            )
        data = LabelledRows(rows, labels, split, self.batch_size, context.seed)
        every = min(_STEPS_PER_POINT, len(data.train_dataloader()))
        name, inputs = type(self).__name__, (self, outline, rows, labels)
        train(module, data, context, name, inputs, max_epochs=self.epochs, log_every_n_steps=every)

        weights = {
            key: value.cpu().numpy() if hasattr(value, "numpy") else value  # or extra state
            for key, value in module.state_dict().items()
        }
        classifier = ModuleClassifier(self, outline, weights, context.seed)
        vars(classifier)["_module"] = module.eval()  # It may hold more than its state_dict does.
        return classifier

    def _built(self, outline: TaskOutline, seed: int) -> LightningModule:
        from pytorch_lightning import LightningModule

        with seeded(seed):
            module = self.module(outline)
        if not isinstance(module, LightningModule):
            raise UserError(
                f"{type(self).__name__}.module must return a pytorch_lightning.LightningModule. "
                f"A {type(module).__name__} is not one, nor is one of the package `lightning`."
            )
        return module


@dataclass(frozen=True)
class ModuleClassifier(Classifier):
    """A trained module, which is built again from its weights when it is loaded."""

    model: LightningModel
    outline: TaskOutline
    weights: dict[str, Any]
    seed: int = 0  # Random values that are not among the weights are drawn again from it.

    def scores(self, queries: Views) -> Floats:
        import torch

        rows, module = vectors(queries), self._module
        with torch.no_grad():
            batches = (
                torch.tensor(rows[part]).to(module.device, module.dtype)  # type: ignore[arg-type]
                for part in chunks(len(rows), self.model.batch_size)
            )
            scores = torch.cat([module(batch) for batch in batches]).float().cpu().numpy()
        if scores.shape != (expected := (len(rows), len(self.outline.candidate_attributes))):
            raise UserError(
                f"{type(module).__name__}.forward must give a score for each candidate: "
                f"the shape {expected}, and not {scores.shape}."
            )
        return scores

    def learnt(self) -> dict[str, float]:
        return self.model.learnt()

    @cached_property
    def _module(self) -> LightningModule:
        import torch

        module = self.model._built(self.outline, self.seed)
        state = {
            key: torch.tensor(value) if isinstance(value, np.ndarray) else value
            for key, value in self.weights.items()
        }
        try:
            module.load_state_dict(state)
        except RuntimeError as error:
            raise UserError(
                f"{type(module).__name__} has changed since its weights were saved. "
                f"Restore its code, or run it again. {error}"
            ) from None
        return module.eval()
