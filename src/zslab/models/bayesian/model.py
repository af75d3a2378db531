"""BZSL as a model for jobs and sweeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, cast

import numpy as np
from pydantic import NonNegativeFloat

from zslab.data.dataset import Views
from zslab.data.task import Task, vectors
from zslab.models.base import Classifier, Model
from zslab.models.bayesian.prior import Prior
from zslab.models.bayesian.scorer import Precision, Scorer, best_over_grid
from zslab.models.bayesian.statistics import Statistics, summarise
from zslab.runtime.arrays import Floats, Indices, rows_by_label
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError


class BayesianSettings(Prior):
    """See `zslab.BZSL` for what each means."""

    grid_settings: ClassVar[tuple[str, ...]] = ("kappa0", "kappa1", "m", "s")

    shrinkage: NonNegativeFloat = 0.0
    local_prior: bool = False
    precision: Precision = "auto"


class Bayesian(BayesianSettings, Model):
    def check(self, task: Task) -> None:
        if not len(task.genera):
            raise UserError("bzsl needs protocol=open_set.")

    def check_width(self, width: int) -> None:
        self.degrees(width)

    def numbers(self, width: int) -> dict[str, float]:
        return {"m": self.degrees(width)}

    def fit(self, task: Task, context: Context) -> "BayesianClassifier":
        assert task.classes.genus is not None
        labels = np.searchsorted(task.seen, task.train.labels)
        members = rows_by_label(np.searchsorted(task.genera, task.classes.genus[task.seen]), 0)
        inputs = (vectors(task.train.views), labels, members, self.shrinkage)
        statistics = context.cache.fetch(Statistics, inputs, lambda: summarise(*inputs))
        return BayesianClassifier(self, statistics, context.device)


@dataclass(frozen=True)
class BayesianClassifier(Classifier):
    model: Bayesian
    statistics: Statistics
    device: str

    def scores(self, queries: Views) -> Floats:
        return self._scorer.log_density(vectors(queries))

    def best(self, queries: Views, grid: Sequence[Model]) -> Indices:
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
