"""A zero-shot method of one's own: a learnt compatibility between features and attributes."""

import torch
from pydantic import PositiveFloat
from pytorch_lightning import LightningModule
from torch.nn import functional as F

import zslab


class Compatibility(LightningModule):
    """Maps a row to attribute space, and scores each class by its cosine there."""

    def __init__(self, width, seen, candidates, learning_rate):
        super().__init__()
        self.map = torch.nn.Sequential(torch.nn.Dropout(0.1), torch.nn.Linear(width, seen.shape[1]))
        self.register_buffer("seen", F.normalize(torch.tensor(seen)))
        self.register_buffer("candidates", F.normalize(torch.tensor(candidates)))
        self.learning_rate = learning_rate

    def forward(self, rows):
        return F.normalize(self.map(rows)) @ self.candidates.T

    def loss(self, rows, labels):
        return F.cross_entropy(10 * F.normalize(self.map(rows)) @ self.seen.T, labels)

    def training_step(self, batch):
        loss = self.loss(*batch)
        self.log("train_loss", loss)
        return loss

    def validation_step(self, batch):
        self.log("val_loss", self.loss(*batch))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), self.learning_rate)


class CompatibilityModel(zslab.LightningModel):
    """The settings, and how the module is built from them."""

    learning_rate: PositiveFloat = 0.01

    def module(self, outline):
        attributes = outline.seen_attributes, outline.candidate_attributes
        return Compatibility(outline.width, *attributes, self.learning_rate)
