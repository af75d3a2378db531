"""The bioinformatician's baselines: the nearest barcode's species, or past a cut-off its genus."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field

from zslab.data.dataset import Views
from zslab.data.task import Task, Trial, view
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.bases import Reads
from zslab.embed.barcodes.identity import References, consensus
from zslab.embed.barcodes.window import check_window, find_window
from zslab.models.base import Classifier, Model, Tuning, Validation
from zslab.runtime.arrays import Array, Floats, Indices, distinct, distinct_within, run_starts
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError

if TYPE_CHECKING:
    from zslab.embed.barcodes.index import ReadIndex

_USUAL_CUTOFF = 0.02


@dataclass(frozen=True)
class _NearestClassifier(Classifier):
    """A species scores minus its distance.

    A genus scores minus the cut-off, less a trace of its nearest species' distance to rank it.
    """

    genus: Indices  # per species
    cutoff: float

    @abstractmethod
    def distances(self, reads: Array) -> Floats:
        """(reads, species)."""

    def scores(self, queries: Views) -> Floats:
        distance = self.distances(queries["barcodes"])
        order = np.argsort(self.genus, kind="stable")
        starts = run_starts(self.genus[order])
        of_genus = np.minimum.reduceat(distance[:, order], starts, axis=1)
        return -np.hstack([distance, self.cutoff + 1e-7 * (1 + of_genus)])

    def learnt(self) -> dict[str, float]:
        return {"cutoff": self.cutoff}


@dataclass(frozen=True)
class TopHitClassifier(_NearestClassifier):
    index: ReadIndex

    def distances(self, reads: Array) -> Floats:
        """A species that is not among a read's neighbours is at a distance of 1."""
        first, inverse = distinct(reads)
        found = self.index.search(Reads.of(reads[first]))
        distances = np.ones((len(first), len(self.genus) + 1))
        np.put_along_axis(distances, found.otu, np.clip(found.unshrunk_distance, 0, 0.99), axis=1)
        return distances[inverse, :-1]


@dataclass(frozen=True)
class ConsensusClassifier(_NearestClassifier):
    window: Window
    references: References  # one for each species

    def distances(self, reads: Array) -> Floats:
        identity = self.references.best_by_label(
            self.window.align(reads).sites, np.arange(len(self.genus))
        )
        return -0.75 * np.log(np.maximum(1 - (1 - identity.astype(float)) / 0.75, 1e-3))


class _Nearest(Model):
    embedded = False

    cutoff: float | None = Field(None, ge=0, le=1)

    def check(self, task: Task) -> None:
        view(task.queries, "barcodes")
        if not len(task.genera):
            raise UserError("top_hit and consensus need protocol=open_set.")

    def reads(self, task: Task) -> tuple[str, ...]:
        return ("barcodes",)

    def fit(self, task: Task, context: Context) -> Classifier:
        assert task.classes.genus is not None
        labels = np.searchsorted(task.seen, task.train.labels)
        genus = np.searchsorted(task.genera, task.classes.genus[task.seen])
        cutoff = _USUAL_CUTOFF if self.cutoff is None else self.cutoff
        return self._classifier(task.train.views["barcodes"], labels, genus, cutoff)

    @abstractmethod
    def _classifier(
        self, reads: Array, labels: Indices, genus: Indices, cutoff: float
    ) -> Classifier: ...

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

    def _classifier(
        self, reads: Array, labels: Indices, genus: Indices, cutoff: float
    ) -> Classifier:
        from zslab.embed.barcodes.index import ReadIndex  # Numba is slow to import.

        kept = distinct_within(reads, labels)[0]
        kept = kept[np.argsort(labels[kept], kind="stable")]
        taxa = np.column_stack([np.arange(len(genus)), genus])
        return TopHitClassifier(
            genus, cutoff, ReadIndex.of(Reads.of(reads[kept]), labels[kept], taxa)
        )


class Consensus(_Nearest):
    """The species of the nearest consensus, or past a cut-off a new species of its genus.

    This is our reconstruction of Badirli et al.'s bioinformatics baseline.

    Parameters
    ----------
    cutoff : float or None
        The Jukes–Cantor distance at which a species ends. None tunes it on an inner task.
    """

    def check(self, task: Task) -> None:
        super().check(task)
        check_window(task.train.views["barcodes"], "model=consensus")

    def _classifier(
        self, reads: Array, labels: Indices, genus: Indices, cutoff: float
    ) -> Classifier:
        window = find_window(reads)
        references = References(consensus(window.align(reads).sites, labels))
        return ConsensusClassifier(genus, cutoff, window, references)
