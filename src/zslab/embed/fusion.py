"""Two views of the same specimens, as Badirli et al. combine them."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from zslab.data.dataset import Views
from zslab.data.task import Task, vectors
from zslab.embed.base import Embedded, Embedder, Transform, ViewEmbedder
from zslab.embed.pca import Projection, reduction
from zslab.runtime.arrays import Floats
from zslab.runtime.context import Context

Joining = Literal["apart", "concatenated", "first_standardised"]


@dataclass(frozen=True)
class FusedTransform(Transform):
    first: Transform
    second: Transform
    joining: Joining
    projections: dict[str, Projection | None]  # for each joined view

    @property
    def reads(self) -> tuple[str, ...]:
        return self.first.reads + self.second.reads

    def __call__(self, views: Views) -> Views:
        both = (vectors(part(views)) for part in (self.first, self.second))
        return self.project(_joined(self.joining, *both))

    def project(self, views: Views) -> Views:
        return {name: (self.projections[name] or np.asarray)(rows) for name, rows in views.items()}


class Fusion(Embedder):
    """An embedder of two views.

    Parameters
    ----------
    first, second : ViewEmbedder
        The embedder of each view: in the paper, DNA and images.
    pca : int or None
        The principal components that are kept of each view that the model gets.
    """

    joining: ClassVar[Joining]

    first: ViewEmbedder
    second: ViewEmbedder

    @model_validator(mode="after")
    def _rows_pair_up(self) -> Self:
        if self.first.distinct or self.second.distinct:
            raise ValueError("both views need every row, so set their distinct=false")
        return self

    @property
    def trains(self) -> bool:
        return self.first.trains or self.second.trains

    @property
    def seeded(self) -> bool:
        return self.first.seeded or self.second.seeded

    def parts(self, task: Task) -> list[ViewEmbedder]:
        return self.first.parts(task) + self.second.parts(task)

    def check(self, task: Task) -> None:
        self.first.check(task)
        self.second.check(task)

    def unused(self, task: Task) -> dict[str, str]:
        return {
            f"{part}.{name}": reason
            for part in ("first", "second")
            for name, reason in getattr(self, part).unused(task).items()
        }

    def compute(self, task: Task, context: Context) -> Embedded:
        first, second = (part.vectors(task, context) for part in (self.first, self.second))
        count = len(task.train)  # A view's damaged copies, which come later, have no partners.
        queries = [vectors(part.queries) for part in (first, second)]
        train = self._training([vectors(part.train)[:count] for part in (first, second)], queries)
        projections = {name: reduction(rows, self.pca) for name, rows in train.items()}
        transform = FusedTransform(first.transform, second.transform, self.joining, projections)
        return Embedded(
            transform,
            np.arange(len(next(iter(train.values())))) % count,
            transform.project(train),
            transform.project(_joined(self.joining, *queries)),
            first.diagnostics | second.diagnostics,
        )

    def _training(self, train: list[Floats], queries: list[Floats]) -> Views:
        """The training rows that the model gets. They may repeat, a whole set at a time."""
        return _joined(self.joining, *train)


class SideBySide(Fusion):
    """Both views, kept apart for a model that fuses scores (OSBC-DIL). See `Fusion`."""

    joining = "apart"


class Concatenated(Fusion):
    """Both views, joined into one vector (OSBC-DIC). See `Fusion`."""

    joining = "concatenated"


class Transferred(Fusion):
    """The first view, with the second's training rows mapped into it (OSBC-DIT).

    Each row is z-scored. A ridge regression from the second view to the first is fitted on
    training and query rows alike, without labels, so this embedder is transductive.

    Parameters
    ----------
    rho : float
        The ridge's strength ρ. The other settings are those of `Fusion`.
    """

    joining = "first_standardised"

    rho: PositiveFloat = 1.0

    @property
    def transductive(self) -> bool:
        return True

    def _training(self, train: list[Floats], queries: list[Floats]) -> Views:
        count = len(train[0])
        targets, inputs = (_z_scored(np.concatenate(v)) for v in zip(train, queries, strict=True))
        gram = inputs.T @ inputs + self.rho * np.eye(inputs.shape[1])
        mapped = inputs[:count] @ np.linalg.solve(gram, inputs.T @ targets)
        return {"first": np.concatenate([targets[:count], mapped], dtype=np.float32)}


def _joined(joining: Joining, first: Floats, second: Floats) -> Views:
    if joining == "apart":
        return {"first": first, "second": second}
    if joining == "concatenated":
        return {"both": np.hstack([first, second])}
    return {"first": _z_scored(first).astype(np.float32)}


def _z_scored(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True, dtype=np.float64)
    spread = centred.std(axis=1, ddof=1, keepdims=True)
    return centred / np.where(spread > 0, spread, 1)
