"""What an embedder is, and the steps that embedders of one view share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from pydantic import PositiveInt

from zslab.data.dataset import Dataset, Views, count_rows, take
from zslab.data.task import Task, view
from zslab.embed.pca import Projection, reduction
from zslab.embed.standardise import Standardiser
from zslab.runtime.arrays import (
    Array,
    Floats,
    Indices,
    chunks,
    distinct,
    distinct_within,
    unit_rows,
)
from zslab.runtime.code import is_ours
from zslab.runtime.context import Context
from zslab.runtime.replay import PROBE_ROWS, SavedContext, check_repeats, survives_saving
from zslab.runtime.seeding import seeded
from zslab.runtime.settings import Settings
from zslab.runtime.storage import Naming, Storable

Encode = Callable[[Array], Floats]  # the rows of a view → (rows, dimensions)

_CHUNK_ROWS = 8192


class Encoder(Storable, ABC):
    """A function from the rows of a view to vectors, whose arrays are saved with a model."""

    @abstractmethod
    def __call__(self, items: Array) -> Floats:
        """(rows, dimensions)."""


class Transform(ABC):
    """A fitted embedder: a function from a dataset's views to the views that a model takes."""

    @property
    @abstractmethod
    def reads(self) -> tuple[str, ...]:
        """The views that it needs."""

    @abstractmethod
    def __call__(self, views: Views) -> Views: ...


@dataclass(frozen=True)
class Embedded:
    """A task's vectors. `rows` gives, for each of `train`, the training row that labels it."""

    transform: Transform
    rows: Indices
    train: Views
    queries: Views
    diagnostics: dict[str, Array] = field(default_factory=dict)  # for the context's observer


class Embedder(Settings):
    """Turns a task's views into vectors, fitted on that task alone.

    Parameters
    ----------
    pca : int or None
        Keep at most this many principal components of the training rows. The built-in configs
        take the model's `usual_pca`.
    """

    pca: PositiveInt | None = None

    @property
    def transductive(self) -> bool:
        """Whether fitting reads the queries."""
        return False

    @property
    def trains(self) -> bool:
        """Whether fitting runs a Lightning Trainer with the context's options."""
        return False

    @property
    def seeded(self) -> bool:
        """Whether the vectors may depend on the context's seed, as those of a user's class may."""
        return self.trains or not is_ours(type(self).__module__)

    @abstractmethod
    def parts(self, task: Task) -> list[ViewEmbedder]:
        """The embedder of each view that is read. Raises `UserError` if the task lacks one."""

    def check(self, task: Task) -> None:
        """Raise `UserError` if the task lacks what this embedder reads."""
        self.parts(task)

    def unused(self, task: Task) -> dict[str, str]:
        """The settings that have no effect on this task, each with the reason."""
        return {}

    def embed(self, task: Task, context: Context) -> Task:
        """The same task, with vectors in place of its views."""
        return self.fit_transform(task, context)[1]

    def fit_transform(self, task: Task, context: Context) -> tuple[Transform, Task]:
        """The fitted embedder, and the task with vectors in place of its views."""
        embedded = self.vectors(replace(task, queries=task.pool, unrelated=None), context)
        context.observer.inspect(0, embedded.diagnostics)
        train = replace(replace(task.train, views={}).take(embedded.rows), views=embedded.train)
        asked = count_rows(task.queries)
        queries = take(embedded.queries, slice(asked))
        unrelated = task.unrelated and take(embedded.queries, slice(asked, None))
        return embedded.transform, replace(task, train=train, queries=queries, unrelated=unrelated)

    def vectors(self, task: Task, context: Context) -> Embedded:
        key = (self, task, context.training_key if self.seeded else None)
        return context.cache.fetch(Embedded, key, lambda: self.compute(task, context))

    @abstractmethod
    def compute(self, task: Task, context: Context) -> Embedded: ...


@dataclass(frozen=True)
class Embedding:
    """A fitted embedder of one view: its encoder, and the steps that follow, in order."""

    encoder: Encode
    standardiser: Standardiser | None = None
    normalise: bool = False
    projection: Projection | None = None

    def __call__(self, items: Array) -> Floats:
        """Embed each distinct item once, a chunk at a time."""
        if isinstance(self.encoder, Unchanged):  # Finding repeats would cost more than it saves.
            return self.finish(items)
        first, inverse = distinct(items)
        parts = (items[first[rows]] for rows in chunks(len(first), _CHUNK_ROWS))
        return np.concatenate([self.finish(self.encoder(part)) for part in parts])[inverse]

    def finish(self, vectors: Floats) -> Floats:
        """Take the steps that follow the encoder."""
        vectors = self.standardiser(vectors) if self.standardiser else vectors
        vectors = unit_rows(vectors) if self.normalise else vectors
        return self.projection(vectors) if self.projection else vectors


@dataclass(frozen=True)
class ViewTransform(Transform):
    view: str
    embedding: Embedding

    @property
    def reads(self) -> tuple[str, ...]:
        return (self.view,)

    def __call__(self, views: Views) -> Views:
        return {self.view: self.embedding(views[self.view])}


