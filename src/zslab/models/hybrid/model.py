"""The hybrid model: fitted to a library, or to a task in a sweep."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from zslab.data.dataset import Views
from zslab.data.library import GENUS, SPECIES, Library
from zslab.data.task import Task, view
from zslab.embed.barcodes.sites import Sites
from zslab.embed.barcodes.window import common_window
from zslab.embed.base import Features, ViewEmbedder
from zslab.models.base import Classifier, Model
from zslab.models.bayesian.prior import LibraryPrior
from zslab.models.hybrid.calibrator import NOVEL_SHARE
from zslab.models.hybrid.engine import Engine
from zslab.models.hybrid.otus import Records
from zslab.models.hybrid.reference import Builder, ReadBuilder, VectorBuilder
from zslab.runtime.arrays import Array, Floats, Indices
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError

_SITE_COMPONENTS = 200  # More add time and no accuracy.
_FEATURE_COMPONENTS = 500


class Hybrid(Model, LibraryPrior):
    """The model behind `zslab identify`: a query's neighbours, calibrated on the library itself.

    Parameters
    ----------
    kappa0, kappa1, m, s, shrinkage
        Those of the BZSL inside it: see `zslab.BZSL`. Reads that share no window have none.
    embedder : ViewEmbedder or None
        What that BZSL is fitted on. None is aligned sites or the features, with PCA.
    novel_share : float
        The share of the queries that are expected to be of species that the library lacks.
    """

    embedded = False

    embedder: ViewEmbedder | None = None
    novel_share: float = Field(NOVEL_SHARE, gt=0, lt=1)

    def check(self, task: Task) -> None:
        if not len(task.genera):
            raise UserError("model=hybrid needs protocol=open_set.")
        self.degrees((self.embedder and self.embedder.pca) or _FEATURE_COMPONENTS)
        [name] = self.reads(task)
        if name == "images" or not (self.embedder or name in task.queries):
            raise UserError("model=hybrid reads barcodes or features.")
        view(task.queries, name)

    def unused(self, task: Task) -> dict[str, str]:
        has_bzsl = self.reads(task) != ("barcodes",) or common_window(task.train.views["barcodes"])
        idle = () if has_bzsl else (*LibraryPrior.model_fields, "embedder")
        return super().unused(task) | dict.fromkeys(idle, "these reads share no window for BZSL")

    def reads(self, task: Task) -> tuple[str, ...]:
        usual = "barcodes" if "barcodes" in task.queries else "features"
        return (self.embedder.view if self.embedder else usual,)

    def fit(self, task: Task, context: Context) -> Classifier:
        [name] = self.reads(task)
        builder = self.for_reads if name == "barcodes" else self.for_vectors
        engine, _ = Engine.fit(
            builder(task.train.views[name], Library.of(task.train).taxa, context)
        )
        return HybridClassifier(engine, name, task.candidates, len(task.classes), self.novel_share)

    def for_reads(self, reads: Array, taxa: Indices, context: Context) -> ReadBuilder:
        """`taxa` is a `Library`'s."""
        embedder = self.embedder or Sites(pca=_SITE_COMPONENTS)
        records = Records.of_reads(reads, taxa)
        return ReadBuilder(records, embedder, self, context, common_window(records.items))

    def for_vectors(self, vectors: Floats, taxa: Indices, context: Context) -> Builder:
        embedder = self.embedder or Features(standardise=True, pca=_FEATURE_COMPONENTS)
        return VectorBuilder(Records.of_vectors(vectors, taxa), embedder, self, context)


@dataclass(frozen=True)
class HybridClassifier(Classifier):
    """A species scores its probability, and the likeliest genus that of any new species.

    So the highest score is `identify`'s `likeliest_species`, or else its `likeliest_genus`.
    """

    engine: Engine
    view: str
    candidates: Indices
    classes: int
    novel_share: float

    def scores(self, queries: Views) -> Floats:
        _, p = self.engine.weigh(queries[self.view], self.novel_share)
        scores = np.zeros((len(p.known), len(self.candidates)))
        of_new = p.bar[:, None] * p.if_new / np.maximum(p.if_new.max(axis=1, keepdims=True), 1e-300)
        for taxon, first, values in (
            (p.candidates[SPECIES].taxon, 0, p.probabilities[SPECIES]),
            (p.candidates[GENUS].taxon, self.classes, of_new),
        ):
            found = taxon >= 0
            columns = np.searchsorted(self.candidates, first + taxon[found])
            scores[np.nonzero(found)[0], columns] = values[found]
        return scores
