"""BZSL as a model for jobs and sweeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, cast

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from zslab.data.dataset import Views
from zslab.data.task import Task, attributes, vectors
from zslab.models.base import Classifier, Model
from zslab.models.bayesian import surrogates
from zslab.models.bayesian.prior import Prior
from zslab.models.bayesian.scorer import Precision, Scorer, best_over_grid
from zslab.models.bayesian.statistics import Statistics, summarise
from zslab.models.calibration import penalised, tune
from zslab.runtime.arrays import Floats, Indices
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError


class BayesianSettings(Prior):
    """See `zslab.BZSL` for what each means."""

    grid_settings: ClassVar[tuple[str, ...]] = ("kappa0", "kappa1", "m", "s")

    shrinkage: NonNegativeFloat = 0.0
    local_prior: bool = False
    precision: Precision = "auto"


class Bayesian(BayesianSettings, Model):
    """Surrogates are genera under `open_set`, and otherwise each unseen class's nearest seen."""

    neighbours: PositiveInt = 3
    seen_penalty: float | None = None  # under `generalized`; None tunes it

    def check(self, task: Task) -> None:
        if not len(task.genera):
            attributes(task)
            if self.local_prior:
                raise UserError("model.local_prior borrows from congeners: use protocol=open_set.")

    def check_width(self, width: int) -> None:
        self.degrees(width)

    def numbers(self, width: int) -> dict[str, float]:
        return {"m": self.degrees(width)}

    def shares_fit(self, task: Task) -> bool:
        return bool(len(task.genera))

    def fit(self, task: Task, context: Context) -> Classifier:
        _, penalty = tune(
            task, lambda inner: partial(self._fit, inner), [context], self.seen_penalty
        )
        return penalised(self._fit(task, context), task, penalty)

    def _fit(self, task: Task, context: Context) -> Classifier:
        if len(task.genera):
            members, columns = surrogates.by_genus(task), None
        else:
            side = attributes(task)
            members = surrogates.by_attributes(side[task.seen], side[task.unseen], self.neighbours)
            answers = np.concatenate([task.seen, task.unseen])
            order = np.argsort(answers)
            columns = order[np.searchsorted(answers[order], task.candidates)]
        labels = np.searchsorted(task.seen, task.train.labels)
        inputs = (vectors(task.train.views), labels, members, self.shrinkage)
        statistics = context.cache.fetch(Statistics, inputs, lambda: summarise(*inputs))
        return BayesianClassifier(self, statistics, columns, context.device)


@dataclass(frozen=True)
class BayesianClassifier(Classifier):
    model: Bayesian
    statistics: Statistics
    columns: Indices | None  # of each candidate, where they are not simply all, in order
    device: str

    def scores(self, queries: Views) -> Floats:
        densities = self._scorer.log_density(vectors(queries))
        return densities if self.columns is None else densities[:, self.columns]

    def best(self, queries: Views, grid: Sequence[Model]) -> Indices:
        if self.columns is not None:
            return super().best(queries, grid)
        if list(grid) == [self.model]:
            return self._scorer.best(vectors(queries))
        priors = cast(Sequence[Prior], grid)
        return best_over_grid(self.statistics, vectors(queries), priors, **self._options)

    def learnt(self) -> dict[str, float]:
        return {"shrinkage": self.statistics.shrinkage}

    @property
    def _options(self) -> dict[str, Any]:
        model = self.model
        return {
            "local_prior": model.local_prior,
            "precision": model.precision,
            "device": self.device,
        }

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.statistics, [self.model], **self._options)


class LateFusion(Bayesian):
    """OSBC-DIL: a classifier per view; a query's log densities are scaled to [0, 1], summed."""

    def shares_fit(self, task: Task) -> bool:
        return False

    def _fit(self, task: Task, context: Context) -> Classifier:
        parts = {}
        for name, view in task.train.views.items():
            alone = replace(task, train=replace(task.train, views={name: view}))
            parts[name] = super()._fit(alone, context)
        return _Summed(parts)


@dataclass(frozen=True)
class _Summed(Classifier):
    parts: dict[str, Classifier]

    def scores(self, queries: Views) -> Floats:
        total: Any = 0
        for name, classifier in self.parts.items():
            scores = classifier.scores({name: queries[name]})
            scores -= scores.min(axis=1, keepdims=True)
            total += scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-300)
        return total
