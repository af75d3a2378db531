"""Conditional logit: choosing one of several options by a weighted sum of each one's features."""

import numpy as np

from zslab.runtime.arrays import Floats, Mask

_PRIOR_PRECISION = 0.5


def probabilities(features: Floats, allowed: Mask, weights: Floats) -> Floats:
    """Features (cases, options, f) → (cases, options)."""
    logits = np.where(allowed, (features * weights).sum(axis=2), -1e9)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit(features: Floats, allowed: Mask, chosen: Mask, importance: Floats, prior: Floats) -> Floats:
    """Newton's method, under a Gaussian prior round `prior`: few cases change little."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        p = probabilities(features, allowed, weights)
        penalty = _PRIOR_PRECISION * ((weights - prior) ** 2).sum() / 2
        return penalty - importance @ np.log(p[chosen] + 1e-300), p

    weights = prior
    value, p = loss(weights)
    for _ in range(50):
        centred = features - np.einsum("co,cof->cf", p, features)[:, None]
        gradient = _PRIOR_PRECISION * (weights - prior) - importance @ centred[chosen]
        scaled = (centred * np.sqrt(p * importance[:, None])[..., None]).reshape(-1, len(prior))
        step = np.linalg.solve(scaled.T @ scaled + _PRIOR_PRECISION * np.eye(len(prior)), gradient)
        if gradient @ step < 1e-3:
            break
        while (tried := loss(weights - step))[0] > value and np.abs(step).max() > 1e-9:
            step /= 2
        weights, (value, p) = weights - step, tried
    return weights
