"""Centres in closed form, refined by assigning the query images to them.

Centres are a Gaussian process over attributes. Its posterior given the seen classes predicts the
unseen centres, and is the prior while they are refined: a class that finds its images also moves
the classes that resemble it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from zslab.data.task import Task, attributes
from zslab.models.base import Classifier, Model
from zslab.models.calibration import penalised, tune
from zslab.models.centres.space import NearestCentre, Problem
from zslab.runtime.arrays import Floats, Mask, chunks, unit_rows
from zslab.runtime.context import Context, Observer
from zslab.runtime.parallel import thread_map

_RIDGES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_TEMPERATURES = (0.04, 0.02, 0.08)
_PRIOR_IMAGES = (25.0, 8.0, 60.0)
_LANDMARKS = 1000
_HELD_PAIRS = 1 << 22  # per thread
_LANES = 16  # partial sums; a fixed number, so that rounding does not depend on the cores
_MOST_PAIRS = 1e7  # rows × classes, past which nothing is tuned, or watched at each round
_USUAL_IMAGES = 60  # a class; with more, the prior grows too, or a large class splits in two


@dataclass(frozen=True)
class Prediction:
    centres: Floats  # (unseen, d)
    precision: Floats  # (unseen, unseen), scaled to a mean diagonal of 1
    ridge: float


class Transport(Model):
    lightning = None

    whiten: PositiveFloat | None = 0.1
    ridge: PositiveFloat | None = None  # None chooses by leaving out each seen class
    rounds: NonNegativeInt = 20  # 0 is the inductive form
    balance: float = Field(0.3, ge=0, le=1)  # 1 forces classes to be of equal size; 0 is free
    temperature: PositiveFloat | None = None  # ε of the assignment; None tunes it
    prior_images: PositiveFloat | None = None  # what a prediction is worth; None tunes it
    seen_penalty: float | None = None

    @property
    def transductive(self) -> bool:
        return self.rounds > 0

    def check(self, task: Task) -> None:
        attributes(task)

    def fit(self, task: Task, context: Context) -> Classifier:
        temperatures = (self.temperature,) if self.temperature else _TEMPERATURES
        weights = (self.prior_images,) if self.prior_images else _PRIOR_IMAGES
        is_affordable = len(task.train) * len(task.seen) <= _MOST_PAIRS
        options = list(product(temperatures, weights))[
            : None if self.rounds and is_affordable else 1
        ]
        chosen, penalty = tune(task, self._solver, options, self.seen_penalty)
        return penalised(self._solver(task, context.observer)(chosen), task, penalty)

    def _solver(
        self, task: Task, observer: Observer | None = None
    ) -> Callable[[tuple[float, float]], Classifier]:
        problem = Problem.of(task, self.whiten)
        unseen = ~problem.is_seen
        prediction = predict_centres(problem, self.ridge)
        queries = problem.space(task.pool)
        watcher = observer or Observer()
        watcher.inspect(0, {"queries": queries})

        def solve(option: tuple[float, float]) -> Classifier:
            temperature, prior_images = option
            centres = np.empty((len(unseen), queries.shape[1]), np.float32)
            centres[unseen] = prediction.centres
            if problem.is_seen.any():
                centres[problem.is_seen] = problem.centres
            chosen = {"ridge": prediction.ridge}
            crowding = max(1, len(queries) / len(centres) / _USUAL_IMAGES)
            prior = prior_images * crowding * prediction.precision
            potential = np.zeros(len(centres), np.float32)
            watcher.inspect(0, {"centres": centres})
            for step in range(1, self.rounds + 1):
                sizes, sums = _assign(queries, centres, potential, temperature, unseen)
                potential = self._rebalanced(potential, sizes, unseen)
                evidence = sizes[unseen, None] * unit_rows(sums)
                system = np.diag(sizes[unseen]) + prior
                centres[unseen] = unit_rows(
                    np.linalg.solve(system, evidence + prior @ prediction.centres)
                )
                if step == self.rounds or len(queries) * len(centres) <= _MOST_PAIRS:
                    watcher.inspect(step, {"centres": centres, "proportions": sizes / len(queries)})
                chosen |= {"temperature": temperature, "prior_images": prior_images}
            return NearestCentre(problem.space, centres, chosen)

        return solve

    def _rebalanced(self, potential: Floats, sizes: Floats, unseen: Mask) -> Floats:
        """One log-domain step of unbalanced Sinkhorn (Chizat et al. 2018).

        Class sizes are estimated, and only drawn towards the mean of their kind, seen or unseen.
        """
        typical = np.where(
            unseen, sizes[unseen].mean(), sizes[~unseen].sum() / max((~unseen).sum(), 1)
        )
        return (self.balance * (potential + np.log((typical + 0.1) / (sizes + 0.1)))).astype(
            np.float32
        )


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


def _assign(
    queries: Floats, centres: Floats, potential: Floats, temperature: float, moving: Mask
) -> tuple[Floats, Floats]:
    """Share each query among the centres: how much each gets, and each `moving` one's sum."""
    scaled = centres / temperature

    def share(lane: list[slice]) -> tuple[Floats, Floats]:
        sizes, sums = np.zeros(len(centres)), np.zeros((moving.sum(), queries.shape[1]))
        for rows in lane:
            odds = scaled @ queries[rows].T
            odds += potential[:, None]
            odds -= odds.max(axis=0)
            np.exp(np.maximum(odds, -40, out=odds), out=odds)  # lower would breed denormals
            odds /= odds.sum(axis=0)
            sizes += odds.sum(axis=1)
            sums += odds[moving] @ queries[rows]
        return sizes, sums

    parts = chunks(len(queries), int(np.clip(_HELD_PAIRS // len(centres), 256, 2048)))
    lanes = [parts[first::_LANES] for first in range(min(_LANES, len(parts)))]
    sizes, sums = zip(*thread_map(share, lanes), strict=True)
    return np.sum(sizes, axis=0), np.sum(sums, axis=0)
