"""The LightningModule of the VCL family, with its data and its callbacks."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from pytorch_lightning import Callback, LightningDataModule, LightningModule, Trainer
from torch import Tensor

from zslab.data.task import Trial
from zslab.evaluate.validation import validation_score
from zslab.models.centres.network import CentreNetwork, centre_loss
from zslab.models.centres.structure import Structure
from zslab.models.centres.targets import Targets
from zslab.runtime.arrays import Floats, Indices
from zslab.runtime.context import Observer
from zslab.runtime.errors import UserError
from zslab.training.data import Batches

STEPS_PER_EPOCH = 10  # Every step sees every class, so an epoch is only the time between checks.

_SMOOTHING = 9  # validation points that are averaged, since one is noisy
_DIAGNOSTIC_WORK = 2e8  # multiplications a step that diagnostics may cost

Scorer = Callable[[Floats], tuple[float, float]]  # centres → the score, and its seen penalty


class ValidationPoint(NamedTuple):
    """The score on an inner trial after a step, at the best penalty on seen classes."""

    step: int
    score: float
    penalty: float


class CentreModule(LightningModule):
    """Trains a network from class attributes to class centres.

    `zslab.training.centres.CentreModel` has the objective and the settings. `CentreData` makes
    the batches.
    """

    clusters: Tensor

    def __init__(
        self,
        network: CentreNetwork,
        targets: Targets,
        structure: Structure | None,
        beta: float,
        learning_rate: float,
        weight_decay: float,
        decay_from: int | None,
    ) -> None:
        super().__init__()
        self.network, self.structure, self.beta = network, structure, beta
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.decay_from, self.candidate_rows = decay_from, targets.candidate_rows
        self.candidate_attributes = targets.attributes[targets.candidate_rows]
        self.register_buffer("clusters", torch.tensor(targets.clusters))

    def centres(self) -> Floats:
        """The predicted centre of each candidate."""
        with torch.no_grad():
            attributes = self.clusters.new_tensor(self.candidate_attributes)
            return self.network(attributes).float().cpu().numpy()

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.Adam(
            self.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        if self.decay_from is None:
            return optimizer
        scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, [self.decay_from], gamma=0.1)
        return [optimizer], [{"scheduler": scheduler, "interval": "step"}]

    def training_step(self, batch: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        attributes, labels, targets = batch
        predicted = self.network(attributes)
        loss = centre_loss(predicted[labels], targets)
        if not loss.isfinite():
            raise UserError(f"Training diverged. Lower model.learning_rate={self.learning_rate}.")
        if self.structure:
            cost = 2 - 2 * predicted[self.candidate_rows] @ self.clusters.T
            plan = self.structure.plan(cost.detach().float().cpu().numpy())
            loss = loss + self.beta * (cost * cost.new_tensor(plan)).sum()
        self.log("loss", loss, batch_size=1)
        return loss

    def validation_step(self, scorer: Scorer) -> Any:
        point = ValidationPoint(self.global_step, *scorer(self.centres()))
        self.log_dict({"val_score": point.score, "val_loss": 100 - point.score}, batch_size=1)
        return point


class CentreData(LightningDataModule):
    """A batch is every class's attributes with noise, and (labels, vectors) to regress on.

    Validation has one batch: a function that scores centres on the inner `trial`, if there is one.
    """

    def __init__(
        self, targets: Targets, trial: Trial | None, noise: float, images: int | None, seed: int
    ) -> None:
        super().__init__()
        self.targets, self.trial, self.noise, self.images = targets, trial, noise, images
        self._random = np.random.default_rng(seed)

    def train_dataloader(self) -> Batches:
        return Batches(self._epoch, STEPS_PER_EPOCH)

    def val_dataloader(self) -> Any:
        return Batches(lambda: iter([self._score]), 1) if self.trial else []

    def point(self, module: CentreModule, step: int) -> ValidationPoint:
        """The module's score as it stands, for a training that had no validation loop."""
        return ValidationPoint(step, *self._score(module.centres()))

    def release(self) -> None:
        """Let go of the large arrays, which the Trainer's reference cycles would keep."""
        del self.targets, self.trial

    def _epoch(self) -> Iterator[tuple[Tensor, ...]]:
        targets = self.targets
        for _ in range(STEPS_PER_EPOCH):
            attributes, vectors = targets.attributes, targets.seen
            labels: Indices = np.arange(len(vectors))
            if self.noise:
                noise = self._random.standard_normal(attributes.shape, np.float32)
                attributes = attributes + noise * (self.noise / attributes.shape[1] ** 0.5)
            if self.images:
                rows = self._random.integers(len(vectors), size=self.images)
                labels, vectors = targets.problem.labels[rows], vectors[rows]
            yield tuple(map(torch.from_numpy, (attributes, labels, vectors)))

    def _score(self, centres: Floats) -> tuple[float, float]:
        assert self.trial
        return validation_score(lambda rows: self.targets.queries[rows] @ centres.T, self.trial)


class BestStep(Callback):
    """Stops once the smoothed validation score has not risen for `patience` steps."""

    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.points: list[ValidationPoint] = []

    @property
    def best(self) -> ValidationPoint:
        scores = [point.score for point in self.points]
        window = min(_SMOOTHING, len(scores))
        totals = np.convolve(scores, np.ones(window), "valid")
        return self.points[totals.argmax() + window // 2]._replace(score=totals.max() / window)

    def on_validation_batch_end(self, trainer: Trainer, _: Any, point: Any, *__: Any) -> None:
        if not trainer.sanity_checking:
            self.points.append(point)
            trainer.should_stop |= point.step - self.best.step > self.patience


class ShowCentres(Callback):
    """Shows the predicted centres to the job's diagnostics, as often as that stays cheap."""

    def __init__(self, observer: Observer, targets: Targets) -> None:
        work = targets.queries.size * len(targets.candidate_rows)
        self._observer, self._every = observer, int(work // _DIAGNOSTIC_WORK) + 1

    def on_train_batch_start(self, trainer: Trainer, module: Any, *_: Any) -> None:
        if trainer.global_step % self._every == 0:
            self._show(trainer, module)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._show(trainer, module)

    def _show(self, trainer: Trainer, module: CentreModule) -> None:
        self._observer.inspect(trainer.global_step, {"centres": module.centres()})
