"""The CNN as an embedder, trained on the task's training rows."""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from zslab.data.dataset import Dataset
from zslab.data.task import Task
from zslab.embed.barcodes.cnn import CnnEncoder
from zslab.embed.barcodes.window import find_window
from zslab.embed.base import Embedding, ViewEmbedder
from zslab.runtime.arrays import Array, chunks, rows_by_label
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


class Cnn(Recipe, ViewEmbedder):
    view: str = "barcodes"

    @property
    def seeded(self) -> bool:
        return True

    def encoder(self, train: Dataset, context: Context) -> CnnEncoder:
        from zslab.training.cnn_module import train_network  # Lightning is slow to import

        random = np.random.default_rng(context.seed)
        labels = np.searchsorted(train.present, train.labels)
        species = rows_by_label(labels, 0)
        rows = np.concatenate([random.permutation(own)[: self.most_per_species] for own in species])
        window = find_window(train.views[self.view])
        sites = window.align(train.views[self.view][rows]).sites
        recipe = Recipe(**{name: getattr(self, name) for name in Recipe.model_fields})
        return CnnEncoder(
            window, train_network(sites, labels[rows], recipe, context), context.device
        )

    def shown(self, embedding: Embedding, task: Task) -> dict[str, Array]:
        encoder = embedding.encoder
        assert isinstance(encoder, CnnEncoder)
        vectors = Embedding(encoder, None)(task.queries[self.view])
        chosen = [encoder.classify(vectors[rows]) for rows in chunks(len(vectors), 4096)]
        return {"closed_set": task.seen[np.concatenate(chosen)]}
