"""Unseen centres in closed form: a Gaussian process over attributes, given the seen classes."""

from dataclasses import dataclass

import numpy as np

from zslab.models.centres.space import Problem
from zslab.runtime.arrays import Floats, unit_rows

_RIDGES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_LANDMARKS = 1000


@dataclass(frozen=True)
class Prediction:
    """The posterior of the unseen classes' centres."""

    centres: Floats  # (unseen, d)
    precision: Floats  # (unseen, unseen), scaled to a mean diagonal of 1
    ridge: float


def predict_centres(problem: Problem, ridge: float | None) -> Prediction:
    """Kernel ridge regression, with the kernel exp(cos − 1)."""
    seen = problem.seen_attributes.astype(np.float64)
    unseen = problem.candidate_attributes[~problem.is_seen].astype(np.float64)
    values, axes = _spectrum(seen)
    rotated = axes.T @ problem.centres

    def left_out_cosine(ridge: float) -> float:
        smoothed = axes * (values / (values + ridge))
        leverage = (smoothed * axes).sum(axis=1, keepdims=True)
        residuals = (problem.centres - smoothed @ rotated) / (1 - leverage)
        return float((unit_rows(problem.centres - residuals) * problem.centres).sum())

    ridge = ridge or max(_RIDGES, key=left_out_cosine)
    cross = _kernel(unseen, seen) @ axes
    weights = cross / (values + ridge)
    covariance = _kernel(unseen, unseen) - weights @ cross.T + ridge * np.eye(len(unseen))
    precision = np.linalg.inv(covariance)
    return Prediction(unit_rows(weights @ rotated), precision / precision.diagonal().mean(), ridge)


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
