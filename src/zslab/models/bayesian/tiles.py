"""The Student-t log densities of Eq 36 to 38, computed without any d × d matrix.

The symbols are those of `predictive.StudentTs`. The log density of a query x is

    log T(x | μ̄, Σ̄, v̄) = log Z − (v̄ + d)/2 · log(1 + q),    q = (x − μ̄)ᵀ(v̄·Σ̄)⁻¹(x − μ̄),
    log Z = log Γ((v̄ + d)/2) − log Γ(v̄/2) − (d·log π + log|v̄·Σ̄|) / 2.

A scatter has low rank: S = VᵀV, where the rows vₖ of V are orthogonal and ‖vₖ‖² = λₖ. With
B = (a·I + S)⁻¹, Woodbury's identity gives, for any vectors y and z,

    yᵀBz = (yᵀz − Σₖ (vₖᵀy)(vₖᵀz) / (a + λₖ)) / a.

Sμ = g·δδᵀ is then added by the Sherman–Morrison formula. With y = x − x̄, t = yᵀBδ and r = δᵀBδ,

    q = (yᵀBy + (w²·r + 2w·t − g·t²) / (1 + g·r)) / c,
    log|v̄·Σ̄| = d·log(c·a) + Σₖ log(1 + λₖ/a) + log(1 + g·r).

A query therefore enters only through ‖y‖² and its projections on V and δ. Those are the costly
part, and a whole grid of priors shares them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from scipy.special import gammaln

from zslab.models.bayesian.predictive import StudentTs
from zslab.runtime.arrays import Array, Floats, Indices
from zslab.runtime.backend import Backend, Tensor


@dataclass(frozen=True)
class Tile:
    """A few columns that are scored by one matrix product, their scatters padded to one rank.

    In the shapes below, "…" is the tile's columns, and "height" is `rank` plus the number of δ.
    """

    columns: Tensor
    rank: int
    basis: Tensor  # (…, height, d) the rows of V, then each δ
    mean_projections: Tensor  # (…, height, 1) the projections of x̄ on the basis
    quadratic: Tensor  # (…, priors, rank + 1) gives yᵀBy / c from each (vₖᵀy)², and ‖y‖²
    linear: Tensor  # (…, priors, height) gives t from the projections of y
    polynomial: Tensor  # (3, …, priors, 1) the coefficients of 1, t and t² in q
    log_normaliser: Tensor  # (…, priors, 1) log Z
    exponent: Tensor  # (…, priors, 1) −(v̄ + d) / 2

    def take(self, columns: Indices) -> Tile:
        """Select columns, which may repeat. The tile must be NumPy's, with its columns sorted."""
        at = np.searchsorted(self.columns, columns)
        by_column = {field.name for field in fields(self)} - {"rank", "polynomial"}
        taken = {name: getattr(self, name)[at] for name in by_column}
        return replace(self, polynomial=self.polynomial[:, at], **taken)

    def project(self, xp: Any, queries: Tensor, out: Tensor = None) -> Tensor:
        """Project queries (n, d) on the basis, giving (columns, height, n).

        `out`, of shape (columns · height, n), is where to keep them.
        """
        flat = xp.matmul(self.basis.reshape(-1, self.basis.shape[2]), queries.T, out=out)
        return flat.reshape(*self.basis.shape[:2], -1)

    def log_density(self, xp: Any, projections: Tensor, distances: Tensor) -> Tensor:
        """log T (columns, priors, n), from the queries' projections and their ‖y‖² (columns, n)."""
        centred = projections - self.mean_projections
        t = self.linear @ centred
        squares = centred[:, : self.rank + 1]
        squares *= squares
        squares[:, self.rank] = distances  # takes the place of the first δ, which t has used
        q = t * self.polynomial[2]
        q += self.polynomial[1]
        q *= t
        q += self.polynomial[0]
        q += self.quadratic @ squares
        density = _log1p_in_place(xp, q)
        density *= self.exponent
        density += self.log_normaliser
        return density


def _log1p_in_place(xp: Any, x: Tensor) -> Tensor:
    """Overwrite x with log(1 + x), and return it.

    NumPy vectorises `log` but not `log1p`, so this calls `log` and corrects for rounding 1 + x.
    """
    rounded = x + 1
    x -= rounded - 1
    x /= rounded
    x += xp.log(rounded)
    return x


