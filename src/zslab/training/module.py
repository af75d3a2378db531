"""BZSL, or any model without an optimiser, as a LightningModule."""

from collections.abc import Sequence
from typing import Any

from pytorch_lightning import LightningDataModule, LightningModule
from torch.utils.data import DataLoader

from zslab.data.task import Task
from zslab.models.driver import Batch, Driver
from zslab.runtime.arrays import Indices
from zslab.training.trainer import loader, trainer_for


class TaskData(LightningDataModule):
    """The whole task is the one training batch; queries come in slices."""

    def __init__(self, batches: Sequence[Task] | Sequence[Batch]) -> None:
        super().__init__()
        self.batches = batches

    def train_dataloader(self) -> DataLoader[Any]:
        return loader(self.batches)

    predict_dataloader = train_dataloader

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        return batch  # models move what they need, a chunk at a time


class ModelModule(LightningModule):
    """Its one training step is the whole fit."""

    def __init__(self, driver: Driver) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.driver = driver

    def configure_optimizers(self) -> None:
        return None

    def training_step(self, task: Task) -> None:
        Driver.learn(self.driver, task)

    def predict_step(self, batch: Batch) -> Indices:
        return self.driver.best(*batch)


class TrainerDriver(Driver):
    """Leaves both loops to Lightning's Trainer."""

    def learn(self, task: Task) -> None:
        with trainer_for(self.context, max_epochs=1) as trainer:
            trainer.fit(ModelModule(self), datamodule=TaskData([task]))

    def over(self, batches: Sequence[Batch]) -> list[Indices]:
        with trainer_for(self.context) as trainer:
            columns: Any = trainer.predict(ModelModule(self), datamodule=TaskData(batches))
        return columns
