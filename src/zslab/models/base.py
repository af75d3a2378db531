"""What a model is, before and after fitting."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

from zslab.data.dataset import Views, take
from zslab.data.task import Task, Trial
from zslab.evaluate.ranking import Leaders
from zslab.evaluate.validation import validation_score
from zslab.runtime.arrays import Floats, Indices
from zslab.runtime.context import Context
from zslab.runtime.settings import Settings
from zslab.runtime.storage import Storable


class Classifier(Storable, ABC):
    """A fitted model, which is given the queries a chunk at a time.

    A tested job saves it. Attributes that are arrays, numbers, text or containers of those are
    saved as they are. If it holds anything else, its task is saved, and it is fitted again when
    it is loaded.
    """

    @abstractmethod
    def scores(self, queries: Views) -> Floats:
        """(queries, candidates), in the order of the task's candidates. Higher is likelier."""

    def leading_scores(self, queries: Views, leaders: Leaders) -> Floats:
        """`scores`, but any that is not among the `leaders` may be −∞, where that is cheaper."""
        return self.scores(queries)

    def best(self, queries: Views, grid: Sequence[Model] = ()) -> Indices:
        """(models, queries): the column of the highest score, under each model of a grid.

        An empty grid means the fitted model. Only a model with `grid_settings` is given others.
        """
        return self.scores(queries).argmax(axis=1)[None]

    def learnt(self) -> dict[str, float]:
        """What fitting chose, such as a cut-off. A run logs each as `learnt/NAME`."""
        return {}


@dataclass(frozen=True)
class Tuning:
    """The settings that a model leaves to be chosen on an inner trial.

    Attributes
    ----------
    options : sequence of Model
        Copies of the model, the usual one first. With none, the model is fitted as it is.
    margin : float or callable
        The points by which another option must beat the first, or a function from the first's
        score to them.
    reshape : callable, optional
        Changes the inner trial, to make it more like the task.
    fit : callable, optional
        Fits the chosen option to the task, where that can reuse what listing them computed.
    """

    options: Sequence[Model] = ()
    margin: float | Callable[[float], float] = 0.5
    reshape: Callable[[Trial], Trial] | None = None
    fit: Callable[[Any], Classifier] | None = None

    @classmethod
    def grid(cls, model: Model, **values: Sequence[object]) -> Self:
        """Every combination of the values, usual one first, of those settings that are None."""
        free = {name: each for name, each in values.items() if getattr(model, name) is None}
        points = (dict(zip(free, point, strict=True)) for point in product(*free.values()))
        return cls([model.model_copy(update=point) for point in points if point])


class Validation(NamedTuple):
    """How one of a model's tuning options did on the inner trial."""

    model: Model  # the option, with any setting that the trial settled
    score: float  # H or accuracy, in per cent
    penalty: float  # on the seen classes, at which it has that score


class Model(Settings):
    """What a `model` config names: settings, and a way to fit them to a task.

    A subclass declares its settings as pydantic fields, and implements `fit`. zslab seeds the
    fit, tunes the penalty on seen classes and whatever `tuning` lists, and saves the result.

    Parameters
    ----------
    seen_penalty : float or None
        Under `generalized`, what is taken off the seen classes' scores (calibrated stacking, Chao
        et al. 2016). None takes the penalty of the highest H on an inner task.

    Attributes
    ----------
    embedded : bool
        False for a model that takes the dataset's own views, with no embedder.
    usual_pca : int or None
        The number of principal components that the built-in embedders' configs keep for it.
    trains : bool
        Whether `fit` runs a Lightning Trainer with the context's options.
    grid_settings : tuple of str
        In a sweep, models that differ only in these settings share one fit.
    """

    embedded: ClassVar[bool] = True
    usual_pca: ClassVar[int | None] = None
    trains: ClassVar[bool] = False
    grid_settings: ClassVar[tuple[str, ...]] = ()

    seen_penalty: float | None = None

    @abstractmethod
    def fit(self, task: Task, context: Context) -> Classifier:
        """Learn from the task's training rows, with the settings as they are."""

    @property
    def transductive(self) -> bool:
        """Whether fitting reads the queries."""
        return False

    def check(self, task: Task) -> None:
        """Raise `UserError` if the task, not yet embedded, lacks what this model needs."""

    def reads(self, task: Task) -> tuple[str, ...]:
        """The views that are read of each query, if the model is not `embedded`."""
        return tuple(task.queries)

    def check_width(self, width: int) -> None:
        """Raise `UserError` if vectors of this many dimensions are too wide for these settings."""

    def unused(self, task: Task) -> dict[str, str]:
        """The settings that have no effect on this task, each with the reason."""
        return {} if task.is_generalized else {"seen_penalty": "it needs protocol=generalized"}

    def shares_fit(self, task: Task) -> bool:
        """Whether, on this task, one fit serves every value of `grid_settings`."""
        return bool(self.grid_settings) and not task.is_generalized

    def numbers(self, width: int) -> dict[str, float]:
        """Settings that are written in terms of the vectors' width, as plain numbers."""
        return {}

    def tuning(self, task: Task, context: Context) -> Tuning:
        """What to choose among on an inner trial, which zslab cuts from the training rows."""
        return Tuning()

    def fit_each(
        self, options: Sequence[Self], task: Task, context: Context
    ) -> Iterator[Classifier]:
        """Fit each tuning option. A subclass overrides this where they can share work."""
        return (option.fit(task, context) for option in options)

    def validate_options(
        self, options: Sequence[Self], trial: Trial, context: Context
    ) -> list[Validation]:
        """Score each tuning option on the inner trial."""

        def validated(option: Model, fitted: Classifier) -> Validation:
            queries = trial.task.queries
            found = validation_score(lambda rows: fitted.scores(take(queries, rows)), trial)
            return Validation(option, *found)

        return list(
            map(validated, options, self.fit_each(options, trial.task, context), strict=True)
        )
