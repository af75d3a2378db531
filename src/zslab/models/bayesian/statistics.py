"""Everything that BZSL needs from the training rows. None of it depends on κ0, κ1, m or s.

These are the statistics of Algorithm 1. For a species of n specimens xₖ:

    x̄ = Σₖ xₖ / n                    Eq 2
    S = Σₖ (xₖ − x̄)(xₖ − x̄)ᵀ         Eq 4, without its 1/n, as Eq 33 to 38 need it

μ0 is the mean of the species' x̄, W is the mean of their covariances S/(n − 1), and Σ0 = a·W with
a = (m − d − 1)/s. Means and scatters are stored in whitened space, where μ0 is the origin and W is
the identity, so that Σ0 = a·I.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zslab.runtime.arrays import Floats, Indices, chunks, rows_by_label
from zslab.runtime.parallel import thread_map

LEAST_SHRINKAGE = 1e-6  # replaces a smaller shrinkage when W cannot be inverted
_SINGULAR = 1e-10  # W counts as singular below this ratio of its least to its mean eigenvalue
_EPSILON = np.finfo(np.float64).eps


@dataclass(frozen=True)
class Scatters:
    """Scatter matrices in low rank. Each list has an item for each matrix.

    A scatter S = RᵀR of some rows R is stored as S = VᵀV, where the rows of V are the eigenvectors
    of S, each scaled to the squared length of its eigenvalue λ. `mixers` holds the matrix M with
    V = M·R. It has no columns for a single species, or where R has more than d rows.
    """

    eigenvalues: list[Floats]  # (rank,) λ, largest first
    directions: list[Floats]  # (rank, d) V
    mixers: list[Floats]  # (rank, rows of R) M


@dataclass(frozen=True)
class Statistics:
    """A fitted BZSL. A row x is whitened as `(x − origin) @ whitener`."""

    origin: Floats  # (d,) μ0
    whitener: Floats  # (d, d)
    log_det_w: float  # log|W|, after shrinkage
    shrinkage: float  # the one that was applied, which may exceed the one asked for
    counts: Indices  # (species,) n
    means: Floats  # (species, d) x̄
    scatters: Scatters  # S, per species
    members: list[Indices]  # per surrogate class: its species
    pooled: Scatters  # per surrogate class: Σᵢ Sᵢ over its species

    @property
    def width(self) -> int:
        return len(self.origin)


def summarise(
    vectors: Floats, labels: Indices, members: Sequence[Indices], shrinkage: float
) -> Statistics:
    """Compute the statistics of the rows `vectors`.

    `labels` numbers their species from 0, with no gaps. `members` lists the species of each
    surrogate class.
    """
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
    """The whitener and log determinant of W + shrinkage · mean(diag W) · I, and the shrinkage."""
    if not within.any():  # no species varies, so take a scale from the gaps between them
        within = np.eye(len(within)) * (means.var(axis=0).mean() / 100 or 1.0)
    variances, axes = np.linalg.eigh(within)
    mean_variance = variances.mean()
    if variances[0] / mean_variance + shrinkage < _SINGULAR:
        shrinkage = LEAST_SHRINKAGE
    variances = variances + shrinkage * mean_variance
    return axes / np.sqrt(variances), float(np.log(variances).sum()), shrinkage


def _decompose(stacks: Sequence[Sequence[Floats]], keep_mixers: bool) -> Scatters:
    """Eigenpairs of RᵀR for each stack of rows R, through the smaller of RRᵀ and RᵀR."""

    def eigenpairs(blocks: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
        rows = np.concatenate(blocks)
        wide = len(rows) <= rows.shape[1]
        values, axes = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
        kept = np.flatnonzero(values > 4 * _EPSILON * len(values) * values.max(initial=0))[::-1]
        values, axes = values[kept], axes.T[kept]
        directions = axes @ rows if wide else np.sqrt(values)[:, None] * axes
        return values, directions, axes if wide and keep_mixers else np.empty((len(kept), 0))

    batches = [stacks[part] for part in chunks(len(stacks), 32)]
    done = [
        item for batch in thread_map(lambda b: [*map(eigenpairs, b)], batches) for item in batch
    ]
    return Scatters(*([item[field] for item in done] for field in range(3)))
