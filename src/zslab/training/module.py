"""Any model as a LightningModule, and a task as its data."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pytorch_lightning import LightningDataModule, LightningModule
from torch.utils.data import DataLoader

from zslab.data.dataset import count_rows, take
from zslab.data.task import Task
from zslab.models.base import Classifier, Model
from zslab.runtime.arrays import Floats, Indices, chunks
from zslab.runtime.context import Context
from zslab.training.trainer import loader, trainer_for

_BATCH_SCORES = 1 << 24  # queries × candidates


class TaskData(LightningDataModule):
    """The whole task is the one training batch; queries come in slices."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task

    def train_dataloader(self) -> DataLoader[Any]:
        return loader([self.task])

    def predict_dataloader(self) -> DataLoader[Any]:
        size = max(_BATCH_SCORES // len(self.task.candidates), 4096)
        parts = chunks(count_rows(self.task.queries), size)
        return loader([(rows, take(self.task.queries, rows)) for rows in parts])

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        return batch  # models move what they need, a chunk at a time


class ModelModule(LightningModule):
    """A model with no optimiser, such as BZSL: its one training step is the whole fit.

    `grid` holds models that share the first one's fit. `watch` is shown each slice's scores.
    """

    classifier: Classifier

    def __init__(
        self,
        grid: Sequence[Model],
        context: Context,
        watch: Callable[[slice, Floats], None] | None = None,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.grid, self.context, self.watch = grid, context, watch

    def configure_optimizers(self) -> None:
        return None

    def training_step(self, task: Task) -> None:
        self.classifier = self.grid[0].fit(task, self.context)

    def predict_step(self, batch: Any) -> Indices:
        rows, queries = batch
        if self.watch is None:
            return self.classifier.best(queries, self.grid)
        scores = self.classifier.scores(queries)
        self.watch(rows, scores)
        return scores.argmax(axis=1)[None]

    def learn(self, task: Task) -> None:
        if self.grid[0].trains_itself:
            self.training_step(task)
            return
        with trainer_for(self.context, max_epochs=1) as trainer:
            trainer.fit(self, datamodule=TaskData(task))

    def answer(self, task: Task) -> Indices:
        """(models, queries) answers."""
        with trainer_for(self.context) as trainer:
            columns: Any = trainer.predict(self, datamodule=TaskData(task))
        return task.candidates[np.concatenate(columns, axis=1)]
