"""The LightningModule of the barcode CNN."""

import time
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional as F

from zslab.embed.barcodes.network import BarcodeNetwork, contrastive_loss


class CnnModule(LightningModule):
    """Trains Badirli et al.'s CNN to name species, at a rate that halves every two epochs.

    A batch is (aligned sites, species). With a `contrastive` weight, a training batch's sites are
    followed by a damaged copy of each.
    """

    def __init__(
        self,
        sites: int,
        species: int,
        learning_rate: float = 1e-3,
        optimizer: str = "adam",
        contrastive: float = 0.0,
    ) -> None:
        super().__init__()
        self.network = BarcodeNetwork(sites, species)
        self.learning_rate, self.optimizer, self.contrastive = learning_rate, optimizer, contrastive

    def forward(self, sites: Tensor) -> Tensor:
        """The embedding of each barcode."""
        return self.network(sites)

    def configure_optimizers(self) -> Any:
        optimizer: torch.optim.Optimizer
        if self.optimizer == "sgd":
            optimizer = torch.optim.SGD(self.parameters(), self.learning_rate, momentum=0.9)
        else:
            optimizer = torch.optim.Adam(self.parameters(), self.learning_rate, fused=True)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 2, gamma=0.5)]

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        sites, labels = batch
        vectors = self(sites)
        logits = self.network.head(vectors)
        loss = F.cross_entropy(logits, labels.repeat(len(sites) // len(labels)))
        if self.contrastive:
            whole, damaged = vectors.chunk(2)
            loss = loss + self.contrastive * contrastive_loss(whole, damaged, labels)
        self.log_dict({"cnn/loss": loss, "cnn/train_accuracy": _accuracy(logits, labels)})
        return loss

    def validation_step(self, batch: tuple[Tensor, Tensor]) -> None:
        sites, labels = batch
        logits = self.network.head(self(sites))
        loss = F.cross_entropy(logits, labels)
        self.log_dict({"val_loss": loss, "val_score": _accuracy(logits, labels)})

    def on_train_batch_start(self, *_: Any) -> None:
        """Start batch norm's running statistics from the data: a small library has few steps."""
        for layer in self.network.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.momentum = max(0.1, 1 / (self.global_step + 1))

    def on_train_epoch_start(self) -> None:
        self._started = time.perf_counter()

    def on_train_epoch_end(self) -> None:
        self.log("cnn/epoch_seconds", time.perf_counter() - self._started)


def _accuracy(logits: Tensor, labels: Tensor) -> Tensor:
    return 100 * (logits[: len(labels)].argmax(1) == labels).float().mean()
