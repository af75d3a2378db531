"""What a model is, before and after fitting."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal

from zslab.data.dataset import Views
from zslab.data.task import Task
from zslab.runtime.arrays import Floats, Indices
from zslab.runtime.context import Context
from zslab.runtime.settings import Settings


class Classifier(ABC):
    """A fitted model. It is given queries a chunk at a time."""

    @abstractmethod
    def scores(self, queries: Views) -> Floats:
        """(queries, candidates), in the order of the task's candidates. Higher is likelier."""

    def best(self, queries: Views, grid: Sequence["Model"]) -> Indices:
        """(models, queries): the column of the highest score, under each model of a grid.

        The grid is the fitted model alone, unless that declares `grid_settings`.
        """
        return self.scores(queries).argmax(axis=1)[None]

    def learnt(self) -> dict[str, float]:
        """What fitting chose, such as a cut-off, for the run's record."""
        return {}


class Model(Settings):
    """What a `model` config names: settings, and a way to fit them to a task."""

    embedded: ClassVar[bool] = True  # False: takes the dataset's own views, with no embedder
    # "driven": a Trainer calls `fit`. "own": `fit` runs a Trainer. None spares Lightning's import.
    lightning: ClassVar[Literal["driven", "own"] | None] = "driven"
    grid_settings: ClassVar[tuple[str, ...]] = ()  # models that differ only in these share a fit

    @property
    def transductive(self) -> bool:
        """Whether fitting reads the queries."""
        return False

    def check(self, task: Task) -> None:
        """Raise `UserError` if the task, not yet embedded, lacks what this model needs."""

    def shares_fit(self, task: Task) -> bool:
        """Whether, on this task, one fit serves every value of `grid_settings`."""
        return bool(self.grid_settings)

    def check_width(self, width: int) -> None:
        """Raise `UserError` if vectors of this many dimensions are too wide for these settings."""

    def numbers(self, width: int) -> dict[str, float]:
        """Settings that are written in terms of the vectors' width, as plain numbers."""
        return {}

    @abstractmethod
    def fit(self, task: Task, context: Context) -> Classifier: ...
