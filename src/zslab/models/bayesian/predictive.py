"""The posterior predictive distributions (PPDs) of Eq 36, 37 and 38, for many priors at once.

Take a class with n specimens, sample mean x̄ and scatter S_c, and let i run over the other species
of its genus j. Its PPD is the Student-t T(x | μ̄, Σ̄, v̄) of Eq 36:

    κ̄ⱼ = Σᵢ nᵢκ1/(nᵢ + κ1) + κ0                                  Eq 22
    μ̄ⱼ = (Σᵢ nᵢκ1/(nᵢ + κ1) · x̄ᵢ + κ0·μ0) / κ̄ⱼ                   Eq 21
    κ̃ⱼ = 1 / (1/κ̄ⱼ + 1/κ1)                                       Eq 30
    Sμ = nκ̃ⱼ/(n + κ̃ⱼ) · (x̄ − μ̄ⱼ)(x̄ − μ̄ⱼ)ᵀ                        Eq 34

    μ̄ = (n·x̄ + κ̃ⱼ·μ̄ⱼ) / (n + κ̃ⱼ)                                 Eq 36
    v̄ = n + Σᵢ (nᵢ − 1) + m − d + 1
    Σ̄ = (n + κ̃ⱼ + 1) / ((n + κ̃ⱼ)·v̄) · (Σ0 + Σᵢ Sᵢ + S_c + Sμ)

Eq 37, which the paper uses for seen species, is Eq 36 with the sums over i left empty. Eq 38, for
a surrogate class, is Eq 36 with n = 0. One function therefore gives all three.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zslab.models.bayesian.prior import Prior
from zslab.models.bayesian.statistics import Scatters, Statistics
from zslab.runtime.arrays import Floats, Indices


@dataclass(frozen=True)
class StudentTs:
    """Eq 36 for each of some columns under each prior, in whitened space, where Σ0 = a·I.

    With δ = x̄ − μ̄ⱼ, and S = Σᵢ Sᵢ + S_c, its mean and scale matrix are stored as

        μ̄ = x̄ − w·δ,    v̄·Σ̄ = c·(a·I + S + g·δδᵀ).

    A surrogate class has w = 1 and g = 0, so its x̄ cancels. The mean of its species' means is
    used, because a point near μ̄ keeps rounding errors small.
    """

    sample_means: Floats  # (columns, d) x̄
    deltas: Floats  # (columns, distinct δ, d) δ, which priors of the same κ0 and κ1 share
    delta_index: Indices  # (priors,) which δ each prior has
    a: Floats  # (priors,) a = (m − d − 1) / s
    prior_weight: Floats  # (columns, priors) w = κ̃ⱼ / (n + κ̃ⱼ)
    s_mu_factor: Floats  # (columns, priors) g = nκ̃ⱼ / (n + κ̃ⱼ), so that Sμ = g·δδᵀ
    scale_factor: Floats  # (columns, priors) c = (n + κ̃ⱼ + 1) / (n + κ̃ⱼ)
    dof: Floats  # (columns, priors) v̄, the degrees of freedom
    scatters: Scatters  # S, per column


def predictives(
    statistics: Statistics, priors: Sequence[Prior], local_prior: bool
) -> list[StudentTs]:
    """The species' PPDs (Eq 37, or Eq 36 with `local_prior`), then any surrogates' (Eq 38)."""
    counts, means, d = statistics.counts, statistics.means, statistics.width
    kappas, pair = np.unique([(p.kappa0, p.kappa1) for p in priors], axis=0, return_inverse=True)
    kappa0, kappa1 = kappas.T
    m = np.array([prior.degrees(d) for prior in priors])
    a = np.array([prior.ridge(d) for prior in priors])
    # nᵢκ1/(nᵢ + κ1) of Eq 21 and 22, for each species and each distinct pair (κ0, κ1).
    weights = counts[:, None] * kappa1 / (counts[:, None] + kappa1)

    def equation_36(
        n: Indices, x_bar: Floats, congeners: Sequence[Indices] | None, scatters: Scatters
    ) -> StudentTs:
        if congeners is None:  # κ̄ⱼ = κ0 and μ̄ⱼ = μ0 = 0, so δ is the same under every prior
            kappa_bar = np.broadcast_to(kappa0, (len(n), len(kappas)))
            deltas, delta_index, pooled_dof = x_bar[:, None], np.zeros_like(pair), 0 * n
        else:
            kappa_bar = np.stack([weights[i].sum(axis=0) for i in congeners]) + kappa0  # Eq 22
            totals = np.stack([weights[i].T @ means[i] for i in congeners])
            mu_bar = totals / kappa_bar[..., None]  # Eq 21, with μ0 = 0
            deltas, delta_index = x_bar[:, None] - mu_bar, pair
            pooled_dof = np.array([(counts[i] - 1).sum() for i in congeners])
        kappa_tilde = (1 / (1 / kappa_bar + 1 / kappa1))[:, pair]  # Eq 30
        n_plus_kappa = n[:, None] + kappa_tilde
        return StudentTs(
            x_bar,
            deltas,
            delta_index,
            a,
            prior_weight=kappa_tilde / n_plus_kappa,
            s_mu_factor=n[:, None] * kappa_tilde / n_plus_kappa,  # Eq 34
            scale_factor=(n_plus_kappa + 1) / n_plus_kappa,
            dof=(n + pooled_dof)[:, None] + m - d + 1,
            scatters=scatters,
        )

    members = statistics.members
    congeners, scatters = _congeners(statistics) if local_prior else (None, statistics.scatters)
    ppds = [equation_36(counts, means, congeners, scatters)]  # Eq 37 if there are no congeners
    if members:
        centres = np.stack([means[i].mean(axis=0) for i in members])
        no_specimens = np.zeros(len(members), int)
        ppds.append(equation_36(no_specimens, centres, members, statistics.pooled))  # Eq 38
    return ppds


def _congeners(statistics: Statistics) -> tuple[list[Indices], Scatters]:
    """For each species, the other species of its genus, and the whole genus's scatter."""
    genus = np.empty(len(statistics.counts), int)
    for index, species in enumerate(statistics.members):
        genus[species] = index
    pooled = statistics.pooled
    others = [statistics.members[g][statistics.members[g] != i] for i, g in enumerate(genus)]
    fields = (pooled.eigenvalues, pooled.directions, pooled.mixers)
    return others, Scatters(*([field[g] for g in genus] for field in fields))
