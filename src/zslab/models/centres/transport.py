"""Centres in closed form, refined by assigning the query images to them.

Centres are a Gaussian process over attributes. Its posterior given the seen classes predicts the
unseen centres, and is the prior while they are refined: a class that finds its images also moves
the classes that resemble it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from zslab.data.dataset import take
from zslab.data.task import Task, Trial, attributes
from zslab.models.base import Classifier, Model, Tuning
from zslab.models.centres.space import NearestCentre, Problem
from zslab.runtime.arrays import Floats, Indices, Mask, chunks, class_means, unit_rows
from zslab.runtime.context import Context, Observer
from zslab.runtime.parallel import thread_map

_RIDGES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_OWN_SHARE = 0.3  # of the ridge: the variance that a class's centre shares with no other's
_LANDMARKS = 1000
_HELD_PAIRS = 1 << 22  # per thread
_LANES = 16  # partial sums; a fixed number, so that rounding does not depend on the cores
_MOST_PAIRS = 1e7  # rows × classes, past which nothing is tuned, or watched at each round

_LEAST_TEMPERATURE = 0.03
_PRIOR_IMAGES = 25.0
_USUAL_IMAGES = 60  # a class; with more, the prior grows too, or a large class splits in two
_BALANCE = 0.45
_SIZE_WEIGHT_GROWTH = 6
_PSEUDO_QUERIES = 10  # added to each class's size, so that none is starved for good
_SETTLING_ROUNDS = 4  # before which the classes' means are too blurred to exchange
_MOST_REMATCHED = 500  # classes, since an exchange costs their cube
_UNEVENNESS_COST = 10
_SCARCITY_COST = 300
_LEAST_GAIN = 0.12  # of the inner task's errors; a smaller gain is often a loss on the queries


@dataclass(frozen=True)
class Prediction:
    centres: Floats  # (unseen, d)
    precision: Floats  # (unseen, unseen), scaled to a mean diagonal of 1
    ridge: float


class Transport(Model):
    """Predict each unseen class's centre from its attributes, then refine it on the queries.

    Rows x and centres c are of unit length, and a query goes to its nearest centre. Kernel ridge
    regression, with the kernel exp((cos − 1) / 2), gives the predicted centres P and their
    posterior precision Λ. Each round shares the queries among the centres, and moves the centres::

        rᵢₖ ∝ exp(xᵢ·cₖ / ε + uₖ),   nₖ = Σᵢ rᵢₖ,   mₖ = unit(Σᵢ rᵢₖ xᵢ)
        C = argmin Σₖ nₖ‖cₖ − mₖ‖² + w·(1 + v)·tr((C − P)ᵀ Λ (C − P)), as unit rows

    The potentials u carry the classes' sizes, and v is the squared coefficient of variation of
    the sizes n. From the fifth round, two classes exchange their queries if that brings the
    means m nearer to P under Λ. The final centres are unit(P + step·(C − P)).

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
    rounds : int, default=10
        Rounds of refinement. 0 is the inductive form, which never reads the queries.
    balance : float in [0, 1] or None, default=None
        The exponent of unbalanced Sinkhorn (Chizat et al. 2018): 1 forces classes to be of equal
        size, and 0 leaves them free. None is 0.45 where classes are even and well apart. As they
        overlap or differ in size it gives way to uₖ = log nₖ, as in a mixture model, so that the
        strays of a large class do not capture a small class's centre.
    temperature : float or None, default=None
        ε. None follows the seen classes' spread, and is at least 0.03.
    prior_images : float or None, default=None
        w: how many images a predicted centre is worth. None is 25. Past 60 queries a candidate,
        it grows in proportion to them.
    step : float in [0, 1] or None, default=None
        How far centres move from the predicted to the refined. None takes a shorter step the
        fewer or more uneven the classes' queries are, and none at all unless that step mends
        12% of the errors on an inner task, thinned to the sizes estimated for the queries.
    seen_penalty : float or None, default=None
        Subtracted from the seen classes' scores under `generalized`. None tunes it.
    """

    whiten: PositiveFloat | None = 0.1
    ridge: PositiveFloat | None = None
    rounds: NonNegativeInt = 10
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
        refinement = _Refinement(self, task)
        return (refinement.classifier(option.step, context.observer) for option in options)

    def tuning(self, task: Task, context: Context) -> Tuning:
        """Choose between no refinement and the step that suits these queries.

        The inner trial's unseen classes are made as uneven as the queries seem to be.
        """
        is_affordable = len(task.train) * len(task.seen) <= _MOST_PAIRS
        if not (self.rounds and self.step is None and is_affordable):
            return Tuning()
        refinement = _Refinement(self, task)
        steps = (0.0, _safe_step(refinement.sizes))
        return Tuning(
            [self.model_copy(update={"step": step}) for step in steps],
            margin=lambda accuracy: _LEAST_GAIN * (100 - accuracy),
            reshape=lambda trial: _thinned(trial, refinement.sizes),
            fit=lambda option: refinement.classifier(option.step, context.observer),
        )


class _Refinement:
    """A task's predicted centres and its queries on the sphere, ready for the rounds."""

    def __init__(self, model: Transport, task: Task) -> None:
        problem = Problem.of(task, model.whiten, centred=True)
        self.model, self.space, self.unseen = model, problem.space, ~problem.is_seen
        self.prediction = predict_centres(problem, model.ridge)
        self.queries = problem.space(task.pool)
        self.predicted = np.empty((len(self.unseen), self.queries.shape[1]), np.float32)
        self.predicted[self.unseen] = self.prediction.centres
        if problem.is_seen.any():
            self.predicted[problem.is_seen] = problem.centres
        overlap = _mixture_temperature(problem)
        self.temperature = model.temperature or max(_LEAST_TEMPERATURE, overlap)
        self.prior_images = model.prior_images or _PRIOR_IMAGES
        self.balance = _BALANCE if model.balance is None else model.balance
        # A temperature above the mixture's own flattens the likelihood, so the sizes' log too.
        self.size_weight = min(1.0, overlap / self.temperature) if model.balance is None else 0.0

    @cached_property
    def sizes(self) -> Floats:
        """The estimated number of queries of each unseen class."""
        *_, (_, sizes) = self._rounds()
        return sizes[self.unseen]

    def classifier(self, step: float | None, observer: Observer) -> NearestCentre:
        """A `step` of None is the safe one."""
        centres, chosen = self.predicted.copy(), {"ridge": self.prediction.ridge}
        observer.inspect(0, {"queries": self.queries})
        observer.inspect(0, {"centres": centres})
        if self.model.rounds:
            chosen |= {"temperature": self.temperature, "prior_images": self.prior_images}
            chosen["step"] = 0.0
        for number, (refined, sizes) in enumerate(() if step == 0 else self._rounds(), 1):
            chosen["step"] = taken = step or _safe_step(sizes[self.unseen])
            centres[self.unseen] = unit_rows(
                taken * refined + (1 - taken) * self.prediction.centres
            )
            if number == self.model.rounds or len(self.queries) * len(centres) <= _MOST_PAIRS:
                observer.inspect(number, {"centres": centres, "proportions": sizes / sizes.sum()})
        return NearestCentre(self.space, centres, chosen)

    def _rounds(self) -> Iterator[tuple[Floats, Floats]]:
        """After each round: the unseen centres, and every candidate's number of queries."""
        queries, unseen, centres = self.queries, self.unseen, self.predicted.copy()
        crowding = max(1, len(queries) / len(centres) / _USUAL_IMAGES)
        prior = self.prior_images * crowding * self.prediction.precision
        prior_sums = prior @ self.prediction.centres
        balancing: Floats = np.zeros(len(centres))
        potential = np.zeros(len(centres), np.float32)
        for number in range(self.model.rounds):
            sizes, sums = _assign(queries, centres, potential, self.temperature, unseen)
            means = unit_rows(sums)
            if number >= _SETTLING_ROUNDS and len(means) <= _MOST_REMATCHED:
                order = _rematched(means, self.prediction)
                means = means[order]
                sizes[unseen], balancing[unseen] = sizes[unseen][order], balancing[unseen][order]
            # The more uneven the classes, the more of a small one's share is a large one's strays.
            unevenness = _unevenness(sizes[unseen])
            size_weight = min(1, self.size_weight * (1 + _SIZE_WEIGHT_GROWTH * unevenness))
            balancing = self.balance * (balancing + _shortfall(sizes, unseen))
            potential[:] = size_weight * np.log(sizes + _PSEUDO_QUERIES)
            potential += (1 - size_weight) * balancing
            weights = sizes[unseen] / (1 + unevenness)
            evidence = weights[:, None] * means
            refined = unit_rows(np.linalg.solve(np.diag(weights) + prior, evidence + prior_sums))
            centres[unseen] = refined
            yield refined, sizes


