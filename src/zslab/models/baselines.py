"""The bioinformatician's baselines: the nearest barcode's species, or past a cut-off its genus."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from zslab.data.dataset import Views
from zslab.data.task import Task, view
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.identity import References, consensus
from zslab.embed.barcodes.window import find_window
from zslab.models.base import Classifier, Model
from zslab.models.calibration import inner_trial, merit_of
from zslab.runtime.arrays import Floats, Indices, distinct_within, run_starts
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError

_USUAL_CUTOFF = 0.02


@dataclass(frozen=True)
class NearestClassifier(Classifier):
    """A species scores minus its distance.

    A genus scores minus the cut-off, less a trace of its nearest species' distance to rank it.
    """

    window: Window
    references: References
    species: Indices  # per reference, sorted
    genus: Indices  # per species
    jukes_cantor: bool
    cutoff: float

    def scores(self, queries: Views) -> Floats:
        sites = self.window.align(queries["barcodes"]).sites
        distance = 1 - self.references.best_by_label(sites, self.species).astype(np.float64)
        if self.jukes_cantor:
            distance = -0.75 * np.log(np.maximum(1 - distance / 0.75, 1e-3))
        order = np.argsort(self.genus, kind="stable")
        starts = run_starts(self.genus[order])
        of_genus = np.minimum.reduceat(distance[:, order], starts, axis=1)
        return -np.hstack([distance, self.cutoff + 1e-7 * (1 + of_genus)])

    def learnt(self) -> dict[str, float]:
        return {"cutoff": self.cutoff}


class _Nearest(Model):
    embedded = False
    lightning = None

    cutoff: float | None = Field(None, ge=0, le=1)  # a distance; None tunes it on an inner task

    def check(self, task: Task) -> None:
        view(task.queries, "barcodes")
        if not len(task.genera):
            raise UserError("top_hit and consensus need protocol=open_set.")

    def fit(self, task: Task, context: Context) -> NearestClassifier:
        assert task.classes.genus is not None
        reads = task.train.views["barcodes"]
        window = find_window(reads)
        labels = np.searchsorted(task.seen, task.train.labels)
        sites, species, jukes_cantor = self._references(window.align(reads).sites, labels)
        genus = np.searchsorted(task.genera, task.classes.genus[task.seen])
        cutoff = self._tune(task, context) if self.cutoff is None else self.cutoff
        return NearestClassifier(window, References(sites), species, genus, jukes_cantor, cutoff)

    @abstractmethod
    def _references(self, sites: Indices, labels: Indices) -> tuple[Indices, Indices, bool]:
        """References, their sorted labels, and whether distances are Jukes and Cantor's."""

    def _tune(self, task: Task, context: Context) -> float:
        if (trial := inner_trial(task)) is None:
            return _USUAL_CUTOFF
        classifier = self.model_copy(update={"cutoff": 0.0}).fit(trial.task, context)
        return max(0.0, -merit_of(classifier, trial)[1])


class TopHit(_Nearest):
    """The nearest reference, by the share of shared sites that differ."""

    def _references(self, sites: Indices, labels: Indices) -> tuple[Indices, Indices, bool]:
        kept = distinct_within(sites, labels)[0]
        kept = kept[np.argsort(labels[kept], kind="stable")]
        return sites[kept], labels[kept], False


class Consensus(_Nearest):
    """The nearest species consensus, by Jukes–Cantor distance."""

    def _references(self, sites: Indices, labels: Indices) -> tuple[Indices, Indices, bool]:
        return consensus(sites, labels), np.arange(labels.max() + 1), True
