"""Whitening by the classes' own spread."""

import numpy as np

from zslab.embed.pca import Projection, reduction
from zslab.runtime.arrays import Floats, Indices, class_means

_MOST_COMPONENTS = 1000


def whitening(vectors: Floats, labels: Indices, shrinkage: float) -> Projection:
    """Centre, and make the within-class covariance plus `shrinkage` of its mean the identity."""
    pca = reduction(vectors, _MOST_COMPONENTS)
    reduced = pca(vectors) if pca else vectors
    means = class_means(reduced, labels).astype(reduced.dtype)
    residuals = reduced - means[np.unique(labels, return_inverse=True)[1]]
    variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(np.float64) / len(labels))
    floor = shrinkage * variances.mean() or 1.0  # classes of one row have no spread
    axes = (axes / np.sqrt(np.maximum(variances, 0) + floor)).astype(vectors.dtype)
    return Projection(vectors.mean(axis=0), pca.axes @ axes if pca else axes)
