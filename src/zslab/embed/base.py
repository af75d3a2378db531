"""What an embedder is, and the steps that embedders of one view share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from zslab.data.dataset import Dataset, Views, count_rows, take
from zslab.data.task import Task, view
from zslab.embed.pca import Projection, reduction
from zslab.runtime.arrays import (
    Array,
    Floats,
    Indices,
    chunks,
    distinct,
    distinct_within,
    unit_rows,
)
from zslab.runtime.context import Context
from zslab.runtime.settings import Settings

Encoder = Callable[[Array], Floats]  # the rows of a view → (rows, dimensions)

_CHUNK_ROWS = 8192


@dataclass(frozen=True)
class Embedded:
    """A task's vectors. `rows` gives, for each of `train`, the training row that labels it."""

    rows: Indices
    train: Views
    queries: Views
    shown: dict[str, Array] = field(default_factory=dict)  # to the observer, even from the cache


class Embedder(Settings):
    """Turns a task's views into vectors, fitted on that task alone."""

    quick: ClassVar[bool] = False  # True: needs no torch, so it can run while that is imported

    pca: PositiveInt | None = None  # keep at most this many principal components

    @property
    def transductive(self) -> bool:
        """Whether fitting reads the queries."""
        return False

    @property
    def seeded(self) -> bool:
        """Whether the vectors depend on the context's seed and device."""
        return False

    def check(self, task: Task) -> None:
        """Raise `UserError` if the task lacks what this embedder reads."""

    def embed(self, task: Task, context: Context) -> Task:
        """The same task, with vectors in place of its views."""
        embedded = self.vectors(replace(task, queries=task.pool, unrelated=None), context)
        context.observer.inspect(0, embedded.shown)
        train = replace(replace(task.train, views={}).take(embedded.rows), views=embedded.train)
        asked = count_rows(task.queries)
        queries = take(embedded.queries, slice(asked))
        unrelated = task.unrelated and take(embedded.queries, slice(asked, None))
        return replace(task, train=train, queries=queries, unrelated=unrelated)

    def vectors(self, task: Task, context: Context) -> Embedded:
        key = (self, task, context.chance if self.seeded else None)
        return context.cache.fetch(Embedded, key, lambda: self.compute(task, context))

    @abstractmethod
    def compute(self, task: Task, context: Context) -> Embedded: ...


@dataclass(frozen=True)
class Embedding:
    """A fitted embedder of one view."""

    encoder: Encoder
    projection: Projection | None = None
    unit: bool = False

    def __call__(self, items: Array) -> Floats:
        """Embed each distinct item once, a chunk at a time."""
        first, inverse = distinct(items)
        encoded = (self.encoder(items[first[rows]]) for rows in chunks(len(first), _CHUNK_ROWS))
        scaled = map(unit_rows, encoded) if self.unit else encoded
        return np.concatenate([*map(self.projection or np.asarray, scaled)])[inverse]


class ViewEmbedder(Embedder):
    """Drops repeated training rows, encodes one view, and reduces it by PCA."""

    view: str
    distinct: bool = False  # train on one copy of each item that a class repeats
    unit: bool = False  # scale each vector to length 1, before PCA
    ready: tuple[str, ...] = ()  # views of ready vectors, the first of which stands in if present

    def check(self, task: Task) -> None:
        self.suited_to(task)

    @abstractmethod
    def encoder(self, train: Dataset, context: Context) -> Encoder:
        """Learn, from labelled rows, how to turn this view into vectors."""

    def fit(self, train: Dataset, context: Context) -> tuple[Embedding, Indices, Floats]:
        """The embedding, the training rows that were kept, and their vectors."""
        items = view(train.views, self.view)
        rows: Indices = np.arange(len(train))
        if self.distinct:
            rows = distinct_within(items, train.labels)[0]
        encoder = self.encoder(train.take(rows) if self.distinct else train, context)
        encoded = Embedding(encoder, unit=self.unit)(items[rows])
        projection = reduction(encoded, self.pca)
        return (
            Embedding(encoder, projection, self.unit),
            rows,
            projection(encoded) if projection else encoded,
        )

    def compute(self, task: Task, context: Context) -> Embedded:
        suited = self.suited_to(task)
        embedding, rows, train = suited.fit(task.train, context)
        queries = embedding(task.queries[suited.view])
        shown = suited.shown(embedding, task, queries)
        return Embedded(rows, {suited.view: train}, {suited.view: queries}, shown)

    def shown(self, embedding: Embedding, task: Task, queries: Floats) -> dict[str, Array]:
        """Arrays for evaluation's diagnostics."""
        return {}

    def suited_to(self, task: Task) -> "ViewEmbedder":
        """This embedder, or one of the `ready` vectors if the task has them."""
        for name in self.ready:
            if name in task.queries:
                return Features(view=name, distinct=self.distinct, unit=self.unit, pca=self.pca)
        view(task.queries, self.view)
        return self


class Features(ViewEmbedder):
    """Ready vectors, as they are."""

    quick = True

    view: str = "features"

    def encoder(self, train: Dataset, context: Context) -> Encoder:
        return np.asarray
