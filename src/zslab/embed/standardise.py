"""Features without their origin and unit, so that no model depends on either."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zslab.runtime.arrays import Floats, Indices, chunks

_CHUNK_VALUES = 1 << 20  # held in float64 at a time


@dataclass(frozen=True)
class Standardiser:
    """Drops the columns that are constant in training, centres the rest, and removes their scale.

    The scale is one number for all columns. Their relative spread says which of them matter, and
    a scale for each would raise a nearly constant column's noise to the level of the others.

    Attributes
    ----------
    columns : ndarray of shape (kept,)
        The columns that vary among the training rows, or all of them if none does.
    mean : ndarray of shape (kept,)
        Their training mean, in float64.
    scale : float
        The root mean square of the centred training values.

    Examples
    --------
    >>> standardise = Standardiser.of(np.array([[10.0, 7.0], [14.0, 7.0]]))
    >>> standardise(np.array([[16.0, 7.0]]))
    array([[2.]])
    """

    columns: Indices
    mean: Floats
    scale: float

    @classmethod
    def of(cls, rows: Floats) -> Self:
        """Measure training rows of shape (rows, dimensions)."""
        low, high = (extreme.astype(np.float64) for extreme in (rows.min(axis=0), rows.max(axis=0)))
        # A constant that was computed may differ from row to row in its last bit.
        rounding = np.finfo(_precision(rows)).eps * np.maximum(high, -low)
        columns = np.flatnonzero(high - low > rounding)
        mean = rows.mean(axis=0, dtype=np.float64)
        if not len(columns):
            return cls(np.arange(len(mean)), mean, 1.0)
        squares = 0.0
        for part in _parts(rows):
            centred = rows[part].take(columns, axis=1) - mean[columns]
            squares += float(np.vdot(centred, centred))
        return cls(columns, mean[columns], (squares / (len(rows) * len(columns))) ** 0.5 or 1.0)

    def __call__(self, rows: Floats) -> Floats:
        """(rows, kept), in float32 unless the rows need float64. The arithmetic is in float64."""
        standard = np.empty((len(rows), len(self.columns)), _precision(rows))
        for part in _parts(rows):
            centred = rows[part].take(self.columns, axis=1) - self.mean
            np.divide(centred, self.scale, out=standard[part])
        return standard


def _precision(rows: Floats) -> np.dtype[np.floating]:
    return np.result_type(rows, np.float32)


def _parts(rows: Floats) -> list[slice]:
    return chunks(len(rows), _CHUNK_VALUES // rows.shape[1])
