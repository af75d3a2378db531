"""Everything that BZSL needs from the training rows. None of it depends on κ0, κ1, m or s.

All of it is in whitened space, where μ0 is the origin and W is the identity, so Σ0 = a·I.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zslab.runtime.arrays import Floats, Indices, chunks, rows_by_label
from zslab.runtime.parallel import thread_map

LEAST_SHRINKAGE = 1e-6  # stands in for a smaller one when W cannot be inverted
_SINGULAR = 1e-10  # W's least eigenvalue, as a share of its mean one
_EPSILON = np.finfo(np.float64).eps


@dataclass(frozen=True)
class Scatters:
    """Scatter matrices in low rank: S = VᵀV, with orthogonal rows of squared length λ."""

    eigenvalues: list[Floats]  # (rank,) λ, falling
    directions: list[Floats]  # (rank, d) V
    mixers: list[
        Floats
    ]  # (rank, rows): V from the rows it was made of; (rank, 0) if those exceed d


@dataclass(frozen=True)
class Statistics:
    origin: Floats  # (d,) μ0
    whitener: Floats  # (d, d)
    log_det_w: float
    shrinkage: float  # as applied
    counts: Indices  # (species,) n
    means: Floats  # (species, d) x̄
    scatters: Scatters  # per species
    members: list[Indices]  # per surrogate class: its species
    pooled: Scatters  # per surrogate class: the sum of its species' scatters

    @property
    def width(self) -> int:
        return len(self.origin)


def summarise(
    vectors: Floats, labels: Indices, members: Sequence[Indices], shrinkage: float
) -> Statistics:
    """Algorithm 1's statistics. `labels` are 0 … species − 1, and each occurs."""
    groups = rows_by_label(labels, 0)
    counts = np.array([len(rows) for rows in groups])
    ends = np.cumsum(counts)
    residuals = vectors[np.concatenate(groups)].astype(np.float64)
    means = np.empty((len(groups), vectors.shape[1]))
    for species, rows in enumerate(np.split(residuals, ends[:-1])):
        # Measured from the first row, identical rows leave a scatter of exactly zero.
        first = rows[0].copy()
        rows -= first
        means[species] = first + (shift := rows.mean(axis=0))
        rows -= shift
    origin = means.mean(axis=0)

    within = _mean_covariance(residuals, counts)
    whitener, log_det_w, shrinkage = _whitening(within, shrinkage, means)
    for part in chunks(len(residuals), 4096):
        residuals[part] = residuals[part] @ whitener
    scatters = _decompose([[rows] for rows in np.split(residuals, ends[:-1])], keep_mixers=False)
    pooled = _decompose([[scatters.directions[i] for i in group] for group in members], True)
    means = (means - origin) @ whitener
    return Statistics(
        origin, whitener, log_det_w, shrinkage, counts, means, scatters, list(members), pooled
    )


def _mean_covariance(residuals: Floats, counts: Indices) -> Floats:
    """W: the mean of the unbiased covariances, over the species with two specimens or more."""
    weights = np.repeat(np.maximum(counts - 1, 1) ** -0.5, counts)[:, None]
    total = np.zeros((residuals.shape[1],) * 2)
    for part in chunks(len(residuals), 4096):
        weighted = residuals[part] * weights[part]
        total += weighted.T @ weighted
    return total / max(int((counts > 1).sum()), 1)


def _whitening(within: Floats, shrinkage: float, means: Floats) -> tuple[Floats, float, float]:
    """Whiten by W + shrinkage · mean(diag W) · I."""
    if not within.any():  # no species varies, so take a scale from the gaps between them
        within = np.eye(len(within)) * (means.var(axis=0).mean() / 100 or 1.0)
    variances, axes = np.linalg.eigh(within)
    unit = variances.mean()
    if variances[0] / unit + shrinkage < _SINGULAR:
        shrinkage = LEAST_SHRINKAGE
    variances = variances + shrinkage * unit
    return axes / np.sqrt(variances), float(np.log(variances).sum()), shrinkage


def _decompose(stacks: Sequence[Sequence[Floats]], keep_mixers: bool) -> Scatters:
    """Eigenpairs of RᵀR for each stack of rows R, through the smaller of RRᵀ and RᵀR."""

    def one(blocks: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
        rows = np.concatenate(blocks)
        wide = len(rows) <= rows.shape[1]
        values, axes = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
        kept = np.flatnonzero(values > 4 * _EPSILON * len(values) * values.max(initial=0))[::-1]
        values, axes = values[kept], axes.T[kept]
        directions = axes @ rows if wide else np.sqrt(values)[:, None] * axes
        return values, directions, axes if wide and keep_mixers else np.empty((len(kept), 0))

    batches = [stacks[part] for part in chunks(len(stacks), 32)]
    done = [item for batch in thread_map(lambda b: [*map(one, b)], batches) for item in batch]
    return Scatters(*([item[field] for item in done] for field in range(3)))
