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
_BATCH_ROWS = 1024  # about as many are held in float64 at a time
_LANES = 4  # partial sums of W; a fixed number, so that rounding does not depend on the cores

_Eigenpairs = tuple[Floats, Floats, Floats]  # an item of each of the lists of `Scatters`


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
    batches = rows_by_label(np.unique(counts.cumsum() // _BATCH_ROWS, return_inverse=True)[1], 0)
    means = np.empty((len(groups), vectors.shape[1]))

    def residuals(batch: Indices) -> tuple[Floats, Indices]:
        """The rows of some species less their means, which it records, and where to split them."""
        rows = vectors[np.concatenate([groups[i] for i in batch])].astype(np.float64, copy=False)
        splits = counts[batch].cumsum()[:-1]
        for species, own in zip(batch, np.split(rows, splits), strict=True):
            # Measured from the first row, identical rows leave a scatter of exactly zero.
            means[species] = own[0]
            own -= means[species]
            own -= (shift := own.sum(axis=0) / len(own))
            means[species] += shift
        return rows, splits

    def summed_covariances(lane: list[Indices]) -> Floats:
        total = np.zeros((vectors.shape[1],) * 2)
        for batch in lane:
            rows = residuals(batch)[0]
            rows *= np.repeat(np.maximum(counts[batch] - 1, 1) ** -0.5, counts[batch])[:, None]
            total += rows.T @ rows
        return total

    # W is the mean of the unbiased covariances, over the species with two specimens or more.
    lanes = [batches[first::_LANES] for first in range(min(_LANES, len(batches)))]
    repeated = int((counts > 1).sum())
    within = np.sum(thread_map(summed_covariances, lanes), axis=0) / max(repeated, 1)
    whitener, log_det_w, shrinkage = _whitening(within, shrinkage, means)

    def of_species(batch: Indices) -> list[_Eigenpairs]:
        rows, splits = residuals(batch)
        return [_eigenpairs(own, keep_mixer=False) for own in np.split(rows @ whitener, splits)]

    def of_surrogates(part: slice) -> list[_Eigenpairs]:
        stacks = (np.concatenate([scatters.directions[i] for i in each]) for each in members[part])
        return [_eigenpairs(rows, keep_mixer=True) for rows in stacks]

    scatters = _collected(thread_map(of_species, batches))
    pooled = _collected(thread_map(of_surrogates, chunks(len(members), 16)))
    origin = means.mean(axis=0)
    centred = (means - origin) @ whitener
    return Statistics(
        origin, whitener, log_det_w, shrinkage, counts, centred, scatters, list(members), pooled
    )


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


def _eigenpairs(rows: Floats, keep_mixer: bool) -> _Eigenpairs:
    """Those of RᵀR for the rows R, through the smaller of RRᵀ and RᵀR."""
    wide = len(rows) <= rows.shape[1]
    values, axes = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = np.flatnonzero(values > 4 * _EPSILON * len(values) * values.max(initial=0))[::-1]
    values, axes = values[kept], axes.T[kept]
    directions = axes @ rows if wide else np.sqrt(values)[:, None] * axes
    return values, directions, axes if wide and keep_mixer else np.empty((len(kept), 0))


def _collected(batches: list[list[_Eigenpairs]]) -> Scatters:
    return Scatters(*([item[field] for batch in batches for item in batch] for field in range(3)))
