"""A model's own tuning, on a trial cut from its training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from zslab.data.dataset import Views, take
from zslab.data.task import Task, Trial
from zslab.evaluate.ranking import Ranking
from zslab.models.base import Classifier
from zslab.runtime.arrays import Floats, Mask, chunks
from zslab.runtime.errors import UserError

T = TypeVar("T")

_ENOUGH_PAIRS = 20_000_000  # of a query and a candidate
_ENOUGH_QUERIES = 5000
_HEAD_START = 0.5  # points by which another option must beat the first


def merit(scores: Callable[[slice], Floats], trial: Trial) -> tuple[float, float]:
    """H at the best penalty on seen classes (calibrated stacking), and that penalty.

    With no seen queries: unseen accuracy, and 0. A very large trial is judged on a sample.
    """
    candidates = len(trial.task.candidates)
    step = len(trial.truth) // max(_ENOUGH_PAIRS // candidates, _ENOUGH_QUERIES) or 1
    trial = replace(trial, ids=trial.ids[::step], truth=trial.truth[::step])
    ranking = Ranking(trial)
    for rows in chunks(len(trial.truth), 4096):
        ranking.add(rows, scores(slice(rows.start * step, rows.stop * step, step)))
    return ranking.best_penalty() if trial.is_seen.any() else (ranking.accuracy(), 0.0)


def merit_of(classifier: Classifier, trial: Trial) -> tuple[float, float]:
    return merit(lambda rows: classifier.scores(take(trial.task.queries, rows)), trial)


def inner_trial(task: Task) -> Trial | None:
    """None where the training rows are too few to cut one from."""
    try:
        return task.inner()
    except UserError:
        return None


def tune(
    task: Task,
    solver: Callable[[Task], Callable[[T], Classifier]],
    options: Sequence[T],
    penalty: float | None,
) -> tuple[T, float | None]:
    """The best option, the first being the default, and the penalty unless that is given."""
    wanted = len(options) > 1 or (penalty is None and is_generalized(task))
    if not (wanted and (inner := inner_trial(task))):
        return options[0], penalty
    solve = solver(inner.task)
    merits = [merit_of(solve(option), inner) for option in options]
    best = favourite([value for value, _ in merits], _HEAD_START)
    return options[best], merits[best][1] if penalty is None else penalty


def favourite(merits: Sequence[float], head_start: float) -> int:
    return max(range(len(merits)), key=lambda i: merits[i] + head_start * (i == 0))


def is_generalized(task: Task) -> bool:
    return bool(len(task.unseen) and np.isin(task.candidates, task.seen).any())


@dataclass(frozen=True)
class Penalised(Classifier):
    classifier: Classifier
    is_seen: Mask  # per candidate
    penalty: float

    def scores(self, queries: Views) -> Floats:
        return self.classifier.scores(queries) - self.penalty * self.is_seen

    def learnt(self) -> dict[str, float]:
        return self.classifier.learnt() | {"seen_penalty": self.penalty}


def penalised(classifier: Classifier, task: Task, penalty: float | None) -> Classifier:
    if not (penalty and is_generalized(task)):
        return classifier
    return Penalised(classifier, np.isin(task.candidates, task.seen), penalty)