class ViewEmbedder(Embedder):
    """An embedder of one view. A subclass names the `view`, and implements `encoder`.

    Parameters
    ----------
    view : str
        The view that is read: "barcodes", "images", "features" or another of the dataset's.
    distinct : bool
        Train on one copy of each item that a class repeats.
    standardise : bool
        Drop constant columns, and remove the training rows' mean and scale.
    unit : bool
        Then scale each vector to length 1.
    pca : int or None
        Then keep at most this many principal components.
    ready : tuple of str
        Views of ready vectors. The first that the dataset has is used in place of the encoder.
    """

    view: str
    distinct: bool = False
    standardise: bool = False
    unit: bool = False
    ready: tuple[str, ...] = ()

    @abstractmethod
    def encoder(self, train: Dataset, context: Context) -> Encode:
        """Learn, from labelled rows, a function that turns this view's rows into vectors.

        An `Encoder` is saved as its arrays. Any other function is saved as the training rows,
        and is learnt again when it is loaded.
        """

    def fit(self, train: Dataset, context: Context) -> tuple[Embedding, Indices, Floats]:
        """The embedding, the training rows that were kept, and their vectors."""
        items = view(train.views, self.view)
        rows: Indices = np.arange(len(train))
        if self.distinct:
            rows = distinct_within(items, train.labels)[0]
            train, items = train.take(rows), items[rows]
        encoder = self._storable_encoder(train, context)
        vectors = Embedding(encoder)(items)
        standardiser = Standardiser.of(vectors) if self.standardise else None
        embedding = Embedding(encoder, standardiser, self.unit)
        vectors = embedding.finish(vectors)
        if projection := reduction(vectors, self.pca):
            return replace(embedding, projection=projection), rows, projection(vectors)
        return embedding, rows, vectors

    def compute(self, task: Task, context: Context) -> Embedded:
        [suited] = self.parts(task)
        embedding, rows, train = suited.fit(task.train, context)
        transform = ViewTransform(suited.view, embedding)
        queries = transform(task.queries)
        diagnostics = suited.diagnostics(embedding, task, queries[suited.view])
        return Embedded(transform, rows, {suited.view: train}, queries, diagnostics)

    def diagnostics(self, embedding: Embedding, task: Task, queries: Floats) -> dict[str, Array]:
        """Arrays for `zslab.evaluate.diagnostics`."""
        return {}

    def parts(self, task: Task) -> list[ViewEmbedder]:
        for name in self.ready:
            if name in task.queries:
                shared = {key: getattr(self, key) for key in ViewEmbedder.model_fields}
                return [Features(**shared | {"view": name, "ready": ()})]
        view(task.queries, self.view)
        return [self]

    def unused(self, task: Task) -> dict[str, str]:
        [suited] = self.parts(task)
        own = type(self).model_fields.keys() - type(suited).model_fields.keys()
        return dict.fromkeys(own, f"the dataset's ready {suited.view} vectors are used")

    def _storable_encoder(self, train: Dataset, context: Context) -> Encode:
        with seeded(context.seed, self):
            encoder = self.encoder(train, context)
        if is_ours(type(self).__module__):
            return encoder
        probe = train.views[self.view][:PROBE_ROWS]
        expected = np.asarray(encoder(probe))
        if survives_saving(encoder, lambda copy: copy(probe), expected, Naming()):
            return encoder
        refitted = RefittedEncoder(self, train, SavedContext.of(context), expected)
        vars(refitted)["_fitted"] = encoder  # This process need not fit it a second time.
        return refitted


@dataclass(frozen=True)
class RefittedEncoder(Encoder):
    """A user's function, which is learnt again on first use and checked against `expected`."""

    embedder: ViewEmbedder
    train: Dataset
    context: SavedContext
    expected: Floats  # the vectors of the first training rows

    def __call__(self, items: Array) -> Floats:
        return self._fitted(items)

    @cached_property
    def _fitted(self) -> Encode:
        with seeded(self.context.seed, self.embedder):
            encoder = self.embedder.encoder(self.train, self.context.restored())
        probe = self.train.views[self.embedder.view][:PROBE_ROWS]
        check_repeats(self.embedder, np.asarray(encoder(probe)), self.expected)
        return encoder


@dataclass(frozen=True)
class Unchanged(Encoder):
    def __call__(self, items: Array) -> Floats:
        return items


class Features(ViewEmbedder):
    """Ready vectors. The settings are those of `ViewEmbedder`.

    Examples
    --------
    >>> from zslab.data.protocols import Conventional
    >>> from zslab.data.sources.simulator import Simulated
    >>> task = Conventional().trial(Simulated().load(Context().cache)).task
    >>> Features(pca=10).embed(task, Context()).queries["features"].shape[1]
    10
    """

    view: str = "features"

    def encoder(self, train: Dataset, context: Context) -> Encode:
        return Unchanged()
