"""The hybrid model: fitted to a library, or to a task in a sweep."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from zslab.data.dataset import Views
from zslab.data.library import Library
from zslab.data.task import Task
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.sites import Sites
from zslab.embed.barcodes.window import find_window
from zslab.embed.base import Features, ViewEmbedder
from zslab.models.base import Classifier, Model
from zslab.models.bayesian.prior import Prior
from zslab.models.hybrid.episodes import Episodes, rehearse
from zslab.models.hybrid.judge import NOVEL_SHARE, Judge, Posterior, tune_judge
from zslab.models.hybrid.reference import Evidence, Reference, build_reference
from zslab.models.hybrid.units import Units, find_units
from zslab.runtime.arrays import Array, Floats, Indices
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError

_SITE_COMPONENTS = 200  # more add time and no accuracy
_FEATURE_COMPONENTS = 500


@dataclass(frozen=True)
class Fitted:
    units: Units
    reference: Reference
    judge: Judge

    def weigh(self, items: Array, novel_share: float) -> tuple[Evidence, Posterior]:
        evidence = self.reference.evidence(items)
        return evidence, self.judge(evidence, self.units, novel_share)


class Hybrid(Prior, Model):
    """The settings that it shares with BZSL are those of the BZSL inside it."""

    embedded = False
    lightning = None

    kappa1: float = Field(1.0, gt=0)
    m: float | str = "5d"
    s: float = Field(1.0, gt=0)
    shrinkage: float = Field(1.0, ge=0)
    embedder: ViewEmbedder | None = None  # for BZSL; None is `sites` or `features`, with PCA
    novel_share: float = Field(NOVEL_SHARE, gt=0, lt=1)

    def check(self, task: Task) -> None:
        if not len(task.genera):
            raise UserError("model=hybrid needs protocol=open_set.")
        self.degrees((self.embedder and self.embedder.pca) or _FEATURE_COMPONENTS)
        if not {"barcodes", "features"} & set(task.queries):
            raise UserError(
                "model=hybrid reads barcodes or features, and this dataset has neither."
            )

    def fit(self, task: Task, context: Context) -> Classifier:
        views = task.train.views
        window = find_window(views["barcodes"]) if "barcodes" in views else None
        fitted, _ = self.fit_items(_items(views, window), Library.of(task.train).taxa, context)
        return HybridClassifier(
            fitted, window, task.candidates, len(task.classes), self.novel_share
        )

    def fit_items(
        self, items: Array, taxa: Indices, context: Context
    ) -> tuple[Fitted, Episodes | None]:
        """Items are aligned sites (uint8) or vectors; `taxa` is a `Library`'s."""
        is_sites = items.dtype == np.uint8
        usual = Sites(pca=_SITE_COMPONENTS) if is_sites else Features(pca=_FEATURE_COMPONENTS)
        embedder = self.embedder or usual
        units, unit = find_units(items, taxa, is_sites)

        def build(rows: Indices) -> Reference:
            return build_reference(
                items, unit, units.group, rows, embedder, self, self.shrinkage, context
            )

        episodes = rehearse(items, unit, units, build, context.seed)
        return Fitted(
            units, build(np.flatnonzero(unit >= 0)), tune_judge(episodes, units)
        ), episodes


@dataclass(frozen=True)
class HybridClassifier(Classifier):
    """Scores are probabilities, scaled so that the highest is the verdict that `identify` gives."""

    fitted: Fitted
    window: Window | None
    candidates: Indices
    classes: int
    novel_share: float

    def scores(self, queries: Views) -> Floats:
        evidence, p = self.fitted.weigh(_items(queries, self.window), self.novel_share)
        scores = np.zeros((len(p.known), len(self.candidates)), np.float32)
        known = p.case_for_known(evidence)
        species = self.fitted.units.taxa[evidence.unit, 0]
        for answers, found, shares, total in (
            (species, evidence.unit >= 0, p.of_units, known),
            (self.classes + evidence.group, evidence.group >= 0, p.of_groups, 1 - known),
        ):
            scaled = shares * (total / shares.max(axis=1))[:, None]
            scores[np.nonzero(found)[0], np.searchsorted(self.candidates, answers[found])] = scaled[
                found
            ]
        return scores


def _items(views: Views, window: Window | None) -> Array:
    return window.align(views["barcodes"]).sites if window else views["features"]
