"""A user's own classes, which the tests copy to a scratch folder as lab.py."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule
from sklearn.linear_model import Ridge
from torch.nn import functional as F

from zslab import LightningModel
from zslab.data.task import attributes, vectors
from zslab.embed.base import Encoder, ViewEmbedder
from zslab.models.base import Classifier, Model
from zslab.models.centres.space import Problem


class Net(LightningModule):
    """It has what is hard to resume or save: dropout, a plateau scheduler, an unsaved tensor."""

    def __init__(self, outline):
        super().__init__()
        self.save_hyperparameters()
        self.mixing = torch.randn(outline.width, 24) / outline.width**0.5
        self.map = torch.nn.Linear(24, outline.seen_attributes.shape[1])
        self.register_buffer("seen", F.normalize(torch.tensor(outline.seen_attributes)))
        self.register_buffer("candidates", F.normalize(torch.tensor(outline.candidate_attributes)))

    def get_extra_state(self):
        return {"version": 1}

    def set_extra_state(self, state):
        self.version = state["version"]

    def embed(self, rows):
        return self.map(F.dropout(rows @ self.mixing.to(rows), 0.1, self.training))

    def forward(self, rows):
        return self.embed(rows) @ self.candidates.T

    def training_step(self, batch):
        loss = F.cross_entropy(self.embed(batch[0]) @ self.seen.T, batch[1])
        self.log("my_loss", loss)
        return loss

    def validation_step(self, batch):
        self.log("val_loss", float(self.current_epoch))  # It only ever gets worse.

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), 0.1)
        scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=1)
        return [optimizer], [{"scheduler": scheduler, "monitor": "val_loss"}]


class NetModel(LightningModel):
    def module(self, outline):
        return Net(outline)


class Note(Callback):
    """Notes in a file how each training ended."""

    def on_train_end(self, trainer, module):
        with Path("notes.jsonl").open("a") as file:
            print(json.dumps([type(module).__name__, trainer.global_step]), file=file)


@dataclass
class Arrays(Classifier):
    weights: np.ndarray

    def scores(self, queries):
        return vectors(queries) @ self.weights


class Noisy(Arrays):
    def scores(self, queries):
        exact = super().scores(queries)
        return exact + np.random.normal(0, exact.std(), exact.shape)  # noqa: NPY002


@dataclass
class Holding(Classifier):
    held: object
    side: np.ndarray

    def scores(self, queries):
        rows = vectors(queries)
        if isinstance(self.held, Ridge):
            return self.held.predict(rows) @ self.side.T
        if isinstance(self.held, Problem):
            return self.held.space(queries) @ self.side
        return self.held(torch.tensor(rows).float()).numpy() @ self.side.T


class Regression(Model):
    kind: Literal["arrays", "noisy", "torch", "sklearn", "internal"]

    def fit(self, task, context):
        rows, side = vectors(task.train.views), attributes(task)
        targets, side = side[task.train.labels], side[task.candidates]
        ridge = Ridge().fit(rows, targets)
        if self.kind in ("arrays", "noisy"):
            return (Arrays if self.kind == "arrays" else Noisy)(ridge.coef_.T @ side.T)
        if self.kind == "sklearn":
            return Holding(ridge, side)
        if self.kind == "internal":
            return Holding(Problem.of(task, None), ridge.coef_.T @ side.T)
        layer = torch.nn.Linear(rows.shape[1], side.shape[1])
        optimizer = torch.optim.Adam(layer.parameters(), 0.05)
        for _ in range(10):
            optimizer.zero_grad()
            F.mse_loss(layer(torch.tensor(rows).float()), torch.tensor(targets).float()).backward()
            optimizer.step()
        return Holding(layer, side)


@dataclass
class Mixing(Encoder):
    matrix: np.ndarray

    def __call__(self, items):
        return items @ self.matrix


class RandomMixing(ViewEmbedder):
    view: str = "features"
    closure: bool

    def encoder(self, train, context):
        with Path("encoders.txt").open("a") as file:
            print("fitted", file=file)
        matrix = np.random.normal(size=(train.views[self.view].shape[1], 12))  # noqa: NPY002
        return (lambda items: items @ matrix) if self.closure else Mixing(matrix)
