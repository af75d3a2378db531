"""A tested job's own embedder and model, which answer new queries."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zslab.data.dataset import Views
from zslab.embed.base import Transform
from zslab.identify import folder
from zslab.identify.queries import Queries, read_views
from zslab.models.base import Classifier
from zslab.models.tuning import best_columns
from zslab.runtime.arrays import Array, Floats
from zslab.runtime.files import check_table_target, output_path, write_table


class Prediction(NamedTuple):
    """A query's id and its answer, as in a job's predictions.tsv."""

    id: str
    predicted: str


@dataclass(frozen=True)
class Predictor:
    """The model of a tested job, as `zslab.load(JOB_DIR)` returns it.

    Every query gets one of the job's candidates. A transductive model keeps what it learnt from
    the job's own queries, so an answer does not depend on the other rows that are given here.

    Queries are of the views that the job read: an array, a DataFrame or an .npz of features; reads
    in any form that `Identifier.identify` takes; or a folder or table of images. For two views,
    give one file that holds both, or a mapping from each view's name to its rows or its file.

    Attributes
    ----------
    views : dict
        The name of each view that is read, with its number of columns if it is of vectors.
    answers : array of str
        The candidates' names, in the order of the columns of `decision_function`.
    """

    views: dict[str, int | None]
    transform: Transform | None
    classifier: Classifier
    answers: Array
    by_scores: bool  # whether the job took the highest of all scores, and not the model's shortcut

    def predict(self, queries: Queries) -> Array:
        """The name of each query's class, or "new species of GENUS"."""
        return self._predicted(read_views(queries, self.views)[1])

    def decision_function(self, queries: Queries) -> Floats:
        """Score each candidate for each query, as (queries, candidates). Higher is likelier."""
        parts: list[Floats] = []
        vectors = self._embedded(read_views(queries, self.views)[1])
        best_columns(self.classifier, vectors, len(self.answers), (), lambda _, s: parts.append(s))
        return np.concatenate(parts)

    def identify(self, queries: Queries) -> list[Prediction]:
        """The id and the answer of each query, in order."""
        ids, views = read_views(queries, self.views)
        return list(map(Prediction, ids, self._predicted(views), strict=True))

    def identify_to(self, queries: Queries, output: str | PathLike[str]) -> dict[str, int]:
        """Write the answers as a table, and return how many there are."""
        check_table_target(output_path(output), Prediction._fields)
        predictions = self.identify(queries)
        write_table(output_path(output), Prediction._fields, predictions)
        return {"predicted": len(predictions)}

    def save(self, path: str | PathLike[str]) -> None:
        """Save to a folder that `zslab.load` opens."""
        folder.save(Path(path), self)

    def _embedded(self, views: Views) -> Views:
        return self.transform(views) if self.transform else views

    def _predicted(self, views: Views) -> Array:
        on_scores = (lambda rows, scores: None) if self.by_scores else None
        count = len(self.answers)
        return self.answers[
            best_columns(self.classifier, self._embedded(views), count, (), on_scores)[0]
        ]
