"""The unit sphere on which images and centres are compared."""

from dataclasses import dataclass, field

import numpy as np

from zslab.data.dataset import Views
from zslab.data.task import Task, attributes, vectors
from zslab.embed.pca import Projection
from zslab.embed.whitening import whitening
from zslab.models.base import Classifier
from zslab.runtime.arrays import Floats, Indices, Mask, chunks, class_means, unit_rows

_CHUNK_ROWS = 8192


@dataclass(frozen=True)
class Space:
    whitener: Projection | None = None
    origin: Floats | None = None

    def __call__(self, views: Views) -> Floats:
        """A chunk at a time, so that only the result is as large as the features."""
        rows = vectors(views)
        width = self.whitener.axes.shape[1] if self.whitener else rows.shape[1]
        placed = np.empty((len(rows), width), np.float32)
        for part in chunks(len(rows), _CHUNK_ROWS):
            placed[part] = self._place(rows[part])
        return placed

    def _place(self, rows: Floats) -> Floats:
        rows = unit_rows(rows).astype(np.float32, copy=False)
        if self.whitener:
            return unit_rows(self.whitener(rows))
        return rows if self.origin is None else unit_rows(rows - self.origin)


@dataclass(frozen=True)
class Problem:
    """A task on the sphere. Attributes are of unit length too."""

    space: Space
    train: Floats
    labels: Indices  # index into the seen classes
    centres: Floats  # of the seen classes
    seen_attributes: Floats
    candidate_attributes: Floats
    is_seen: Mask  # per candidate

    @classmethod
    def of(cls, task: Task, whiten: float | None, centred: bool = False) -> "Problem":
        """`centred` measures features and attributes from the seen classes' mean."""
        labels = np.searchsorted(task.seen, task.train.labels)
        space = Space()
        if whiten:
            space = Space(whitener=whitening(space(task.train.views), labels, whiten))
        elif centred:
            space = Space(origin=space(task.train.views).mean(axis=0))
        train = space(task.train.views)
        centres = unit_rows(class_means(train, labels)).astype(np.float32)
        side = attributes(task)
        side = unit_rows(side - side[task.seen].mean(axis=0) * centred).astype(np.float32)
        is_seen = np.isin(task.candidates, task.seen)
        return cls(space, train, labels, centres, side[task.seen], side[task.candidates], is_seen)


@dataclass(frozen=True)
class NearestCentre(Classifier):
    space: Space
    centres: Floats  # (candidates, d) of unit length
    chosen: dict[str, float] = field(default_factory=dict)

    def scores(self, queries: Views) -> Floats:
        return self.space(queries) @ self.centres.T

    def learnt(self) -> dict[str, float]:
        return self.chosen
