"""The unit sphere on which images and centres are compared."""

from dataclasses import dataclass, field

import numpy as np

from zslab.data.dataset import Views
from zslab.data.task import Task, attributes, vectors
from zslab.embed.pca import Projection
from zslab.embed.whitening import whitening
from zslab.models.base import Classifier
from zslab.runtime.arrays import Floats, Indices, Mask, chunks, class_means, unit_rows
from zslab.runtime.cache import Cache

_CHUNK_VALUES = 1 << 20  # few enough for the allocator to reuse their memory
_SAMPLED_ROWS = 8192
_DAMPED_DIRECTIONS = 16


@dataclass(frozen=True)
class Space:
    whitener: Projection | None = None
    origin: Floats | None = None
    damping: Floats | None = None  # (directions, d) Q: a row x becomes x − xQᵀQ

    def __call__(self, views: Views) -> Floats:
        """A chunk at a time, so that only the result is as large as the features."""
        rows = vectors(views)
        width = self.whitener.axes.shape[1] if self.whitener else rows.shape[1]
        placed = np.empty((len(rows), width), np.float32)
        for part in chunks(len(rows), _CHUNK_VALUES // rows.shape[1]):
            placed[part] = self._place(rows[part])
        return placed

    def _place(self, rows: Floats) -> Floats:
        rows = unit_rows(rows).astype(np.float32, copy=False)
        if self.whitener:
            return unit_rows(self.whitener(rows))
        if self.origin is None:
            return rows
        rows = rows - self.origin
        if self.damping is not None:
            rows -= rows @ self.damping.T @ self.damping
        return unit_rows(rows)


def _fitted_space(views: Views, labels: Indices, whiten: float | None, centred: bool) -> Space:
    if not (whiten or centred):
        return Space()
    rows = Space()(views)
    if whiten:
        return Space(whitener=whitening(rows, labels, whiten))
    return Space(origin=rows.mean(axis=0), damping=_damping(rows, labels))


def _damping(rows: Floats, labels: Indices) -> Floats:
    """The Q that shrinks the widest within-class directions to the spread of the next widest.

    A network's activations vary most in ways that no class owns, such as their overall strength.
    Scaling raw rows to unit length removes that one, but not once they are standardised.
    """
    from sklearn.utils.extmath import randomized_svd

    sample = slice(None, None, -(-len(rows) // _SAMPLED_ROWS))
    residuals = class_means(rows, labels).astype(rows.dtype)[labels[sample]]
    residuals -= rows[sample]
    count = min(_DAMPED_DIRECTIONS + 1, *residuals.shape)
    _, spreads, axes = randomized_svd(residuals, count, n_iter=3, random_state=0)
    # Few rows, or narrow ones, leave the next direction almost no spread: stop at the mean.
    limit = max(spreads[-1], np.linalg.norm(residuals) / rows.shape[1] ** 0.5)
    wide = spreads > limit
    return (axes[wide] * np.sqrt(1 - limit / spreads[wide, None])).astype(rows.dtype)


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
    def of(
        cls, task: Task, whiten: float | None, centred: bool = False, cache: Cache | None = None
    ) -> Problem:
        """`centred` measures features and attributes from the seen classes' mean.

        Unless they are whitened, it also damps the features' widest within-class directions.
        """
        labels = np.searchsorted(task.seen, task.train.labels)
        inputs = (task.train.views, labels, whiten, centred)
        space = (cache or Cache()).fetch(Space, inputs, lambda: _fitted_space(*inputs))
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
