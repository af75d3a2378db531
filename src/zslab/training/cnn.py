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
from zslab.embed.base import Embedding, ViewEmbedder
from zslab.runtime.arrays import Array, Floats, Indices, rows_by_label
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError
from zslab.runtime.seeding import seeded
from zslab.training.options import needs_validation

_STEPS_PER_POINT = 25
_MOST_VALIDATION_ROWS = 512


class Cnn(BarcodeEmbedder):
    """Barcodes as the 500 tanh units of Badirli et al.'s CNN (Supplementary Figure 4).

    The defaults are the released ones. Rows beyond `most_per_species` serve for validation. If a
    callback monitors validation, a tenth of each species is held out for it in their place.

    Parameters
    ----------
    learning_rate : float
        The first rate, which halves every two epochs.
    batch_size, epochs : int
    optimizer : {"adam", "sgd"}
    most_per_species : int
        The most specimens of a species that the network is trained on.
    contrastive : float
        The weight of the InfoNCE loss between each barcode and a damaged copy of it.
    most_missing : float
        The largest share of a damaged copy's sites that are missing.

    The other settings are those of `zslab.embed.base.ViewEmbedder`.
    """

    learning_rate: PositiveFloat = 1e-3
    batch_size: int = Field(32, ge=4)
    epochs: PositiveInt = 5
    optimizer: Literal["adam", "sgd"] = "adam"
    most_per_species: PositiveInt = 50
    contrastive: NonNegativeFloat = 0.0
    most_missing: float = Field(0.6, gt=0, lt=1)

    @property
    def trains(self) -> bool:
        return True

    def unused(self, task: Task) -> dict[str, str]:
        idle = {} if self.contrastive else {"most_missing": "it needs the contrastive loss"}
        return idle | super().unused(task)

    def learn(self, sites: Indices, labels: Indices, context: Context) -> CnnEncoder:
        labels = np.unique(labels, return_inverse=True)[1]
        recipe = self.model_dump(exclude=set(ViewEmbedder.model_fields))
        inputs = (type(self), recipe, sites, labels)
        weights = context.cache.fetch(
            dict,
            (inputs, context.training_key),
            lambda: self._train(sites, labels, inputs, context),
        )
        return CnnEncoder(weights, context.device)

    def fit(self, train: Dataset, context: Context) -> tuple[Embedding, Indices, Floats]:
        """With the contrastive loss, a damaged copy of each row joins the model's training rows.

        The model then learns the spread that missing bases still cause.
        """
        embedding, rows, vectors = super().fit(train, context)
        if not (self.contrastive and isinstance(aligning := embedding.encoder, Aligning)):
            return embedding, rows, vectors
        sites = aligning.window.align(train.views[self.view][rows]).sites
        copies = self._damaged(sites, np.random.default_rng(context.seed))
        of_copies = replace(embedding, encoder=aligning.of_sites)(copies)
        return embedding, np.tile(rows, 2), np.concatenate([vectors, of_copies])

    def diagnostics(self, embedding: Embedding, task: Task, queries: Floats) -> dict[str, Array]:
        aligning = embedding.encoder
        assert isinstance(aligning, Aligning) and isinstance(aligning.of_sites, CnnEncoder)
        if embedding.projection or embedding.normalise or embedding.standardiser:
            queries = Embedding(aligning)(task.queries[self.view])
        return {"closed_set": task.seen[aligning.of_sites.classify(queries)]}

    def _train(
        self, sites: Indices, labels: Indices, inputs: object, context: Context
    ) -> dict[str, Array]:
        from zslab.embed.barcodes.network import LEAST_SITES  # These load torch and Lightning.
        from zslab.training.cnn_module import CnnModule
        from zslab.training.data import LabelledRows, validation_split
        from zslab.training.trainer import train

        if sites.shape[1] < LEAST_SITES or len(sites) < 2:
            raise UserError(f"The CNN needs 2 barcodes of {LEAST_SITES} sites. Use embedder=sites.")
        random = np.random.default_rng(context.seed)
        species = rows_by_label(labels, 0)
        rows = np.concatenate([random.permutation(own)[: self.most_per_species] for own in species])
        spare = random.permutation(np.setdiff1d(np.arange(len(labels)), rows))
        split = rows, spare[:_MOST_VALIDATION_ROWS]
        if needs_validation(context.trainer):
            kept, held = validation_split(labels[rows], context.seed)
            split = rows[kept], rows[held]

        def with_copies(batch: Array, random: np.random.Generator) -> Array:
            return np.concatenate([batch, self._damaged(batch, random)])

        augment = with_copies if self.contrastive else None
        data = LabelledRows(sites, labels, split, self.batch_size, context.seed, augment)
        with seeded(context.seed):
            recipe = (self.learning_rate, self.optimizer, self.contrastive)
            module = CnnModule(sites.shape[1], len(species), *recipe)
            every = min(_STEPS_PER_POINT, len(data.train_dataloader()))
            train(
                module,
                data,
                context,
                "cnn",
                inputs,
                max_epochs=self.epochs,
                log_every_n_steps=every,
            )
        return {name: value.cpu().numpy() for name, value in module.network.state_dict().items()}

    def _damaged(self, sites: Indices, random: np.random.Generator) -> Indices:
        return damage(sites, random.uniform(0, self.most_missing, len(sites)), random)
