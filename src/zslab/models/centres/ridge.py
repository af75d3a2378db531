"""Ridge regression between features and attributes (Eq 3), in either direction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from zslab.data.dataset import Views
from zslab.data.task import Task, attributes
from zslab.models.base import Classifier, Model
from zslab.models.calibration import penalised, tune
from zslab.models.centres.space import Problem, Space
from zslab.runtime.arrays import Floats, class_means
from zslab.runtime.context import Context

_STRENGTHS = (1.0, 0.1, 10.0, 0.01, 100.0)


@dataclass(frozen=True)
class RidgeClassifier(Classifier):
    """The nearest candidate by Euclidean distance, which is where hubs arise."""

    space: Space
    mapping: Floats | None  # of queries into the candidates' space, if they are not in it
    points: Floats  # per candidate
    strength: float

    def scores(self, queries: Views) -> Floats:
        rows = self.space(queries)
        rows = rows if self.mapping is None else rows @ self.mapping
        return 2 * rows @ self.points.T - (self.points**2).sum(axis=1)

    def learnt(self) -> dict[str, float]:
        return {"strength": self.strength}


class Ridge(Model):
    lightning = None

    direction: Literal["to_visual", "to_semantic"] = "to_visual"
    strength: PositiveFloat | None = None  # λ; None tunes it
    whiten: PositiveFloat | None = None
    seen_penalty: float | None = None

    def check(self, task: Task) -> None:
        attributes(task)

    def fit(self, task: Task, context: Context) -> Classifier:
        options = (self.strength,) if self.strength else _STRENGTHS
        strength, penalty = tune(task, self._solver, options, self.seen_penalty)
        return penalised(self._solver(task)(strength), task, penalty)

    def _solver(self, task: Task) -> Callable[[float], Classifier]:
        """Images of a class share their attributes, so sums over images are sums over classes."""
        problem = Problem.of(task, self.whiten)
        side, candidates = problem.seen_attributes, problem.candidate_attributes
        weighted = side * np.bincount(problem.labels)[:, None]
        cross = weighted.T @ class_means(problem.train, problem.labels)  # YᵀX
        to_visual = self.direction == "to_visual"
        gram = weighted.T @ side if to_visual else problem.train.T @ problem.train

        def solve(strength: float) -> Classifier:
            system = gram + strength * np.eye(len(gram))
            weights = np.linalg.solve(system, cross if to_visual else cross.T).astype(np.float32)
            if to_visual:
                return RidgeClassifier(problem.space, None, candidates @ weights, strength)
            return RidgeClassifier(problem.space, weights, candidates, strength)

        return solve
