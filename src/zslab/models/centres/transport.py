"""Centres in closed form, refined on the queries as far as that is safe."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from zslab.data.dataset import take
from zslab.data.task import Task, Trial, attributes
from zslab.models.base import Classifier, Model, Tuning
from zslab.models.centres.refinement import Refinement, unevenness
from zslab.models.centres.regression import best_prediction
from zslab.models.centres.space import NearestCentre, Problem, Space
from zslab.runtime.arrays import Floats, unit_rows
from zslab.runtime.context import Context, Observer

_MOST_PAIRS = 1e7  # rows × classes, past which nothing is tuned, or watched at each round

_UNEVENNESS_COST = 10
_SCARCITY_COST = 300
_HARMLESS_RISK = 0.15  # 50 even classes of 40 queries
_FEWEST_CLASSES = 8  # With fewer, one class that goes astray outweighs what the others gain.


class Transport(Model):
    """Predict each unseen class's centre from its attributes, then refine it on the queries.

    Rows x and centres c are of unit length, and a query goes to its nearest centre. Kernel ridge
    regression, with the kernel exp(cos − 1), gives the predicted centres P and their posterior
    precision Λ. Each round then shares the queries among the centres, and moves the centres::

        rᵢₖ ∝ exp(xᵢ·cₖ / ε + uₖ),   nₖ = Σᵢ rᵢₖ,   mₖ = unit(Σᵢ rᵢₖ xᵢ)
        C = argmin Σₖ nₖ‖cₖ − mₖ‖² + w·(1 + v)·tr((C − P)ᵀ Λ (C − P)), as unit rows

    The potentials u carry the classes' sizes, and v is the squared coefficient of variation of
    the sizes n, in excess of 0.05. The final centres are unit(P + step·(C − P)).

    The method is zslab's own, so it has no equation numbers. It takes from Wan et al.,
    "Transductive Zero-Shot Learning with Visual Structure Constraint", the matching of predicted
    centres to the queries, which here are images and not clusters.

    Parameters
    ----------
    whiten : float or None, default=0.1
        The shrinkage with which rows are whitened by the seen classes' within-class covariance.
        None does not whiten.
    ridge : float or None, default=None
        The regression's penalty. None chooses it by leaving out each seen class.
    rounds : int, default=20
        Rounds of refinement. 0 is the inductive form, which never reads the queries.
    balance : float in [0, 1] or None, default=None
        The exponent of unbalanced Sinkhorn (Chizat et al. 2018): 1 forces classes to be of equal
        size, and 0 leaves them free. None is 0.3 where classes are even and well apart. As they
        overlap or differ in size it gives way to uₖ = log nₖ, as in a mixture model, so that the
        strays of a large class do not capture a small class's centre.
    temperature : float or None, default=None
        ε. None follows the seen classes' spread, and is at least 0.04.
    prior_images : float or None, default=None
        w: how many images a predicted centre is worth. None is 25. Past 60 queries a candidate,
        it grows in proportion to them.
    step : float in [0, 1] or None, default=None
        How far centres move from the predicted to the refined. None is 1 for many, large and even
        classes, and shorter the fewer or more uneven their queries are. It is 0 unless that step
        clearly gains on an inner task, thinned to the sizes estimated for the queries, and it is
        0 for fewer than 8 unseen classes.
    seen_penalty : float or None, default=None
        Subtracted from the seen classes' scores under `generalized`. None tunes it.
    """

    whiten: PositiveFloat | None = 0.1
    ridge: PositiveFloat | None = None
    rounds: NonNegativeInt = 20
    balance: float | None = Field(None, ge=0, le=1)
    temperature: PositiveFloat | None = None
    prior_images: PositiveFloat | None = None
    step: float | None = Field(None, ge=0, le=1)

    @property
    def transductive(self) -> bool:
        return self.rounds > 0

    def check(self, task: Task) -> None:
        attributes(task)

    def unused(self, task: Task) -> dict[str, str]:
        idle = () if self.rounds else ("balance", "temperature", "prior_images", "step")
        return super().unused(task) | dict.fromkeys(idle, "there are no rounds of refinement")

    def fit(self, task: Task, context: Context) -> Classifier:
        return next(self.fit_each([self], task, context))

    def fit_each(
        self, options: Sequence[Self], task: Task, context: Context
    ) -> Iterator[Classifier]:
        """The options differ only in their step, so they share the regression."""
        prepared = self._prepare(task)
        return (option._classifier(*prepared, context.observer) for option in options)

    def tuning(self, task: Task, context: Context) -> Tuning:
        """Choose between no refinement and the step that suits these queries."""
        is_affordable = len(task.train) * len(task.seen) <= _MOST_PAIRS
        if not (self.rounds and self.step is None and is_affordable):
            return Tuning()
        if len(task.unseen) < _FEWEST_CLASSES:
            return Tuning(fit=lambda _: self.model_copy(update={"step": 0.0}).fit(task, context))
        space, refinement = self._prepare(task)
        *_, (_, sizes) = refinement.rounds(self.rounds)
        sizes = sizes[refinement.unseen]
        return Tuning(
            [self.model_copy(update={"step": step}) for step in (0.0, _safe_step(sizes))],
            margin=lambda score: _least_gain(score, sizes, len(task.seen)),
            reshape=lambda trial: _thinned(trial, sizes),
            fit=lambda option: option._classifier(space, refinement, context.observer),
        )

    def _prepare(self, task: Task) -> tuple[Space, Refinement]:
        problem = Problem.of(task, self.whiten, centred=True)
        prediction = best_prediction(task, problem, self.ridge)
        settings = (self.temperature, self.prior_images, self.balance)
        return problem.space, Refinement.of(task, problem, prediction, *settings)

    def _classifier(
        self, space: Space, refinement: Refinement, observer: Observer
    ) -> NearestCentre:
        queries, unseen, prediction = refinement.queries, refinement.unseen, refinement.prediction
        centres, chosen = refinement.predicted.copy(), {"ridge": prediction.ridge}
        observer.inspect(0, {"queries": queries})
        observer.inspect(0, {"centres": centres})
        if self.rounds:
            chosen["temperature"] = refinement.temperature
            chosen |= {"prior_images": refinement.prior_images, "step": 0.0}
        rounds = 0 if self.step == 0 else self.rounds
        for number, (refined, sizes) in enumerate(refinement.rounds(rounds), 1):
            chosen["step"] = step = self.step or _safe_step(sizes[unseen])
            centres[unseen] = unit_rows(step * refined + (1 - step) * prediction.centres)
            if number == rounds or len(queries) * len(centres) <= _MOST_PAIRS:
                observer.inspect(number, {"centres": centres, "proportions": sizes / sizes.sum()})
        return NearestCentre(space, centres, chosen)


def _risk(sizes: Floats) -> float:
    """0 for many, large and even classes, over which refinement's mistakes average out.

    Scarcity is proportional to the sampling variance of accuracy averaged over classes.
    """
    scarcity = float((1 / (sizes + 1)).mean())
    risk = (_UNEVENNESS_COST * unevenness(sizes) + _SCARCITY_COST * scarcity) / len(sizes)
    return max(0.0, risk - _HARMLESS_RISK)


def _safe_step(sizes: Floats) -> float:
    return 1 / (1 + _risk(sizes))


def _least_gain(score: float, sizes: Floats, seen: int) -> float:
    """The points to gain on the inner task. A smaller gain is at times a loss on the queries.

    With few seen classes for each unseen one, the inner task is much easier than the real one.
    """
    share_of_errors = 0.04 + 0.15 * _risk(sizes) + 0.08 * len(sizes) / seen
    return 2 + share_of_errors * (100 - score)


def _thinned(trial: Trial, sizes: Floats) -> Trial:
    """The trial with its unseen classes cut, rank for rank, to `sizes`, and down to 2 queries.

    If its largest class is smaller than theirs, it is cut to their proportions.
    """
    classes, counts = np.unique(trial.truth[~trial.is_seen], return_counts=True)
    wanted = np.quantile(sizes, np.linspace(0, 1, len(classes)))
    wanted *= counts.max() / max(counts.max(), sizes.max())
    kept = np.ones(len(trial.truth), bool)
    for label, size in zip(classes[np.argsort(counts, kind="stable")], wanted, strict=True):
        kept[np.flatnonzero(trial.truth == label)[max(2, round(size)) :]] = False
    task = replace(trial.task, queries=take(trial.task.queries, kept))
    return Trial(task, trial.ids[kept], trial.truth[kept])
