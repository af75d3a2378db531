"""BZSL as a model for jobs and sweeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, cast

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from zslab.data.dataset import Views
from zslab.data.task import Task, attributes, vectors
from zslab.evaluate.ranking import Leaders
from zslab.models.base import Classifier, Model
from zslab.models.bayesian import surrogates
from zslab.models.bayesian.prior import LibraryPrior, Prior
from zslab.models.bayesian.scorer import Precision, Scorer, best_over_grid
from zslab.models.bayesian.statistics import Statistics, summarise
from zslab.runtime.arrays import Floats, Indices
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError


class BayesianSettings(Prior):
    """See `zslab.BZSL` for what each means."""

    grid_settings: ClassVar[tuple[str, ...]] = ("kappa0", "kappa1", "m", "s")

    shrinkage: NonNegativeFloat = 0.0
    local_prior: bool = False
    precision: Precision = "auto"


class Bayesian(Model, LibraryPrior, BayesianSettings):
    """BZSL: each query goes to the seen class or the surrogate class of highest density.

    Under `open_set` a surrogate class is a genus (Badirli et al., "Classifying the unknown").
    Otherwise it is made of an unseen class's nearest seen classes (Badirli et al. 2021).

    Parameters
    ----------
    kappa0, kappa1, m, s, shrinkage, local_prior, precision
        As in `zslab.BZSL`, but with the defaults of `LibraryPrior`.
    neighbours : int
        K, the number of seen classes in a surrogate that is made from attributes.
    seen_penalty : float or None
        See `zslab.models.base.Model`.
    """

    usual_pca: ClassVar[int | None] = 500
    grid_settings: ClassVar[tuple[str, ...]] = BayesianSettings.grid_settings

    neighbours: PositiveInt = 3

    def unused(self, task: Task) -> dict[str, str]:
        idle = {"neighbours": "open_set's surrogates are genera"} if len(task.genera) else {}
        return super().unused(task) | idle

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

    def statistics(
        self, rows: Floats, labels: Indices, members: Sequence[Indices], context: Context
    ) -> Statistics:
        """Algorithm 1's statistics, which every value of κ0, κ1, m and s shares."""
        inputs = (rows, labels, members, self.shrinkage)
        return context.cache.fetch(Statistics, inputs, lambda: summarise(*inputs))

    def fit(self, task: Task, context: Context) -> Classifier:
        if len(task.genera):
            members, columns = surrogates.by_genus(task), None
        else:
            side = attributes(task)
            members = surrogates.by_attributes(side[task.seen], side[task.unseen], self.neighbours)
            answers = np.concatenate([task.seen, task.unseen])
            order = np.argsort(answers)
            columns = order[np.searchsorted(answers[order], task.candidates)]
        labels = np.searchsorted(task.seen, task.train.labels)
        statistics = self.statistics(vectors(task.train.views), labels, members, context)
        prior = {name: getattr(self, name) for name in Prior.model_fields}
        options = (self.local_prior, self.precision, context.device)
        return BayesianClassifier(statistics, columns, prior, *options)


@dataclass(frozen=True)
class BayesianClassifier(Classifier):
    statistics: Statistics
    columns: Indices | None  # of each candidate, where they are not simply all, in order
    prior: dict[str, float | str]
    local_prior: bool
    precision: Precision
    device: str = "cpu"

    def scores(self, queries: Views) -> Floats:
        return self._of_candidates(self._scorer.log_density(vectors(queries)))

    def leading_scores(self, queries: Views, leaders: Leaders) -> Floats:
        if self.columns is not None:
            leaders = leaders._replace(groups=[self.columns[group] for group in leaders.groups])
        return self._of_candidates(self._scorer.log_density(vectors(queries), leaders))

    def best(self, queries: Views, grid: Sequence[Model] = ()) -> Indices:
        if self.columns is not None:
            winner = Leaders([np.arange(len(self.columns))], 1)
            return self.leading_scores(queries, winner).argmax(axis=1)[None]
        if len(grid) <= 1:
            return self._scorer.best(vectors(queries))
        priors = cast(Sequence[Prior], grid)
        return best_over_grid(self.statistics, vectors(queries), priors, **self._options)

    def learnt(self) -> dict[str, float]:
        return {"shrinkage": self.statistics.shrinkage}

    def __getstate__(self) -> dict[str, Any]:
        """The scorer cannot be pickled, as scikit-learn's users expect of an estimator."""
        return {name: value for name, value in vars(self).items() if name != "_scorer"}

    def _of_candidates(self, densities: Floats) -> Floats:
        return densities if self.columns is None else densities.take(self.columns, axis=1)

    @property
    def _options(self) -> dict[str, Any]:
        return {"local_prior": self.local_prior, "precision": self.precision, "device": self.device}

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.statistics, [Prior.checked(self.prior)], **self._options)


class LateFusion(Bayesian):
    """OSBC-DIL: a `Bayesian` classifier for each view, with the same settings.

    Each query's log densities are scaled to [0, 1] within a view, and then summed over the views.
    """

    def shares_fit(self, task: Task) -> bool:
        return False

    def fit(self, task: Task, context: Context) -> Classifier:
        parts = {}
        for name, view in task.train.views.items():
            alone = replace(task, train=replace(task.train, views={name: view}))
            parts[name] = super().fit(alone, context)
        return SummedClassifier(parts)


@dataclass(frozen=True)
class SummedClassifier(Classifier):
    parts: dict[str, Classifier]

    def scores(self, queries: Views) -> Floats:
        total: Any = 0
        for name, classifier in self.parts.items():
            scores = classifier.scores({name: queries[name]})
            scores -= scores.min(axis=1, keepdims=True)
            total += scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-300)
        return total
