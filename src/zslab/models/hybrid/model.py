"""The hybrid model: fitted to a library, or to a task in a sweep."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from zslab.data.dataset import Views
from zslab.data.library import Library
from zslab.data.task import Task, view
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.sites import Sites
from zslab.embed.barcodes.window import find_window
from zslab.embed.base import Features, ViewEmbedder
from zslab.models.base import Classifier, Model
from zslab.models.bayesian.prior import LibraryPrior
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


class Hybrid(Model, LibraryPrior):
    """The model behind `zslab identify`: nearest references and BZSL, calibrated on the library.

    Parameters
    ----------
    kappa0, kappa1, m, s, shrinkage
        Those of the BZSL inside it: see `zslab.BZSL`.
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

    def reads(self, task: Task) -> tuple[str, ...]:
        usual = "barcodes" if "barcodes" in task.queries else "features"
        return (self.embedder.view if self.embedder else usual,)

    def fit(self, task: Task, context: Context) -> Classifier:
        [name] = self.reads(task)
        rows = task.train.views[name]
        window = find_window(rows) if name == "barcodes" else None
        fitted, _ = self.fit_items(
            _items(rows, window), Library.of(task.train).taxa[:, :4], context
        )
        return HybridClassifier(
            fitted, name, window, task.candidates, len(task.classes), self.novel_share
        )

    def fit_items(
        self, items: Array, taxa: Indices, context: Context
    ) -> tuple[Fitted, Episodes | None]:
        """Items are aligned sites (uint8) or vectors; `taxa` is a `Library`'s."""
        is_sites = items.dtype == np.uint8
        features = Features(standardise=True, pca=_FEATURE_COMPONENTS)
        embedder = self.embedder or (Sites(pca=_SITE_COMPONENTS) if is_sites else features)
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
    view: str
    window: Window | None
    candidates: Indices
    classes: int
    novel_share: float

    def scores(self, queries: Views) -> Floats:
        evidence, p = self.fitted.weigh(_items(queries[self.view], self.window), self.novel_share)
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


def _items(rows: Array, window: Window | None) -> Array:
    if window:
        return window.align(rows).sites
    return rows if rows.dtype.kind == "f" else rows.astype(np.float32)
