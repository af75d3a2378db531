"""The CNN's LightningModule."""

import time
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader

from zslab.embed.barcodes.bases import damage
from zslab.embed.barcodes.network import LEAST_SITES, BarcodeNetwork, contrastive_loss
from zslab.runtime.arrays import Array, Indices, chunks
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError
from zslab.training.cnn import Recipe
from zslab.training.trainer import fit_resumably, loader, seeded

_STEPS_PER_POINT = 25


class CnnModule(LightningModule):
    def __init__(self, sites: Indices, labels: Indices, recipe: Recipe, context: Context) -> None:
        super().__init__()
        self.sites, self.labels = sites, labels
        self.recipe, self.context = recipe, context
        with seeded(context.seed):
            self.network = BarcodeNetwork(sites.shape[1], int(labels.max()) + 1)
        self._recent: list[Tensor] = []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.recipe.optimizer == "sgd":
            return torch.optim.SGD(self.parameters(), self.recipe.learning_rate, momentum=0.9)
        return torch.optim.Adam(self.parameters(), self.recipe.learning_rate, fused=True)

    def train_dataloader(self) -> DataLoader[Any]:
        return loader(chunks(len(self.sites), self.recipe.batch_size))

    def on_train_epoch_start(self) -> None:
        """Everything follows from the epoch's number, so a resumed run ends the same."""
        self._random = np.random.default_rng([self.context.seed, self.current_epoch])
        self._started = time.perf_counter()
        self._order = self._random.permutation(len(self.sites))
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = self.recipe.learning_rate / 2 ** (self.current_epoch // 2)

    def on_train_epoch_end(self) -> None:
        seconds = time.perf_counter() - self._started
        self.context.observer.log(self.global_step, {"cnn/epoch_seconds": seconds})

    def on_train_batch_start(self, *_: Any) -> None:
        """Start batch norm's running statistics from the data: a small library has few steps."""
        for layer in self.network.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.momentum = max(0.1, 1 / (self.global_step + 1))

    def training_step(self, part: slice) -> Tensor:
        rows = self._order[part]
        sites, labels = self.sites[rows], torch.tensor(self.labels[rows], device=self.device)
        if self.recipe.contrastive:
            shares = self._random.uniform(0, self.recipe.most_missing, len(rows))
            sites = np.concatenate([sites, damage(sites, shares, self._random)])
        vectors = self.network(torch.tensor(sites, device=self.device))
        logits = self.network.head(vectors).view(-1, len(rows), self.network.head.out_features)
        loss = F.cross_entropy(logits.flatten(0, 1), labels.repeat(len(logits)))
        if self.recipe.contrastive:
            whole, damaged = vectors.chunk(2)
            loss = loss + self.recipe.contrastive * contrastive_loss(whole, damaged, labels)
        self._recent.append(
            torch.stack([loss.detach(), (logits[0].argmax(1) == labels).float().mean()])
        )
        if len(self._recent) == _STEPS_PER_POINT or self.trainer.is_last_batch:
            mean_loss, accuracy = torch.stack(self._recent).mean(0).tolist()
            self._recent.clear()
            values = {"cnn/loss": mean_loss, "cnn/train_accuracy": 100 * accuracy}
            self.context.observer.log(self.global_step + 1, values)
        return loss


def train_network(
    sites: Indices, labels: Indices, recipe: Recipe, context: Context
) -> dict[str, Array]:
    if sites.shape[1] < LEAST_SITES or len(sites) < 2:
        raise UserError(f"The CNN needs 2 barcodes of {LEAST_SITES} sites. Use embedder=sites.")
    module = CnnModule(sites, labels, recipe, context)
    fit_resumably(module, context, "cnn", (sites, labels, recipe), max_epochs=recipe.epochs)
    weights = {name: value.cpu().numpy() for name, value in module.network.state_dict().items()}
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise UserError(f"The CNN diverged. Lower its learning_rate from {recipe.learning_rate}.")
    return weights
