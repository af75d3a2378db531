"""Principal components."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from zslab.runtime.arrays import Floats, chunks

_SMALL = 2048
_CHUNK_ROWS = 8192


@dataclass(frozen=True)
class Projection:
    mean: Floats  # (dimensions,)
    axes: Floats  # (dimensions, components)

    def __call__(self, vectors: Floats) -> Floats:
        parts = chunks(len(vectors), _CHUNK_ROWS)
        return np.concatenate([(vectors[rows] - self.mean) @ self.axes for rows in parts])


def reduction(vectors: Floats, most: int | None) -> Projection | None:
    """None where the vectors are no wider than `most` already."""
    return principal_components(vectors, most) if most and vectors.shape[1] > most else None


def principal_components(vectors: Floats, most: int) -> Projection:
    """Exact PCA, through the smaller of the two Gram matrices. Axes of no variance are dropped."""
    from scipy.linalg import eigh  # NumPy's would work in float64, at twice the cost

    count, width = vectors.shape
    dtype = np.result_type(vectors, np.float32)
    mean = vectors.mean(axis=0, dtype=np.float64).astype(dtype)
    if count < width:
        centred = vectors - mean
        gram = centred @ centred.T
    else:
        gram = np.zeros((width, width), dtype)
        for rows in chunks(count, _CHUNK_ROWS):
            centred = vectors[rows] - mean
            gram += centred.T @ centred
    # Threads gain a small matrix little, and on a busy machine they wait minutes for each other.
    with threadpool_limits(1 if len(gram) <= _SMALL else None, "blas"):
        variances, axes = eigh(gram, driver="evd", overwrite_a=True)
    rank = np.count_nonzero(variances > 10 * np.finfo(dtype).eps * variances[-1])
    kept = slice(None, -1 - np.clip(rank, 1, most), -1)
    axes = centred.T @ axes[:, kept] if count < width else axes[:, kept]
    lengths = np.linalg.norm(axes, axis=0)
    # LAPACK leaves each axis's sign open.
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return Projection(mean, axes * (signs / np.where(lengths > 0, lengths, 1)))
