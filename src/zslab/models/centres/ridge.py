"""Ridge regression between features and attributes (Eq 3), in either direction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat

from zslab.data.dataset import Views
from zslab.data.task import Task, attributes
from zslab.models.base import Classifier, Model, Tuning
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
    """Ridge regression between features X and attributes Y (Wan et al., Eq 3).

    It minimises ‖X − YW‖² + λ‖W‖², or the same with X and Y exchanged, over rows of unit length.
    A query goes to the nearest candidate.

    Parameters
    ----------
    direction : {"to_visual", "to_semantic"}
        Whether attributes are mapped to features, or features to attributes.
    strength : float or None
        λ. None tunes it on an inner task.
    whiten : float or None
        Whiten features by the seen classes' covariance, with this shrinkage.
    centred : bool
        Measure features and attributes from the seen classes' mean.
    seen_penalty : float or None
        See `zslab.models.base.Model`.
    """

    direction: Literal["to_visual", "to_semantic"] = "to_visual"
    strength: PositiveFloat | None = None
    whiten: PositiveFloat | None = None
    centred: bool = True

    def check(self, task: Task) -> None:
        attributes(task)

    def tuning(self, task: Task, context: Context) -> Tuning:
        strengths = () if self.strength else _STRENGTHS
        return Tuning([self.model_copy(update={"strength": strength}) for strength in strengths])

    def fit(self, task: Task, context: Context) -> Classifier:
        return next(self.fit_each([self], task, context))

    def fit_each(
        self, options: Sequence[Self], task: Task, context: Context
    ) -> Iterator[Classifier]:
        """Images of a class share their attributes, so sums over images are sums over classes."""
        problem = Problem.of(task, self.whiten, self.centred)
        side, candidates = problem.seen_attributes, problem.candidate_attributes
        weighted = side * np.bincount(problem.labels)[:, None]
        cross = weighted.T @ class_means(problem.train, problem.labels)  # YᵀX
        to_visual = self.direction == "to_visual"
        gram = weighted.T @ side if to_visual else problem.train.T @ problem.train
        for strength in (option.strength or _STRENGTHS[0] for option in options):
            system = gram + strength * np.eye(len(gram))
            weights = np.linalg.solve(system, cross if to_visual else cross.T).astype(np.float32)
            if to_visual:
                yield RidgeClassifier(problem.space, None, candidates @ weights, strength)
            else:
                yield RidgeClassifier(problem.space, weights, candidates, strength)
