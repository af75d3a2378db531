"""The bioinformatician's baselines: the nearest barcode's species, or past a cut-off its genus."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field

from zslab.data.dataset import Views
from zslab.data.task import Task, Trial, view
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.identity import References, consensus
from zslab.embed.barcodes.window import find_window
from zslab.models.base import Classifier, Model, Tuning, Validation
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

    cutoff: float | None = Field(None, ge=0, le=1)

    def check(self, task: Task) -> None:
        view(task.queries, "barcodes")
        if not len(task.genera):
            raise UserError("top_hit and consensus need protocol=open_set.")

    def reads(self, task: Task) -> tuple[str, ...]:
        return ("barcodes",)

    def fit(self, task: Task, context: Context) -> NearestClassifier:
        assert task.classes.genus is not None
        reads = task.train.views["barcodes"]
        window = find_window(reads)
        labels = np.searchsorted(task.seen, task.train.labels)
        sites, species, jukes_cantor = self._references(window.align(reads).sites, labels)
        genus = np.searchsorted(task.genera, task.classes.genus[task.seen])
        cutoff = _USUAL_CUTOFF if self.cutoff is None else self.cutoff
        return NearestClassifier(window, References(sites), species, genus, jukes_cantor, cutoff)

    @abstractmethod
    def _references(self, sites: Indices, labels: Indices) -> tuple[Indices, Indices, bool]:
        """References, their sorted labels, and whether distances are Jukes and Cantor's."""

    def tuning(self, task: Task, context: Context) -> Tuning:
        return Tuning([self] if self.cutoff is None else ())

    def validate_options(
        self, options: Sequence[Self], trial: Trial, context: Context
    ) -> list[Validation]:
        """With no cut-off, the best bonus for the seen species is the best cut-off."""
        uncut = self.model_copy(update={"cutoff": 0.0})
        [found] = super().validate_options([uncut], trial, context)
        return [found._replace(model=self.model_copy(update={"cutoff": max(0.0, -found.penalty)}))]


class TopHit(_Nearest):
    """The species of the nearest reference, or past a cut-off a new species of its genus.

    Parameters
    ----------
    cutoff : float or None
        The share of shared sites that may differ within a species. None tunes it on an inner task.
    """

    def _references(self, sites: Indices, labels: Indices) -> tuple[Indices, Indices, bool]:
        kept = distinct_within(sites, labels)[0]
        kept = kept[np.argsort(labels[kept], kind="stable")]
        return sites[kept], labels[kept], False


class Consensus(_Nearest):
    """The species of the nearest consensus, or past a cut-off a new species of its genus.

    This is our reconstruction of Badirli et al.'s bioinformatics baseline.

    Parameters
    ----------
    cutoff : float or None
        The Jukes–Cantor distance at which a species ends. None tunes it on an inner task.
    """

    def _references(self, sites: Indices, labels: Indices) -> tuple[Indices, Indices, bool]:
        return consensus(sites, labels), np.arange(labels.max() + 1), True
