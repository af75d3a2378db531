"""Saving a user's classifier that holds more than arrays: as the means to fit it again."""

from dataclasses import dataclass
from functools import cached_property

from zslab.data.dataset import Views, take
from zslab.data.task import Task
from zslab.models.base import Classifier, Model
from zslab.models.tuning import fit_model, scoring
from zslab.runtime.arrays import Floats
from zslab.runtime.code import is_ours
from zslab.runtime.context import Context
from zslab.runtime.gradients import no_gradients, with_gradients
from zslab.runtime.replay import PROBE_ROWS, SavedContext, check_repeats, survives_saving
from zslab.runtime.storage import Naming


@dataclass(frozen=True)
class RefittedClassifier(Classifier):
    """Fits `model` again on first use, and checks that it scores as it did."""

    model: Model
    task: Task
    context: SavedContext
    expected: Floats  # the scores of the task's first queries

    def scores(self, queries: Views) -> Floats:
        fitted = self._fitted  # This may be what first loads torch.
        with no_gradients():
            return fitted.scores(queries)

    @cached_property
    def _fitted(self) -> Classifier:
        with with_gradients():
            from_scratch = fit_model(self.model, self.task, self.context.restored())
        check_repeats(self.model, _probe(from_scratch, self.task), self.expected)
        return from_scratch


def storable(
    classifier: Classifier, model: Model, task: Task, context: Context, naming: Naming
) -> Classifier:
    """The classifier itself if a saved copy scores alike, and otherwise the means to refit it."""
    if is_ours(type(model).__module__):
        return classifier
    expected = _probe(classifier, task)
    if survives_saving(classifier, lambda copy: _probe(copy, task), expected, naming):
        return classifier
    return RefittedClassifier(model, task, SavedContext.of(context), expected)


def _probe(classifier: Classifier, task: Task) -> Floats:
    with scoring():
        return classifier.scores(take(task.queries, slice(PROBE_ROWS)))
