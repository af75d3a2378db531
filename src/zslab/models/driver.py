"""Fitting a model to a task, and answering its queries a slice at a time."""

from collections.abc import Callable, Sequence

import numpy as np

from zslab.data.dataset import Views, count_rows, take
from zslab.data.task import Task
from zslab.models.base import Classifier, Model
from zslab.runtime.arrays import Floats, Indices, chunks
from zslab.runtime.context import Context

Batch = tuple[slice, Views]  # some of the queries, and which they are

_BATCH_SCORES = 1 << 24  # queries × candidates


class Driver:
    """`grid` holds models that share the first one's fit. `watch` is shown each slice's scores."""

    classifier: Classifier

    def __init__(
        self,
        grid: Sequence[Model],
        context: Context,
        watch: Callable[[slice, Floats], None] | None = None,
    ) -> None:
        self.grid, self.context, self.watch = grid, context, watch

    def learn(self, task: Task) -> None:
        self.classifier = self.grid[0].fit(task, self.context)

    def answer(self, task: Task) -> Indices:
        """(models, queries) answers."""
        size = max(_BATCH_SCORES // len(task.candidates), 4096)
        parts = chunks(count_rows(task.queries), size)
        columns = self.over([(rows, take(task.queries, rows)) for rows in parts])
        return task.candidates[np.concatenate(columns, axis=1)]

    def over(self, batches: Sequence[Batch]) -> list[Indices]:
        return [self.best(*batch) for batch in batches]

    def best(self, rows: slice, queries: Views) -> Indices:
        if self.watch is None:
            return self.classifier.best(queries, self.grid)
        scores = self.classifier.scores(queries)
        self.watch(rows, scores)
        return scores.argmax(axis=1)[None]
