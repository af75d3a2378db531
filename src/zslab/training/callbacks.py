"""The callbacks and the logger that every training gets."""

from collections.abc import Mapping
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

    def __init__(self, observer: Observer) -> None:
        super().__init__()
        self._observer = observer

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
    """Seeds each epoch, and saves a checkpoint before it, so that a resumed fit ends the same.

    At the end of an epoch, early stopping and plateau schedulers would not have seen it yet.
    """

    def __init__(self, seed: int, path: Path | None) -> None:
        self._seed, self._path = seed, path

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        if self._path and trainer.current_epoch:
            with atomic(self._path) as scratch:  # Lightning's own write can be cut short.
                trainer.save_checkpoint(scratch, weights_only=False)
        reseed(self._seed, trainer.current_epoch)
