"""What embedders and models are given, and the answers that are kept from them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from zslab.data.dataset import Classes, Dataset, Views
from zslab.runtime.arrays import Array, Floats, Indices, Mask
from zslab.runtime.errors import UserError


class Splitter(Protocol):
    def trial(self, dataset: Dataset) -> Trial: ...


@dataclass(frozen=True)
class Task:
    """Labelled training rows, unlabelled queries, and the answers that may be given."""

    train: Dataset
    queries: Views
    candidates: Indices  # sorted answers (see `Classes`)
    protocol: Splitter
    unrelated: Views | None = None  # rows of no candidate, which hide among the queries in fitting

    @property
    def pool(self) -> Views:
        """What a transductive model learns from: the queries, then any unrelated rows."""
        if self.unrelated is None:
            return self.queries
        return {k: np.concatenate([self.queries[k], rows]) for k, rows in self.unrelated.items()}

    @property
    def classes(self) -> Classes:
        return self.train.classes

    @property
    def seen(self) -> Indices:
        """The classes with training rows. Under `conventional` none of them is a candidate."""
        return self.train.present

    @property
    def unseen(self) -> Indices:
        """The candidate classes without training rows. Under `open_set` there are none."""
        return np.setdiff1d(self.candidates[self.candidates < len(self.classes)], self.seen)

    @property
    def genera(self) -> Indices:
        """The genera whose new species are candidates. Only `open_set` has any."""
        return self.candidates[self.candidates >= len(self.classes)] - len(self.classes)

    @property
    def is_generalized(self) -> bool:
        """Whether seen and unseen classes compete as candidates."""
        return bool(len(self.unseen) and np.isin(self.candidates, self.seen).any())

    def inner(self) -> Trial:
        """A trial cut from the training rows alone: validation, and what a model tunes on."""
        return self.protocol.trial(self.train)


@dataclass(frozen=True)
class Trial:
    """A task with its right answers."""

    task: Task
    ids: Array  # (queries,)
    truth: Indices  # (queries,) answers
    labels: Indices | None = None  # (queries,) their classes, which a new species' answer hides

    @property
    def is_seen(self) -> Mask:
        return np.isin(self.truth, self.task.seen)


class MissingView(UserError):
    def __init__(self, view: str, views: Views) -> None:
        self.view = view
        super().__init__(
            f"This dataset has no {view} view, only: {', '.join(views)}. "
            "Choose an embedder and a model that read one of those."
        )


def view(views: Views, name: str) -> Array:
    """The named view, or an error that lists the ones there are."""
    if name not in views:
        raise MissingView(name, views)
    return views[name]


def vectors(views: Views) -> Floats:
    """The one view that an embedder leaves."""
    if len(views) != 1:
        raise UserError(f"This model takes one view, but the embedder gives: {', '.join(views)}.")
    return next(iter(views.values()))


def attributes(task: Task) -> Floats:
    """Every class's attributes, for a model that names unseen classes by them."""
    if len(task.genera):
        raise UserError("This model needs protocol=conventional or protocol=generalized.")
    if task.classes.attributes is None:
        raise UserError(
            "This protocol names unseen classes by their attributes, and the dataset has none. "
            "Add them, or use model=bzsl with protocol=open_set."
        )
    return task.classes.attributes
