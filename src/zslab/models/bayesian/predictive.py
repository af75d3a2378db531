"""The posterior predictive distributions: Eq 36, 37 and 38, for many priors at once.

Eq 37 is Eq 36 with no congeners, and Eq 38 is Eq 36 with no specimens of its own (n = 0), so one
function gives all three.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zslab.models.bayesian.prior import Prior
from zslab.models.bayesian.statistics import Scatters, Statistics
from zslab.runtime.arrays import Floats, Indices


@dataclass(frozen=True)
class StudentTs:
    """A Student-t per column and prior, in whitened space:

    mean = anchor − pull · δ,   dof · Σ̄ = spread · (a·I + S + weight · δδᵀ)
    """

    anchors: Floats  # (columns, d)
    offsets: Floats  # (columns, variants, d) δ, which depends on κ0 and κ1 at most
    variant: Indices  # (priors,) which δ each prior has
    ridge: Floats  # (priors,) a
    pull: Floats  # (columns, priors), as are the next three
    weight: Floats
    spread: Floats
    dof: Floats
    scatters: Scatters  # S, per column


def predictives(
    statistics: Statistics, priors: Sequence[Prior], local_prior: bool
) -> list[StudentTs]:
    """The species' distributions (Eq 37, or Eq 36 with `local_prior`), then the surrogates'."""
    counts, means, d = statistics.counts, statistics.means, statistics.width
    kappas, variant = np.unique([(p.kappa0, p.kappa1) for p in priors], axis=0, return_inverse=True)
    kappa0, kappa1 = kappas.T
    m = np.array([prior.degrees(d) for prior in priors])
    ridge = np.array([prior.ridge(d) for prior in priors])
    evidence = counts[:, None] * kappa1 / (counts[:, None] + kappa1)  # (species, κ pairs)

    def equation_36(
        n: Indices, anchors: Floats, congeners: Sequence[Indices] | None, scatters: Scatters
    ) -> StudentTs:
        if congeners is None:
            kappa_bar = np.broadcast_to(kappa0, (len(n), len(kappas)))
            offsets, which, pooled_dof = anchors[:, None], np.zeros_like(variant), 0 * n
        else:
            kappa_bar = np.stack([evidence[i].sum(axis=0) for i in congeners]) + kappa0  # Eq 22
            totals = np.stack([evidence[i].T @ means[i] for i in congeners])
            mu_bar = totals / kappa_bar[..., None]  # Eq 21, with μ0 = 0
            offsets, which = anchors[:, None] - mu_bar, variant
            pooled_dof = np.array([(counts[i] - 1).sum() for i in congeners])
        kappa_tilde = (1 / (1 / kappa_bar + 1 / kappa1))[:, variant]  # Eq 30
        precision = n[:, None] + kappa_tilde
        return StudentTs(
            anchors,
            offsets,
            which,
            ridge,
            pull=kappa_tilde / precision,
            weight=n[:, None] * kappa_tilde / precision,  # Eq 34
            spread=(precision + 1) / precision,
            dof=(n + pooled_dof)[:, None] + m - d + 1,
            scatters=scatters,
        )

    members = statistics.members
    congeners, scatters = _congeners(statistics) if local_prior else (None, statistics.scatters)
    families = [equation_36(counts, means, congeners, scatters)]
    if members:
        centres = np.stack([means[i].mean(axis=0) for i in members])
        no_specimens = np.zeros(len(members), int)
        families.append(equation_36(no_specimens, centres, members, statistics.pooled))
    return families


def _congeners(statistics: Statistics) -> tuple[list[Indices], Scatters]:
    """For each species, the others of its genus, and the whole genus's scatter."""
    genus = np.empty(len(statistics.counts), int)
    for index, species in enumerate(statistics.members):
        genus[species] = index
    pooled = statistics.pooled
    others = [statistics.members[g][statistics.members[g] != i] for i, g in enumerate(genus)]
    fields = (pooled.eigenvalues, pooled.directions, pooled.mixers)
    return others, Scatters(*([field[g] for g in genus] for field in fields))
