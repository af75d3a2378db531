"""Conditional logit (McFadden 1974) with one hidden layer: choosing an option by its features.

An option with features x scores  w·x + v·tanh(Hx + b),  and is chosen with a probability that is
proportional to exp(score). A yes-or-no question has one option, against a score of 0.

What was fitted says nothing of values that no case had. Beyond those, only default weights count.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from zslab.runtime.arrays import Array, Floats, Mask

_LINEAR_PRECISION = 0.5  # of the Gaussian prior on w, around its default
_HIDDEN_PRECISION = 4.0  # of that on H, b and v, around 0, for standardised features
_CASES_PER_UNIT = 40
_ITERATIONS = 100


@dataclass(frozen=True)
class FeatureSet:
    """Named features of shape (queries, options), each with its weight before any fitting."""

    terms: dict[str, tuple[Array | float, float]]
    allowed: Mask  # (queries, options)

    @cached_property
    def values(self) -> Floats:
        """(features, queries, options)."""
        shape = self.allowed.shape
        return np.stack([np.broadcast_to(x, shape) for x, _ in self.terms.values()], dtype=float)


@dataclass(frozen=True)
class Logit:
    """Weights by the name of their feature. A feature that has none keeps its default."""

    linear: dict[str, float] = field(default_factory=dict)  # w
    hidden: dict[str, list[float]] = field(default_factory=dict)  # H, a column for each feature
    bias: list[float] = field(default_factory=list)  # b
    output: list[float] = field(default_factory=list)  # v
    ranges: dict[str, list[float]] = field(default_factory=dict)  # of the cases' values

    def probabilities(self, features: FeatureSet) -> Floats:
        """(queries, options). A query with no allowed option has none but zeros."""
        terms, raw = features.terms, features.values.reshape(len(features.terms), -1)
        usual = np.array([weight for _, weight in terms.values()], float)
        linear = np.array([self.linear.get(name, weight) for name, (_, weight) in terms.items()])
        low, high = np.array([self.ranges.get(name, (-np.inf, np.inf)) for name in terms]).T
        x = np.minimum(np.maximum(raw, low[:, None]), high[:, None])
        scores = usual @ raw + (linear - usual) @ x
        if self.output:
            hidden = np.array([self.hidden.get(name, [0.0] * len(self.bias)) for name in terms])
            scores += self.output @ np.tanh(hidden.T @ x + np.array(self.bias)[:, None])
        return _softmax(scores.reshape(features.allowed.shape), features.allowed)


def fit_logit(features: FeatureSet, chosen: Mask, weights: Floats, most_units: int) -> Logit:
    """The mean of two fits' scores: one with a hidden layer and a linear one, which steadies it.

    `weights` counts each case, and sums to their worth. Few cases get no hidden layer, and leave
    the linear weights near their defaults.
    """
    plain = _most_probable(features, chosen, weights, 0)
    if not (units := min(most_units, int(weights.sum() // _CASES_PER_UNIT))):
        return plain
    deep = _most_probable(features, chosen, weights, units)
    linear = {name: (weight + deep.linear[name]) / 2 for name, weight in plain.linear.items()}
    return replace(deep, linear=linear, output=[weight / 2 for weight in deep.output])


def _most_probable(features: FeatureSet, chosen: Mask, weights: Floats, units: int) -> Logit:
    from scipy.optimize import minimize  # It is slow to import, and answering does not need it.

    rows = weights > 0
    allowed, chosen, weights = features.allowed[rows], chosen[rows], weights[rows]
    raw = features.values[:, rows].reshape(len(features.terms), -1)
    usual = np.array([weight for _, weight in features.terms.values()], float)
    cases = raw[:, allowed.ravel()]
    mean, scale = cases.mean(axis=1), cases.std(axis=1)
    mean, scale = np.where(scale > 1e-9, mean, 0), np.where(scale > 1e-9, scale, 1)
    x = ((raw - mean[:, None]) / scale[:, None]).astype(np.float32)
    count = len(x)
    offset = (usual @ raw).astype(np.float32)

    def unpacked(vector: Floats) -> list[Floats]:
        change, hidden, bias, output = np.split(vector, np.cumsum([count, count * units, units]))
        return [change, hidden.reshape(units, count), bias, output]

    precision = np.r_[
        _LINEAR_PRECISION / np.maximum(scale, 0.3) ** 2, [_HIDDEN_PRECISION] * (count + 2) * units
    ]

    def loss(vector: Floats) -> tuple[float, Floats]:
        change, hidden, bias, output = unpacked(vector.astype(np.float32))
        active = np.tanh(hidden @ x + bias[:, None])
        p = _softmax((offset + change @ x + output @ active).reshape(allowed.shape), allowed)
        right = np.where(chosen.any(axis=1), (p * chosen).sum(axis=1), 1 - p.sum(axis=1))
        error = ((p - chosen) * weights[:, None]).ravel().astype(np.float32)
        slope = (1 - active * active) * error * output[:, None]
        gradient = [x @ error, (slope @ x.T).ravel(), slope.sum(axis=1), active @ error]
        value = precision @ vector**2 / 2 - weights @ np.log(np.maximum(right, 1e-15))
        return value, np.concatenate(gradient) + precision * vector

    start = np.r_[np.zeros(count), np.random.default_rng(0).normal(0, 0.25, (count + 2) * units)]
    # NumPy and SciPy each have a BLAS, whose idle threads would spin against each other's work.
    with threadpool_limits(1, "blas"):
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
    change, hidden, bias, output = unpacked(found.x)
    linear = dict(zip(features.terms, (usual + change / scale).tolist(), strict=True))
    if "bias" in linear:  # Among several options, a constant cancels out.
        linear["bias"] -= float(change / scale @ mean)
    columns = dict(zip(features.terms, (hidden / scale).T.tolist(), strict=True))
    limits = np.column_stack([cases.min(axis=1), cases.max(axis=1)]).tolist()
    return Logit(
        linear,
        columns if units else {},
        (bias - hidden / scale @ mean).tolist(),
        output.tolist(),
        dict(zip(features.terms, limits, strict=True)),
    )


def _softmax(scores: Floats, allowed: Mask) -> Floats:
    if scores.shape[1] == 1:
        return allowed / (1 + np.exp(-np.clip(scores.astype(float), -30, 30)))
    scores = np.where(allowed, scores, np.float32(-1e9))
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -60)) * allowed
    return odds / np.maximum(odds.sum(axis=1, keepdims=True), 1e-30)
