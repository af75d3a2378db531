"""Student-t log densities of a few columns at a time, without any d × d matrix.

With S = VᵀV and B = (a·I + S)⁻¹, Woodbury's identity gives

    xᵀBy = (xᵀy − Σₖ (vₖᵀx)(vₖᵀy) / (a + λₖ)) / a,    log|a·I + S| = d·log a + Σₖ log(1 + λₖ/a),

and Sμ = weight · δδᵀ is one Sherman–Morrison step. A query enters only through its distance to
the anchor and its projections on V and δ, which every prior shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.special import gammaln

from zslab.models.bayesian.predictive import StudentTs
from zslab.runtime.arrays import Array, Floats, Indices
from zslab.runtime.backend import Backend, Tensor


@dataclass(frozen=True)
class Tile:
    """Columns of like rank, padded to the same one. Arrays start (columns, …)."""

    columns: Tensor
    rank: int
    basis: Tensor  # (…, rank + variants, d): V, then δ
    shift: Tensor  # (…, rank + variants, 1): the anchor's own projections
    quadratic: Tensor  # (…, priors, rank + 1): yᵀBy from squared projections and ‖y‖²
    linear: Tensor  # (…, priors, rank + variants): yᵀBδ from projections
    polynomial: Tensor  # (3, …, priors, 1): the rest of the quadratic form, in powers of yᵀBδ
    peak: Tensor  # (…, priors, 1): the log density at the mean
    decay: Tensor  # (…, priors, 1): −(dof + d) / 2

    def take(self, columns: Indices) -> "Tile":
        """Some columns, which may repeat, of a NumPy tile that has them in order."""
        at = np.searchsorted(self.columns, columns)
        leading = ("columns", "basis", "shift", "quadratic", "linear", "peak", "decay")
        taken = {name: getattr(self, name)[at] for name in leading}
        return replace(self, polynomial=self.polynomial[:, at], **taken)

    def project(self, queries: Tensor) -> Tensor:
        """Queries (n, d) → (columns, rank + variants, n)."""
        flat = self.basis.reshape(-1, self.basis.shape[2]) @ queries.T
        return flat.reshape(*self.basis.shape[:2], -1)

    def log_density(self, xp: Any, projections: Tensor, distances: Tensor) -> Tensor:
        """(columns, priors, n), given ‖y‖² (columns, n), where y is a query less the anchor."""
        centred = projections - self.shift
        along = self.linear @ centred
        squares = centred[:, : self.rank + 1]
        squares *= squares
        squares[:, self.rank] = distances
        form = along * self.polynomial[2]
        form += self.polynomial[1]
        form *= along
        form += self.polynomial[0]
        form += self.quadratic @ squares
        density = _log1p(xp, form)
        density *= self.decay
        density += self.peak
        return density


def _log1p(xp: Any, x: Tensor) -> Tensor:
    """log(1 + x) with its rounding put back; NumPy vectorises `log` but not `log1p`. Spends x."""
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


def needed_precision(families: Sequence[StudentTs]) -> Literal["float32", "float64"]:
    return "float32" if all(map(_suits_float32, families)) else "float64"


def _suits_float32(family: StudentTs) -> bool:
    """Woodbury subtracts nearly equal terms along a direction where Σ̄ is much wider than Σ0.

    In few dimensions one such direction can be all of a query, and float64 is cheap anyway.
    """
    widest = np.array([values.max(initial=0) for values in family.scatters.eigenvalues])[:, None]
    widest = widest + family.weight * (family.offsets**2).sum(axis=2)[:, family.variant]
    return family.anchors.shape[1] >= 64 and bool((widest / family.ridge).max() < 1e4)


def exact_tile(family: StudentTs, rows: Indices, first: int, backend: Backend) -> Tile:
    """The densities of the family's `rows`, which are the columns `first + rows`."""
    rank = max(len(family.scatters.eigenvalues[row]) for row in rows)
    return _tile(family, rows, first, backend, rank, floor=np.zeros((len(rows), 1)))


def bounding_tile(
    family: StudentTs, rows: Indices, first: int, backend: Backend, rank: int, peak: Floats
) -> Tile:
    """A lower and an upper bound on one prior's densities, from each scatter's top directions.

    The other eigenvalues lie between 0 and the next one, and a wider Σ̄ shortens every distance.
    """
    following = padded([family.scatters.eigenvalues[row][rank:] for row in rows], (1,))
    return _tile(family, rows, first, backend, rank, following * [0, 1], peak)


def _tile(
    family: StudentTs,
    rows: Indices,
    first: int,
    backend: Backend,
    rank: int,
    floor: Floats,
    peak: Floats | None = None,
) -> Tile:
    """`floor` is the eigenvalue given to every direction beyond `rank`."""
    d, variants = family.anchors.shape[1], family.offsets.shape[1]
    eigenvalues = padded([family.scatters.eigenvalues[row] for row in rows], (rank,))[:, None]
    basis = padded([family.scatters.directions[row][:rank] for row in rows], (rank + variants, d))
    basis[:, rank:] = offsets = family.offsets[rows]
    pull, weight, spread, dof = (
        array[rows] for array in (family.pull, family.weight, family.spread, family.dof)
    )

    a = family.ridge + floor  # (columns, priors)
    above_floor = 1 - floor[..., None] / np.where(eigenvalues > 0, eigenvalues, np.inf)
    damping = above_floor / (family.ridge[:, None] + eigenvalues)  # (columns, priors, rank)
    of_offset = (offsets @ basis.transpose(0, 2, 1))[:, family.variant]  # δ's own projections
    chosen = np.broadcast_to(np.eye(variants)[family.variant], (*a.shape, variants))
    linear = np.concatenate([-damping * of_offset[..., :rank], chosen], axis=2) / a[..., None]
    quadratic = np.concatenate([-damping, np.ones((*a.shape, 1))], axis=2) / (a * spread)[..., None]

    reach = (linear * of_offset).sum(axis=2)  # δᵀBδ
    stretch = 1 + weight * reach
    polynomial = np.stack(np.broadcast_arrays(pull**2 * reach, 2 * pull, -weight)) / (
        stretch * spread
    )
    if peak is None:
        log_det = np.log1p(eigenvalues / a[..., None]).sum(axis=2) + np.log(stretch)
        peak = gammaln((dof + d) / 2) - gammaln(dof / 2)
        peak -= (d * np.log(np.pi * spread * a) + log_det) / 2
    return Tile(
        backend.indices(first + rows),
        rank,
        *map(backend.floats, (basis, basis @ family.anchors[rows, :, None], quadratic, linear)),
        *(backend.floats(array[..., None]) for array in (polynomial, peak, -(dof + d) / 2)),
    )
