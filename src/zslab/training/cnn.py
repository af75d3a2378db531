"""The CNN as an embedder, trained on the task's training rows."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from zslab.data.dataset import Dataset
from zslab.data.task import Task
from zslab.embed.barcodes.base import Aligning, BarcodeEmbedder
from zslab.embed.barcodes.bases import damage
from zslab.embed.barcodes.cnn import CnnEncoder
from zslab.embed.base import Embedding
from zslab.runtime.arrays import Array, Floats, Indices, rows_by_label
from zslab.runtime.context import Context
from zslab.runtime.settings import Settings


class Recipe(Settings):
    """The defaults are the released ones."""

    learning_rate: PositiveFloat = 1e-3  # halved every two epochs
    batch_size: int = Field(32, ge=4)
    epochs: PositiveInt = 5
    optimizer: Literal["adam", "sgd"] = "adam"
    most_per_species: PositiveInt = 50
    contrastive: NonNegativeFloat = 0.0  # the weight of the loss on damaged copies
    most_missing: float = Field(0.6, gt=0, lt=1)  # of a damaged copy's sites


class Cnn(Recipe, BarcodeEmbedder):
    @property
    def seeded(self) -> bool:
        return True

    def learn(self, sites: Indices, labels: Indices, context: Context) -> CnnEncoder:
        from zslab.training.cnn_module import train_network  # Lightning is slow to import

        random = np.random.default_rng(context.seed)
        labels = np.unique(labels, return_inverse=True)[1]
        species = rows_by_label(labels, 0)
        rows = np.concatenate([random.permutation(own)[: self.most_per_species] for own in species])
        recipe = Recipe(**{name: getattr(self, name) for name in Recipe.model_fields})
        return CnnEncoder(train_network(sites[rows], labels[rows], recipe, context), context.device)

    def fit(self, train: Dataset, context: Context) -> tuple[Embedding, Indices, Floats]:
        """With the contrastive loss, a damaged copy of each row joins the model's training rows.

        The model then learns the spread that missing bases still cause.
        """
        embedding, rows, vectors = super().fit(train, context)
        if not (self.contrastive and isinstance(aligning := embedding.encoder, Aligning)):
            return embedding, rows, vectors
        random = np.random.default_rng(context.seed)
        sites = aligning.window.align(train.views[self.view][rows]).sites
        copies = damage(sites, random.uniform(0, self.most_missing, len(sites)), random)
        of_copies = replace(embedding, encoder=aligning.of_sites)(copies)
        return embedding, np.tile(rows, 2), np.concatenate([vectors, of_copies])

    def shown(self, embedding: Embedding, task: Task, queries: Floats) -> dict[str, Array]:
        aligning = embedding.encoder
        assert isinstance(aligning, Aligning) and isinstance(aligning.of_sites, CnnEncoder)
        if embedding.projection or embedding.unit:
            queries = Embedding(aligning, None)(task.queries[self.view])
        return {"closed_set": task.seen[aligning.of_sites.classify(queries)]}
