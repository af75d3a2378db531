"""Unseen centres in closed form: a Gaussian process over attributes, given the seen classes."""

from dataclasses import dataclass, replace

import numpy as np

from zslab.data.task import Task, attributes
from zslab.models.centres.space import Problem
from zslab.runtime.arrays import Floats, unit_rows

_RIDGES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_LANDMARKS = 1000
_CLEARLY_BETTER = 0.9  # a ratio of left-out errors; nearer to 1, it does not foretell accuracy


@dataclass(frozen=True)
class Prediction:
    """The posterior of the unseen classes' centres."""

    centres: Floats  # (unseen, d)
    precision: Floats  # (unseen, unseen), scaled to a mean diagonal of 1
    ridge: float
    error: float  # the mean of 1 − cos, for each seen class when it is left out


def best_prediction(task: Task, centred: Problem, ridge: float | None) -> Prediction:
    """With attributes measured from their least values, unless their mean is clearly better.

    Either removes the attributes' origin. The first suits many attributes that are present or
    absent, and the second a few signed ones.
    """
    side = attributes(task)
    side = unit_rows(side - side[task.seen].min(axis=0)).astype(np.float32)
    positive = replace(
        centred, seen_attributes=side[task.seen], candidate_attributes=side[task.candidates]
    )
    usual, other = (predict_centres(problem, ridge) for problem in (positive, centred))
    return other if other.error < _CLEARLY_BETTER * usual.error else usual


def predict_centres(problem: Problem, ridge: float | None) -> Prediction:
    """Kernel ridge regression, with the kernel exp(cos − 1)."""
    seen = problem.seen_attributes.astype(np.float64)
    unseen = problem.candidate_attributes[~problem.is_seen].astype(np.float64)
    values, axes = _spectrum(seen)
    rotated = axes.T @ problem.centres

    def left_out_error(ridge: float) -> float:
        smoothed = axes * (values / (values + ridge))
        leverage = (smoothed * axes).sum(axis=1, keepdims=True)
        residuals = (problem.centres - smoothed @ rotated) / (1 - leverage)
        return 1 - float((unit_rows(problem.centres - residuals) * problem.centres).sum(1).mean())

    error, ridge = min((left_out_error(r), r) for r in ([ridge] if ridge else _RIDGES))
    cross = _kernel(unseen, seen) @ axes
    weights = cross / (values + ridge)
    covariance = _kernel(unseen, unseen) - weights @ cross.T + ridge * np.eye(len(unseen))
    precision = np.linalg.inv(covariance)
    precision /= precision.diagonal().mean()
    return Prediction(unit_rows(weights @ rotated), precision, ridge, error)


def _kernel(first: Floats, second: Floats) -> Floats:
    return np.exp(first @ second.T - 1)


def _spectrum(points: Floats) -> tuple[Floats, Floats]:
    """The kernel matrix's eigenpairs; for very many points, Nyström's, so the cost stays linear."""
    if len(points) <= _LANDMARKS:
        return np.linalg.eigh(_kernel(points, points))
    landmarks = points[np.linspace(0, len(points) - 1, _LANDMARKS).astype(int)]
    values, axes = np.linalg.eigh(_kernel(landmarks, landmarks))
    kept = values > 1e-8 * values[-1]
    features = _kernel(points, landmarks) @ (axes[:, kept] / np.sqrt(values[kept]))
    values, axes = np.linalg.eigh(features.T @ features)
    return values, features @ (axes / np.sqrt(values))