def padded(arrays: Sequence[Array], shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
    """Stack arrays, each cut or filled with zeros to `shape`."""
    stacked = np.zeros((len(arrays), *shape), dtype)
    for slot, array in zip(stacked, arrays, strict=True):
        common = tuple(map(slice, np.minimum(array.shape, shape)))
        slot[common] = array[common]
    return stacked


def needed_precision(ppds: Sequence[StudentTs]) -> Literal["float32", "float64"]:
    """The cheaper of the two precisions in which these densities are accurate."""
    return "float32" if all(map(_suits_float32, ppds)) else "float64"


def _suits_float32(ppd: StudentTs) -> bool:
    """Woodbury subtracts nearly equal terms along a direction where Σ̄ is much wider than Σ0.

    In few dimensions one such direction can be all of a query, and float64 is cheap anyway.
    """
    widest = np.array([values.max(initial=0) for values in ppd.scatters.eigenvalues])[:, None]
    widest = widest + ppd.s_mu_factor * (ppd.deltas**2).sum(axis=2)[:, ppd.delta_index]
    return ppd.sample_means.shape[1] >= 64 and bool((widest / ppd.a).max() < 1e4)


def exact_tile(ppd: StudentTs, rows: Indices, first: int, backend: Backend) -> Tile:
    """A tile of the distributions `rows` of `ppd`, which are the columns `first + rows`."""
    rank = max(len(ppd.scatters.eigenvalues[row]) for row in rows)
    return _tile(ppd, rows, first, backend, rank, tail=np.zeros((len(rows), 1)))


def bounding_tile(
    ppd: StudentTs, rows: Indices, first: int, backend: Backend, rank: int, log_normaliser: Floats
) -> Tile:
    """A tile whose two "priors" are a lower and an upper bound on one prior's log densities.

    Only each scatter's top `rank` eigenpairs are kept. Its other eigenvalues lie between 0 and the
    next one, and q falls as any of them grows, so setting them all to either value bounds q.
    `log_normaliser` is the exact log Z.
    """
    next_eigenvalue = padded([ppd.scatters.eigenvalues[row][rank:] for row in rows], (1,))
    return _tile(ppd, rows, first, backend, rank, next_eigenvalue * [0, 1], log_normaliser)


def _tile(
    ppd: StudentTs,
    rows: Indices,
    first: int,
    backend: Backend,
    rank: int,
    tail: Floats,
    log_normaliser: Floats | None = None,
) -> Tile:
    """The coefficients of the module's formulas. S has the eigenvalue `tail` beyond `rank`."""
    d, n_deltas = ppd.sample_means.shape[1], ppd.deltas.shape[1]
    eigenvalues = padded([ppd.scatters.eigenvalues[row] for row in rows], (rank,))[:, None]
    basis = padded([ppd.scatters.directions[row][:rank] for row in rows], (rank + n_deltas, d))
    basis[:, rank:] = deltas = ppd.deltas[rows]
    w, g, c, dof = (
        array[rows] for array in (ppd.prior_weight, ppd.s_mu_factor, ppd.scale_factor, ppd.dof)
    )

    # The tail moves from S into a·I. `woodbury` is 1 / (a + λₖ) when the tail is 0.
    a = ppd.a + tail  # (columns, priors)
    above_tail = 1 - tail[..., None] / np.where(eigenvalues > 0, eigenvalues, np.inf)
    woodbury = above_tail / (ppd.a[:, None] + eigenvalues)  # (columns, priors, rank)
    delta_projections = (deltas @ basis.transpose(0, 2, 1))[:, ppd.delta_index]
    own_delta = np.broadcast_to(np.eye(n_deltas)[ppd.delta_index], (*a.shape, n_deltas))
    linear = np.concatenate([-woodbury * delta_projections[..., :rank], own_delta], axis=2)
    linear /= a[..., None]
    quadratic = np.concatenate([-woodbury, np.ones((*a.shape, 1))], axis=2) / (a * c)[..., None]

    r = (linear * delta_projections).sum(axis=2)  # δᵀBδ
    determinant_ratio = 1 + g * r  # |a·I + S + Sμ| / |a·I + S|
    polynomial = np.stack(np.broadcast_arrays(w**2 * r, 2 * w, -g)) / (determinant_ratio * c)
    if log_normaliser is None:
        log_det = np.log1p(eigenvalues / a[..., None]).sum(axis=2) + np.log(determinant_ratio)
        log_normaliser = gammaln((dof + d) / 2) - gammaln(dof / 2)
        log_normaliser -= (d * np.log(np.pi * c * a) + log_det) / 2
    mean_projections = basis @ ppd.sample_means[rows, :, None]
    exponent = -(dof + d) / 2
    return Tile(
        backend.indices(first + rows),
        rank,
        *map(backend.floats, (basis, mean_projections, quadratic, linear)),
        *(backend.floats(array[..., None]) for array in (polynomial, log_normaliser, exponent)),
    )
