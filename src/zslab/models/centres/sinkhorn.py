"""Entropic optimal transport."""

import warnings

import numpy as np

from zslab.runtime.arrays import Floats

_SCALINGS = 9  # cheap iterations after each one in the log domain


class SinkhornWarning(UserWarning):
    """The iterations ran out before the plan met its marginals."""


def sinkhorn(
    cost: Floats, epsilon: float, iterations: int = 1000, tolerance: float = 1e-4
) -> Floats:
    """The entropic transport plan between uniform marginals (Cuturi 2013).

    It solves, for an n × m cost C and the entropy H(P) = −Σ Pᵢⱼ log Pᵢⱼ::

        argmin ⟨P, C⟩ − ε·H(P)   subject to   P ≥ 0,  P·1 = 1/n,  Pᵀ·1 = 1/m

    The potentials live in the log domain, so no ε underflows. Between their updates the plan is
    near enough to its marginals to be scaled directly (Schmitzer 2019).

    Parameters
    ----------
    cost : ndarray of shape (n, m)
        C, the cost of each pair.
    epsilon : float
        ε. A smaller one gives a sharper plan, and needs more iterations.
    iterations : int, default=1000
        The most updates of both potentials, rounded up to a multiple of 10.
    tolerance : float, default=1e-4
        The L1 error of the rows' sums at which to stop. The columns' sums are always met.

    Returns
    -------
    plan : ndarray of shape (n, m)
        P, in float64.

    Warns
    -----
    SinkhornWarning
        If the error is still above `tolerance` after `iterations`. The last plan is returned.

    Examples
    --------
    >>> sinkhorn(np.array([[0.0, 1.0], [1.0, 0.0]]), epsilon=0.1).round(2).tolist()
    [[0.5, 0.0], [0.0, 0.5]]
    """
    rows, columns = cost.shape
    logits = np.divide(cost, -epsilon, dtype=np.float64)
    g, plan = np.zeros(columns), np.empty_like(logits)  # all the work is done in `plan`
    for _ in range(-(-iterations // (_SCALINGS + 1))):
        f = -np.log(rows) - _log_sum_exp(np.add(logits, g, plan), axis=1)
        g = -np.log(columns) - _log_sum_exp(np.add(logits, f[:, None], plan), axis=0)
        np.add(logits, f[:, None], plan)
        plan += g
        np.exp(plan, plan)
        if np.abs(plan.sum(axis=1) - 1 / rows).sum() < tolerance:
            return plan
        v = np.ones(columns)
        for _ in range(_SCALINGS):
            v = 1 / (columns * (1 / (rows * (plan @ v))) @ plan)
        g += np.log(v)
    warnings.warn(
        "Sinkhorn did not converge. Raise model.structure.iterations or model.structure.epsilon.",
        SinkhornWarning,
        stacklevel=2,
    )
    return plan


def _log_sum_exp(values: Floats, axis: int) -> Floats:
    """log Σ exp(values) along an axis. It overwrites `values`."""
    top = values.max(axis=axis, keepdims=True)
    values -= top
    return np.log(np.exp(values, values).sum(axis=axis)) + top.squeeze(axis)
