"""Two views of the same specimens, as Badirli et al. combine them."""

from abc import abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from zslab.data.task import Task, vectors
from zslab.embed.base import Embedded, Embedder, ViewEmbedder
from zslab.embed.pca import reduction
from zslab.runtime.arrays import Floats
from zslab.runtime.context import Context

Pair = tuple[Floats, Floats]  # a view's training rows, and its queries


class Fusion(Embedder):
    first: ViewEmbedder
    second: ViewEmbedder

    @model_validator(mode="after")
    def _rows_pair_up(self) -> Self:
        if self.first.distinct or self.second.distinct:
            raise ValueError("both views need every row, so set their distinct=false")
        return self

    @property
    def seeded(self) -> bool:
        return self.first.seeded or self.second.seeded

    def check(self, task: Task) -> None:
        self.first.check(task)
        self.second.check(task)

    def compute(self, task: Task, context: Context) -> Embedded:
        parts = [part.vectors(task, context) for part in (self.first, self.second)]
        count = len(task.train)  # a view's damaged copies have no partners
        fused = self.fuse(*((vectors(part.train)[:count], vectors(part.queries)) for part in parts))
        embedded = Embedded(np.empty(0, int), {}, {}, parts[0].shown | parts[1].shown)
        for name, (train, queries) in fused.items():
            project = reduction(train, self.pca) or np.asarray
            embedded.train[name], embedded.queries[name] = project(train), project(queries)
        return replace(embedded, rows=np.arange(len(train)) % count)

    @abstractmethod
    def fuse(self, first: Pair, second: Pair) -> dict[str, Pair]:
        """The views that the model gets. Training rows may repeat, a whole set at a time."""


class SideBySide(Fusion):
    """Both views, kept apart for a model that fuses scores (OSBC-DIL)."""

    def fuse(self, first: Pair, second: Pair) -> dict[str, Pair]:
        return {"first": first, "second": second}


class Concatenated(Fusion):
    """OSBC-DIC."""

    def fuse(self, first: Pair, second: Pair) -> dict[str, Pair]:
        return {"both": (np.hstack([first[0], second[0]]), np.hstack([first[1], second[1]]))}


class Transferred(Fusion):
    """OSBC-DIT: the second view's training rows, mapped into the first, join the first's."""

    rho: PositiveFloat = 1.0

    @property
    def transductive(self) -> bool:
        return True

    def fuse(self, first: Pair, second: Pair) -> dict[str, Pair]:
        count = len(first[0])
        targets, inputs = (_standard_rows(np.concatenate(view)) for view in (first, second))
        gram = inputs.T @ inputs + self.rho * np.eye(inputs.shape[1])
        mapped = inputs[:count] @ np.linalg.solve(gram, inputs.T @ targets)
        train = np.concatenate([targets[:count], mapped], dtype=np.float32)
        return {"first": (train, targets[count:].astype(np.float32))}


def _standard_rows(rows: Floats) -> Floats:
    """Z-score each row."""
    centred = rows - rows.mean(axis=1, keepdims=True, dtype=np.float64)
    spread = centred.std(axis=1, ddof=1, keepdims=True)
    return centred / np.where(spread > 0, spread, 1)
