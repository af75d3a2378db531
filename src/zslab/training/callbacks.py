"""The callbacks and the logger that every training gets."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import Logger

from zslab.runtime.context import Observer
from zslab.runtime.files import atomic
from zslab.runtime.parallel import progress
from zslab.runtime.seeding import reseed


class ObserverLogger(Logger):
    """Hands what a module passes to `self.log` to the job, which sends it to MLflow."""

    def __init__(self, observer: Observer, folder: str) -> None:
        super().__init__()
        self._observer, self._folder = observer, folder

    @property
    def save_dir(self) -> str:
        """Checkpoints and profiles go to the first logger's folder."""
        return self._folder

    @property
    def name(self) -> str:
        return ""

    @property
    def version(self) -> str:
        return ""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self._observer.log(step or 0, {k: value for k, value in metrics.items() if k != "epoch"})

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """The job logs its whole config already."""


class Progress(Callback):
    """One bar for the whole training, shown on a terminal once it has run for a second."""

    def __init__(self, label: str) -> None:
        self._label = label

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        total = min(trainer.estimated_stepping_batches, 10**9)  # It is infinite with no limit.
        self._ticks = iter(progress(range(trainer.global_step, int(total)), self._label))

    def on_train_batch_start(self, *_: Any) -> None:
        next(self._ticks, None)

    def on_train_end(self, *_: Any) -> None:
        del self._ticks  # This closes the bar.


class Resumable(Callback):
    """Seeds each epoch, and saves a checkpoint after it, so that a resumed fit ends the same.

    Early stopping and plateau schedulers see an epoch after a callback's last hook does. So the
    checkpoint is written as the next epoch starts, with the position that the loop had before.
    """

    def __init__(self, seed: int, path: Path | None) -> None:
        self._seed, self._path = seed, path
        self._position: dict[str, Any] | None = None
        self._is_saving = False

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        """With `max_steps` set as it resumes, Lightning would end the last epoch a second time."""
        self._max_steps = trainer.max_steps
        if trainer.ckpt_path:
            trainer.fit_loop.epoch_loop.max_steps = -1

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.fit_loop.epoch_loop.max_steps = self._max_steps

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._position = deepcopy(trainer.fit_loop.state_dict()) if self._path else None

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        if self._path and self._position:
            self._is_saving = True
            with atomic(self._path) as scratch:  # Lightning's own write can be cut short.
                trainer.save_checkpoint(scratch, weights_only=False)
            self._is_saving = False
        reseed(self._seed, trainer.current_epoch)

    def on_save_checkpoint(self, trainer: Trainer, _: Any, checkpoint: dict[str, Any]) -> None:
        if self._is_saving:
            checkpoint["loops"]["fit_loop"] = self._position
            checkpoint.pop("hyper_parameters", None)  # They may need pickle, and are not read.
