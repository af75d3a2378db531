"""The rounds in which `transport` shares the queries among centres, and moves the centres.

The regression's posterior is their prior, so a class that finds its images also moves the classes
that resemble it. `zslab.models.centres.transport.Transport` has the equations.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from zslab.data.task import Task
from zslab.models.centres.regression import Prediction
from zslab.models.centres.shares import SeenOdds, assign
from zslab.models.centres.space import Problem
from zslab.runtime.arrays import Floats, Mask, class_means, unit_rows

_LEAST_TEMPERATURE = 0.04
_PRIOR_IMAGES = 25.0
_USUAL_IMAGES = 60  # a class; with more, the prior grows too, or a large class splits in two
_BALANCE = 0.3
_PSEUDO_QUERIES = 10  # added to each class's size, so that none is starved for good
_HARMLESS_UNEVENNESS = 0.05  # The estimated sizes of equal classes differ by this much.
_HARMLESS_STRAYING = 0.15
_STRAYING_GROWTH = 6


@dataclass(frozen=True)
class Refinement:
    """A task's predicted centres and its queries on the sphere, ready for the rounds."""

    queries: Floats
    predicted: Floats  # per candidate; a seen class has its real centre, which never moves
    unseen: Mask  # per candidate
    prediction: Prediction
    temperature: float
    prior_images: float
    balance: float
    overlap: float  # the mixture's temperature as a share of ours; 0 never weights by size

    @classmethod
    def of(
        cls,
        task: Task,
        problem: Problem,
        prediction: Prediction,
        temperature: float | None,
        prior_images: float | None,
        balance: float | None,
    ) -> Self:
        """Each setting that is None takes its default."""
        queries, unseen = problem.space(task.pool), ~problem.is_seen
        predicted = np.empty((len(unseen), queries.shape[1]), np.float32)
        predicted[unseen] = prediction.centres
        if problem.is_seen.any():
            predicted[problem.is_seen] = problem.centres
        natural = _mixture_temperature(problem)
        temperature = temperature or max(_LEAST_TEMPERATURE, natural)
        balance, overlap = (_BALANCE, natural / temperature) if balance is None else (balance, 0)
        weight = prior_images or _PRIOR_IMAGES
        return cls(queries, predicted, unseen, prediction, temperature, weight, balance, overlap)

    def rounds(self, count: int) -> Iterator[tuple[Floats, Floats]]:
        """After each round: the unseen centres, and every candidate's number of queries."""
        unseen, refined = self.unseen, self.predicted[self.unseen]
        crowding = max(1, len(self.queries) / len(unseen) / _USUAL_IMAGES)
        prior = self.prior_images * crowding * self.prediction.precision
        prior_sums = prior @ self.prediction.centres
        balancing: Floats = np.zeros(len(unseen))
        potential = np.zeros(len(unseen), np.float32)
        for _ in range(count):
            sizes, sums = self._shared(refined, potential)
            # The more uneven the classes, the more of a small one's share is a large one's strays.
            excess = max(0, unevenness(sizes[unseen]) - _HARMLESS_UNEVENNESS)
            straying = self.overlap * (1 + _STRAYING_GROWTH * excess)
            by_size = np.interp(straying, (_HARMLESS_STRAYING, 1), (0, 1))
            balancing = self.balance * (balancing + _shortfall(sizes, unseen))
            potential[:] = by_size * np.log(sizes + _PSEUDO_QUERIES) + (1 - by_size) * balancing
            weights = sizes[unseen] / (1 + excess)
            evidence = weights[:, None] * unit_rows(sums)
            refined = unit_rows(np.linalg.solve(np.diag(weights) + prior, evidence + prior_sums))
            yield refined, sizes

    def _shared(self, centres: Floats, potential: Floats) -> tuple[Floats, Floats]:
        """Share the queries, given the unseen centres: every size, and each unseen class's sum."""
        unseen, sizes = self.unseen, np.empty(len(self.unseen))
        scaled = (centres / self.temperature).astype(self.queries.dtype)
        if unseen.all():
            return assign(self.queries, scaled, potential, np.full(len(self.queries), -np.inf))[:2]
        rival = self._seen_odds.log_total(potential[~unseen])
        sizes[unseen], sums, left = assign(self.queries, scaled, potential[unseen], rival)
        sizes[~unseen] = self._seen_odds.sizes(potential[~unseen], left)
        return sizes, sums

    @cached_property
    def _seen_odds(self) -> SeenOdds:
        return SeenOdds.of(self.queries, self.predicted[~self.unseen] / self.temperature)


def unevenness(sizes: Floats) -> float:
    """The squared coefficient of variation."""
    return float(sizes.var() / (sizes.mean() ** 2 or 1))


def _mixture_temperature(problem: Problem) -> float:
    """The ε at which the shares are a mixture's posterior, from the seen classes' spread.

    A class whose mean has length R has a von Mises–Fisher concentration of about d·R / (1 − R²)
    (Banerjee et al. 2005). Its inverse is doubled, since unseen centres are only estimates.
    """
    squared = max(float((class_means(problem.train, problem.labels) ** 2).sum(axis=1).mean()), 1e-6)
    return 2 * max(1 - squared, 0) / (problem.train.shape[1] * squared**0.5)


def _shortfall(sizes: Floats, unseen: Mask) -> Floats:
    """The log of how much smaller each class is than the mean of its kind, seen or unseen."""
    seen = sizes[~unseen]
    typical = np.where(unseen, sizes[unseen].mean(), seen.sum() / max(len(seen), 1))
    return np.log((typical + 0.1) / (sizes + 0.1))
