"""Calibrated stacking (Chao et al. 2016): a penalty on seen classes, tuned on an inner task."""

from dataclasses import dataclass

import numpy as np

from zslab.data.dataset import Views, take
from zslab.data.task import Task, Trial
from zslab.evaluate.ranking import Ranking
from zslab.models.base import Classifier
from zslab.runtime.arrays import Floats, Mask, chunks


def best_penalty(classifier: Classifier, trial: Trial) -> tuple[float, float]:
    """The penalty with the highest H on an inner trial that `classifier` was fitted to, and H."""
    ranking = Ranking(trial)
    for rows in chunks(len(trial.truth), 4096):
        ranking.add(rows, classifier.scores(take(trial.task.queries, rows)))
    return ranking.best_penalty()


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
