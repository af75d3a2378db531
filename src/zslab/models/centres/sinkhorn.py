"""Entropic optimal transport."""

import warnings

import numpy as np

from zslab.runtime.arrays import Floats

_SCALINGS = 60  # cheap iterations between those in the log domain; far more could overflow
_CHECKED = 10  # iterations between checks of the error, which cost a small plan more than they do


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
        The most updates of both potentials.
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
    g: Floats = np.zeros(columns)
    plan = np.empty(cost.shape)  # all the work is done in `plan`

    def logits(potential: Floats) -> Floats:
        return np.add(np.divide(cost, -epsilon, plan, dtype=np.float64), potential, plan)

    for done in range(0, iterations, _SCALINGS):
        f = -_softmax_in_place(logits(g), axis=1)
        g = -_softmax_in_place(logits(f[:, None]), axis=0)
        u, v = np.ones(rows), np.ones(columns)  # P = diag(u) · plan · diag(v) / columns
        for step in range(min(_SCALINGS, iterations - done)):
            scaling = columns / rows / plan.dot(v)
            if step % _CHECKED == 0 and (is_met := np.abs(u / scaling - 1).mean() < tolerance):
                break
            u, v = scaling, 1 / scaling.dot(plan)
        plan *= u[:, None]
        plan *= v / columns
        if is_met:
            return plan
        g += np.log(v)
    warnings.warn(
        "Sinkhorn did not converge. Raise model.structure.iterations or model.structure.epsilon.",
        SinkhornWarning,
        stacklevel=2,
    )
    return plan


def _softmax_in_place(values: Floats, axis: int) -> Floats:
    """Overwrite `values` with their softmax along an axis, and return log Σ exp(values)."""
    top = values.max(axis=axis, keepdims=True)
    values -= top
    values /= (totals := np.exp(values, values).sum(axis=axis, keepdims=True))
    return (np.log(totals) + top).squeeze(axis)
