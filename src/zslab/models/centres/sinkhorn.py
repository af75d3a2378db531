"""Entropic optimal transport."""

import numpy as np

from zslab.runtime.arrays import Floats

_SCALINGS = 9  # cheap iterations after each one in the log domain


def sinkhorn(
    cost: Floats, epsilon: float, iterations: int = 1000, tolerance: float = 1e-4
) -> Floats:
    """argmin ⟨P, cost⟩ − ε·H(P) over plans P whose rows, and whose columns, share 1 equally.

    The potentials live in the log domain, so no ε underflows. Between their updates the plan is
    near enough to its marginals to be scaled directly (Schmitzer 2019).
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
            break
        v = np.ones(columns)
        for _ in range(_SCALINGS):
            v = 1 / (columns * (1 / (rows * (plan @ v))) @ plan)
        g += np.log(v)
    return plan


def _log_sum_exp(values: Floats, axis: int) -> Floats:
    """Spends `values`."""
    top = values.max(axis=axis, keepdims=True)
    values -= top
    return np.log(np.exp(values, values).sum(axis=axis)) + top.squeeze(axis)