def _mixture_temperature(problem: Problem) -> float:
    """The ε at which the shares are a mixture's posterior, from the seen classes' spread.

    A class whose mean has length R has a von Mises–Fisher concentration of about d·R / (1 − R²)
    (Banerjee et al. 2005). Its inverse is doubled, since unseen centres are only estimates.
    """
    squared = max(float((class_means(problem.train, problem.labels) ** 2).sum(axis=1).mean()), 1e-6)
    return 2 * max(1 - squared, 0) / (problem.train.shape[1] * squared**0.5)


def _rematched(means: Floats, prediction: Prediction) -> Indices:
    """The order of the rows M that pairwise exchanges find to lower tr((M − P)ᵀ Λ (M − P)).

    Two similar classes may settle on each other's queries, which no small move would mend.
    """
    precision, order = prediction.precision, np.arange(len(means))
    gram, overlap = means @ means.T, prediction.centres @ means.T
    stiffness = _pairwise(precision)
    for _ in means:
        ordered = gram[np.ix_(order, order)]
        gradient = precision @ (ordered - overlap[:, order])
        change = stiffness * _pairwise(ordered) - 2 * _pairwise(gradient)
        pair = np.array(np.unravel_index(change.argmin(), change.shape))
        if change.min() > -1e-6:
            break
        order[pair] = order[pair[::-1]]
    return order


