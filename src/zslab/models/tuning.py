"""Fitting any model fairly: seeded, tuned on an inner trial, and with the seen-class penalty."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from zslab.data.dataset import Views, count_rows, take
from zslab.data.task import Task
from zslab.evaluate.ranking import Leaders
from zslab.models.base import Classifier, Model, Tuning, Validation
from zslab.runtime.arrays import Floats, Indices, Mask, chunks
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError
from zslab.runtime.gradients import no_gradients
from zslab.runtime.seeding import seeded

_HELD_SCORES = 1 << 24  # queries × candidates


def fit_model(model: Model, task: Task, context: Context) -> Classifier:
    """Choose the model's open settings on an inner trial, and fit it to the whole task."""
    with seeded(context.seed, model):
        tuning = model.tuning(task, context)
        chosen = _choose(model, tuning, task, context.for_tuning())
    with seeded(context.seed, model):
        classifier = tuning.fit(chosen.model) if tuning.fit else chosen.model.fit(task, context)
    penalty = chosen.penalty if model.seen_penalty is None else model.seen_penalty
    if penalty and task.is_generalized:
        return Penalised(classifier, np.isin(task.candidates, task.seen), penalty)
    return classifier


def _choose(model: Model, tuning: Tuning, task: Task, context: Context) -> Validation:
    options = tuning.options or [model]
    untuned = Validation(options[0], np.nan, 0.0)
    if not (tuning.options or (task.is_generalized and model.seen_penalty is None)):
        return untuned
    try:
        trial = task.inner()
    except UserError:  # The training rows are too few to cut a trial from.
        return untuned
    trial = tuning.reshape(trial) if tuning.reshape else trial
    first, *others = model.validate_options(options, trial, context)
    best = max(others, key=lambda validation: validation.score, default=first)
    margin = tuning.margin(first.score) if callable(tuning.margin) else tuning.margin
    return best if best.score > first.score + margin else first


@dataclass(frozen=True)
class Penalised(Classifier):
    """A classifier whose scores for seen classes are lowered (calibrated stacking)."""

    classifier: Classifier
    is_seen: Mask  # per candidate
    penalty: float

    def scores(self, queries: Views) -> Floats:
        return self._lowered(self.classifier.scores(queries))

    def leading_scores(self, queries: Views, leaders: Leaders) -> Floats:
        """The penalty keeps the order among the seen classes, and among the unseen."""
        kinds = (self.is_seen, ~self.is_seen)
        parts = [
            own for group in leaders.groups for kind in kinds if len(own := group[kind[group]])
        ]
        return self._lowered(self.classifier.leading_scores(queries, Leaders(parts, leaders.depth)))

    def learnt(self) -> dict[str, float]:
        return self.classifier.learnt() | {"seen_penalty": self.penalty}

    def _lowered(self, scores: Floats) -> Floats:
        return scores - (self.penalty * self.is_seen).astype(np.result_type(scores, np.float32))


@contextmanager
def scoring() -> Iterator[None]:
    """Gradients are off, and a classifier that draws random numbers draws the same each time."""
    with no_gradients(), seeded(0):
        yield


@scoring()
def best_columns(
    classifier: Classifier,
    queries: Views,
    candidates: int,
    grid: Sequence[Model] = (),
    on_scores: Callable[[slice, Floats], None] | None = None,
    leaders: Leaders | None = None,
) -> Indices:
    """(models, queries): each query's best candidate, found a chunk of queries at a time.

    `on_scores` is given every score, which costs BZSL far more than the best alone. If it
    needs only some `leaders`, which must hold the best, the other scores may be −∞.
    """
    columns = []
    score = partial(classifier.leading_scores, leaders=leaders) if leaders else classifier.scores
    for rows in chunks(count_rows(queries), max(_HELD_SCORES // candidates, 4096)):
        if on_scores is None:
            columns.append(classifier.best(take(queries, rows), grid))
        else:
            on_scores(rows, scores := score(take(queries, rows)))
            columns.append(scores.argmax(axis=1)[None])
    return np.concatenate(columns, axis=1)
