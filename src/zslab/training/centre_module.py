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
from zslab.runtime.arrays import Floats
from zslab.runtime.context import Observer
from zslab.runtime.errors import UserError
from zslab.training.data import Batches

STEPS_PER_EPOCH = 10  # Every step sees every class, so an epoch is only the time between checks.

_SMOOTHING = 9  # validation points that are averaged, since one is noisy
_LEAST_GAIN = 0.25  # points of the smoothed score that count as a rise
_PLANNED_PAIRS = 4_000_000  # candidates × clusters a step; a larger plan serves several steps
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
        pairs = len(targets.candidate_rows) * len(targets.clusters)
        self._steps_per_plan = pairs // _PLANNED_PAIRS + 1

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
            loss = loss + self.beta * self._structure_loss(predicted[self.candidate_rows])
        self.log("loss", loss, batch_size=1)
        return loss

    def validation_step(self, scorer: Scorer) -> Any:
        point = ValidationPoint(self.global_step, *scorer(self.centres()))
        self.log_dict({"val_score": point.score, "val_loss": 100 - point.score}, batch_size=1)
        return point

    def _structure_loss(self, predicted: Tensor) -> Tensor:
        """Σⱼₖ Pⱼₖ ‖pⱼ − c̃ₖ‖², which for unit vectors is 2·ΣP − 2·Σⱼ pⱼ·(P·c̃)ⱼ."""
        assert self.structure
        if self.global_step % self._steps_per_plan == 0:
            cost = (predicted.detach() @ self.clusters.T).mul_(-2).add_(2).float().cpu().numpy()
            plan = self.clusters.new_tensor(self.structure.plan(cost))
            self._weight, self._pulls = plan.sum(), plan @ self.clusters
        return 2 * (self._weight - (predicted * self._pulls).sum())


class CentreData(LightningDataModule):
    """A batch is every class's attributes with noise, and (labels, vectors) to regress on.

    Validation has one batch: a function that scores centres on the inner `trial`, if there is one.
    """

    def __init__(
        self, targets: Targets, trial: Trial | None, noise: float, images: int | None, seed: int
    ) -> None:
        super().__init__()
        self.targets, self.trial, self.noise, self.images = targets, trial, noise, images
        self._random = torch.Generator().manual_seed(seed)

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
        arrays = (self.targets.attributes, self.targets.seen, self.targets.labels)
        attributes, vectors, labels = map(torch.from_numpy, arrays)
        spread = self.noise / attributes.shape[1] ** 0.5
        for _ in range(STEPS_PER_EPOCH):
            noisy = torch.normal(attributes, spread, generator=self._random)
            if self.images:
                rows = torch.randint(len(vectors), (self.images,), generator=self._random)
                yield noisy, labels[rows], vectors[rows]
            else:
                yield noisy, labels, vectors

    def _score(self, centres: Floats) -> tuple[float, float]:
        assert self.trial
        return validation_score(lambda rows: self.targets.queries[rows] @ centres.T, self.trial)


class BestStep(Callback):
    """Stops once the smoothed validation score has hardly risen for `patience` steps.

    After that many steps, it also stops a training that trails its `rival` by `margin` points.
    """

    def __init__(self, patience: int, rival: BestStep | None = None, margin: float = 0) -> None:
        self.patience, self._rival, self._margin = patience, rival, margin
        self.points: list[ValidationPoint] = []

    @property
    def best(self) -> ValidationPoint:
        return max(self._smoothed(), key=lambda point: point.score)

    def on_validation_batch_end(self, trainer: Trainer, _: Any, point: Any, *__: Any) -> None:
        if not trainer.sanity_checking:
            self.points.append(point)
            trainer.should_stop |= self._has_levelled() or self._trails()

    def _smoothed(self) -> list[ValidationPoint]:
        window = min(_SMOOTHING, len(self.points))
        means = np.convolve([point.score for point in self.points], np.ones(window), "valid")
        middles = zip(self.points[window // 2 :], means / window, strict=False)
        return [point._replace(score=mean) for point, mean in middles]

    def _has_levelled(self) -> bool:
        enough = self.best.score - _LEAST_GAIN
        reached = next(point for point in self._smoothed() if point.score >= enough)
        return self.points[-1].step - reached.step > self.patience

    def _trails(self) -> bool:
        if not self._rival or self.points[-1].step < self.patience:
            return False
        pairs = [*zip(self._rival.points, self.points, strict=False)][-_SMOOTHING:]
        return bool(np.mean([ahead.score - own.score for ahead, own in pairs]) > self._margin)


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