def _pairwise(matrix: Floats) -> Floats:
    """(eᵢ − eⱼ)ᵀ A (eᵢ − eⱼ) for every i and j."""
    return matrix.diagonal()[:, None] + matrix.diagonal() - matrix - matrix.T


def _shortfall(sizes: Floats, unseen: Mask) -> Floats:
    """The log of how much smaller each class is than the mean of its kind, seen or unseen."""
    typical = np.where(unseen, sizes[unseen].mean(), sizes[~unseen].sum() / max((~unseen).sum(), 1))
    return np.log((typical + 0.1) / (sizes + 0.1))


def _unevenness(sizes: Floats) -> float:
    """The squared coefficient of variation."""
    return float(sizes.var() / (sizes.mean() ** 2 or 1))


def _safe_step(sizes: Floats) -> float:
    """Near 1 for many, large and even classes, over which refinement's mistakes average out.

    Scarcity is proportional to the sampling variance of accuracy averaged over classes.
    """
    unevenness = _unevenness(sizes) / len(sizes)
    scarcity = (1 / (sizes + 1)).mean() / len(sizes)
    return float(1 / (1 + _UNEVENNESS_COST * unevenness + _SCARCITY_COST * scarcity))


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


def predict_centres(problem: Problem, ridge: float | None) -> Prediction:
    """Kernel ridge regression, with the kernel exp((cos − 1) / 2)."""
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
    covariance = _kernel(unseen, unseen) - weights @ cross.T
    covariance += _OWN_SHARE * ridge * np.eye(len(unseen))
    precision = np.linalg.inv(covariance)
    return Prediction(unit_rows(weights @ rotated), precision / precision.diagonal().mean(), ridge)


def _kernel(first: Floats, second: Floats) -> Floats:
    return np.exp((first @ second.T - 1) / 2)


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
