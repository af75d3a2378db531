"""Array types, and grouping by label."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def texts(values: Iterable[object]) -> Array:
    """An object array of `str`: a fixed-width one would pad every item to the longest."""
    return np.array([str(value) for value in values], dtype=object)


def rows_by_label(labels: Indices, count: int) -> list[Indices]:
    """The rows that carry each of the labels 0 … count − 1, in order."""
    ends = np.cumsum(np.bincount(labels, minlength=count))
    return np.split(np.argsort(labels, kind="stable"), ends[:-1])


def class_means(vectors: Floats, labels: Indices) -> Floats:
    """The float64 mean of each label that occurs, in sorted order: (labels, dimensions)."""
    present, dense = np.unique(labels, return_inverse=True)
    groups = rows_by_label(dense, len(present))
    return np.stack([vectors[rows].mean(axis=0, dtype=np.float64) for rows in groups])


def unit_rows(vectors: Floats) -> Floats:
    """Each row scaled to length 1; a row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors / np.where(lengths > 0, lengths, 1)


def distinct(view: Array) -> tuple[Indices, Indices]:
    """The first row of each distinct item, and for every row the position of its item there."""
    items = view.tolist() if view.dtype == object else (row.tobytes() for row in view)
    positions: dict[object, int] = {}
    inverse = np.fromiter(
        (positions.setdefault(item, len(positions)) for item in items), np.intp, len(view)
    )
    return np.unique(inverse, return_index=True)[1], inverse


def distinct_within(view: Array, labels: Indices) -> tuple[Indices, Indices]:
    """As `distinct`, but items are alike only under one label, or one row of labels."""
    return distinct(np.column_stack([distinct(view)[1], labels]))


def run_starts(labels: Indices) -> Indices:
    """Where each run of one label begins, for `reduceat`. No label is negative."""
    return np.flatnonzero(np.diff(labels, prepend=-1))


def chunks(count: int, size: int) -> list[slice]:
    """Cut `count` rows into slices of nearly equal length, none longer than `size`."""
    pieces = -(-count // max(size, 1))
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]
