"""What the closed-form bilinear models share, and the attributes that every baseline takes."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from zslab.data.dataset import Views
from zslab.data.task import Task, attributes, vectors
from zslab.models.base import Classifier, Model
from zslab.runtime.arrays import Floats, unit_rows
from zslab.runtime.context import Context

USUAL_PCA = 1000


def unit_attributes(seen: Floats, candidates: Floats, centred: bool) -> tuple[Floats, Floats]:
    """Both of unit length, and if `centred`, first measured from the seen classes' mean."""
    origin = seen.mean(axis=0) * centred
    return unit_rows(seen - origin), unit_rows(candidates - origin)


@dataclass(frozen=True)
class LinearClassifier(Classifier):
    """Scores are linear in a row of unit length."""

    weights: Floats  # (dimensions, candidates)
    chosen: dict[str, float]

    def scores(self, queries: Views) -> Floats:
        return unit_rows(vectors(queries)) @ self.weights

    def learnt(self) -> dict[str, float]:
        return self.chosen


@dataclass(frozen=True)
class Moments:
    """All that a closed form needs of the rows X, their one-hot labels Y and the attributes A."""

    gram: Floats  # XᵀX
    cross: Floats  # XᵀYA
    counts: Floats  # the diagonal of YᵀY
    seen: Floats  # A
    candidates: Floats  # the candidates' attributes

    @classmethod
    def of(cls, task: Task, centred: bool) -> Self:
        rows = unit_rows(vectors(task.train.views).astype(np.float64))
        labels = np.searchsorted(task.seen, task.train.labels)
        side = attributes(task).astype(np.float64)
        seen, candidates = unit_attributes(side[task.seen], side[task.candidates], centred)
        counts = np.bincount(labels).astype(np.float64)
        return cls(rows.T @ rows, rows.T @ seen[labels], counts, seen, candidates)


class ClosedForm(Model):
    """A bilinear model that is solved from `Moments`, which all its tuning options share."""

    usual_pca: ClassVar[int | None] = USUAL_PCA

    centred: bool = True

    @abstractmethod
    def solve(self, moments: Moments) -> LinearClassifier: ...

    def check(self, task: Task) -> None:
        attributes(task)

    def fit(self, task: Task, context: Context) -> Classifier:
        return self.solve(Moments.of(task, self.centred))

    def fit_each(
        self, options: Sequence[Self], task: Task, context: Context
    ) -> Iterator[Classifier]:
        moments = Moments.of(task, self.centred)
        return (option.solve(moments) for option in options)
