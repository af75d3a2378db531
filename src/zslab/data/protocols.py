"""The ways to cut a dataset into training rows and queries."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt

from zslab.data.dataset import Dataset, take
from zslab.data.task import Task, Trial
from zslab.runtime.arrays import Indices, Mask, rows_by_label
from zslab.runtime.errors import UserError
from zslab.runtime.settings import Settings


@dataclass(frozen=True)
class Cut:
    """Which rows train, which are asked, and what may be answered."""

    train: Indices
    queries: Indices
    candidates: Indices


class Protocol(Settings):
    """A way to hold classes out of a dataset.

    `trial(dataset)` is the test. Its `task.inner()` is validation, which is cut from the test's
    training rows in the same way. A subclass implements `cut`.

    Parameters
    ----------
    seed : int, default=0
        Seeds the draw of whatever the dataset's own split does not fix.
    """

    name: ClassVar[str]
    seed: NonNegativeInt = 0

    def suited_to(self, dataset: Dataset) -> Protocol:
        return self

    def idle_query_share(self, dataset: Dataset) -> str | None:
        """Why `query_share` has no effect on this dataset, if it has none."""
        if "query_share" not in type(self).model_fields:
            return f"{self.name} asks about no seen class"
        fixed = [holdout.asked is not None for holdout in dataset.holdouts]
        return "the dataset's own split fixes the queries" if fixed[:2] == [True, True] else None

    def trial(self, dataset: Dataset, cut: Cut | None = None) -> Trial:
        cut = cut or self.cut(dataset)
        train = replace(dataset, holdouts=dataset.holdouts[1:]).take(cut.train)
        task = Task(train, take(dataset.views, cut.queries), cut.candidates, self)
        ids, labels = dataset.ids[cut.queries], dataset.labels[cut.queries]
        return Trial(task, ids, self._truth(dataset, cut), labels)

    @abstractmethod
    def cut(self, dataset: Dataset) -> Cut: ...

    def _truth(self, dataset: Dataset, cut: Cut) -> Indices:
        return dataset.labels[cut.queries]

    def _random(self, dataset: Dataset, purpose: int) -> np.random.Generator:
        # The size is in the seed so that an inner cut does not repeat the outer one's draws.
        return np.random.default_rng([self.seed, purpose, len(dataset)])

    def _unseen(self, dataset: Dataset) -> Indices:
        """The dataset's own unseen classes, or drawn ones."""
        if dataset.holdouts:
            unseen = np.unique(dataset.holdouts[0].unseen)
        else:
            unseen = np.sort(self._draw_unseen(dataset, self._random(dataset, 0)))
        if np.isin(dataset.labels, unseen).all():
            raise UserError("Every class is listed as unseen: leave some to train on.")
        if not np.isin(dataset.labels, unseen).any():
            raise UserError("No specimen belongs to an unseen class, so there is nothing to ask.")
        return unseen

    def _draw_unseen(self, dataset: Dataset, random: np.random.Generator) -> Indices:
        present = dataset.present
        if len(present) < 4:
            raise UserError(
                f"{self.name} needs 4 classes to hold some out, and has {len(present)} here. "
                "Validation holds classes out of the seen ones too: add classes."
            )
        return random.choice(present, max(2, len(present) // 4), replace=False)

    def _asked(self, dataset: Dataset, share: float) -> Mask:
        """The split's own seen queries, or a share of each class: at least one row, never all."""
        if dataset.holdouts and dataset.holdouts[0].asked is not None:
            return dataset.holdouts[0].asked
        random = self._random(dataset, 1)
        asked = np.zeros(len(dataset), bool)
        for rows in rows_by_label(dataset.labels, len(dataset.classes)):
            if share and len(rows) > 1:
                count = np.clip(round(share * len(rows)), 1, len(rows) - 1)
                asked[random.choice(rows, count, replace=False)] = True
        return asked


class _WithSeenQueries(Protocol):
    query_share: float = Field(0.2, gt=0, lt=1)

    def _rows(self, dataset: Dataset, unseen: Indices) -> tuple[Indices, Indices]:
        is_unseen = np.isin(dataset.labels, unseen)
        asked = self._asked(dataset, self.query_share) & ~is_unseen
        if not asked.any():
            raise UserError(
                f"{self.name} asks about seen classes too, but none has a specimen to spare. "
                "Testing needs a class with 2 specimens, and validation one with 3."
            )
        return np.flatnonzero(~(asked | is_unseen)), np.flatnonzero(asked | is_unseen)


class OpenSet(_WithSeenQueries):
    """Held-out species must be called new, and given their genus: `protocol=open_set`.

    Unless the dataset lists its unseen species, a third of each genus's are drawn, rounded down;
    where no genus has 3 species, one of each pair is. The queries are all their specimens, and some
    of every other species'. The candidates are the seen species, and a new species of each of their
    genera. This is our reconstruction of the split of Badirli et al.

    Parameters
    ----------
    seed : int, default=0
        Seeds the draw of whatever the dataset's own split does not fix.
    query_share : float in (0, 1), default=0.2
        The share of each seen class's specimens that become queries: at least one, and never all. A
        published split that fixes those queries takes its place.

    Examples
    --------
    >>> from zslab.data.protocols import OpenSet
    >>> from zslab.data.sources.simulator import Simulated
    >>> from zslab.runtime.cache import Cache
    >>> dataset = Simulated(genera=1, species=12).load(Cache())
    >>> task = OpenSet().trial(dataset).task
    >>> len(task.seen), len(task.genera), len(task.candidates)
    (8, 1, 9)
    """

    name = "open_set"

    def cut(self, dataset: Dataset) -> Cut:
        genus = self._genus(dataset)
        train, queries = self._rows(dataset, self._unseen(dataset))
        seen = np.unique(dataset.labels[train])
        new = dataset.classes.new_species(np.unique(genus[seen]))
        return Cut(train, queries, np.concatenate([seen, new]))

    def _truth(self, dataset: Dataset, cut: Cut) -> Indices:
        labels = dataset.labels[cut.queries]
        new = dataset.classes.new_species(self._genus(dataset)[labels])
        return np.where(np.isin(labels, cut.candidates), labels, new)

    def _draw_unseen(self, dataset: Dataset, random: np.random.Generator) -> Indices:
        """A third of each genus of 3 or more species; where there is none, one of each pair."""
        present = dataset.present
        genera = [present[rows] for rows in rows_by_label(self._genus(dataset)[present], 0)]
        divisor = min(3, max(map(len, genera)))
        if divisor < 2:
            raise UserError(
                "open_set holds out species that have a congener, and no genus has 2 species "
                "left here. Testing needs a genus with 2 species, and validation one with 3."
            )
        return np.concatenate([random.permutation(g)[: len(g) // divisor] for g in genera])

    @staticmethod
    def _genus(dataset: Dataset) -> Indices:
        if dataset.classes.genus is None:
            raise UserError(
                "open_set needs each class's genus, and this dataset has none. "
                "Add them, or use protocol=conventional or protocol=generalized."
            )
        return dataset.classes.genus


class Conventional(Protocol):
    """The queries and the candidates are the unseen classes alone: `protocol=conventional`.

    Unless the dataset lists its unseen classes, a quarter of all are drawn, and at least 2. Rows
    that a published split keeps for testing seen classes are not trained on.

    Parameters
    ----------
    seed : int, default=0
        Seeds the draw of whatever the dataset's own split does not fix.

    Examples
    --------
    >>> from zslab.data.protocols import Conventional
    >>> from zslab.data.sources.simulator import Simulated
    >>> from zslab.runtime.cache import Cache
    >>> dataset = Simulated(genera=1, species=12).load(Cache())
    >>> task = Conventional().trial(dataset).task
    >>> len(task.seen), len(task.unseen), len(task.candidates)
    (9, 3, 3)
    """

    name = "conventional"

    def cut(self, dataset: Dataset) -> Cut:
        unseen = self._unseen(dataset)
        if len(unseen) < 2:
            raise UserError(
                f"{dataset.classes.names[unseen[0]]} would be the only candidate, so always right. "
                "List 2 classes or more, or use protocol=generalized."
            )
        is_unseen = np.isin(dataset.labels, unseen)
        train = ~is_unseen & ~self._asked(dataset, share=0)
        return Cut(np.flatnonzero(train), np.flatnonzero(is_unseen), unseen)


class Generalized(_WithSeenQueries):
    """The queries and the candidates are of seen and unseen classes: `protocol=generalized`.

    The unseen classes are those of `Conventional`.

    Parameters
    ----------
    seed : int, default=0
        Seeds the draw of whatever the dataset's own split does not fix.
    query_share : float in (0, 1), default=0.2
        The share of each seen class's specimens that become queries: at least one, and never all. A
        published split that fixes those queries takes its place.

    Examples
    --------
    >>> from zslab.data.protocols import Generalized
    >>> from zslab.data.sources.simulator import Simulated
    >>> from zslab.runtime.cache import Cache
    >>> dataset = Simulated(genera=1, species=12).load(Cache())
    >>> task = Generalized().trial(dataset).task
    >>> len(task.seen), len(task.unseen), len(task.candidates)
    (9, 3, 12)
    """

    name = "generalized"

    def cut(self, dataset: Dataset) -> Cut:
        unseen = self._unseen(dataset)
        train, queries = self._rows(dataset, unseen)
        return Cut(train, queries, np.union1d(dataset.labels[train], unseen))


class Automatic(_WithSeenQueries):
    """Chooses a protocol to suit the dataset: `protocol=auto`.

    It is `Conventional` where the classes have attributes, and either have no genera or come with a
    list of unseen ones. Otherwise it is `OpenSet`.

    Parameters
    ----------
    seed : int, default=0
        Seeds the draw of whatever the dataset's own split does not fix.
    query_share : float in (0, 1), default=0.2
        As for `OpenSet`. `Conventional` asks about no seen class, and has no use for it.

    Examples
    --------
    >>> from zslab.data.protocols import Automatic
    >>> from zslab.data.sources.simulator import Simulated
    >>> from zslab.runtime.cache import Cache
    >>> dataset = Simulated(genera=1, species=12).load(Cache())
    >>> Automatic().suited_to(dataset)
    OpenSet(seed=0, query_share=0.2)
    """

    name = "auto"

    def suited_to(self, dataset: Dataset) -> Protocol:
        classes = dataset.classes
        zero_shot = classes.attributes is not None and (dataset.holdouts or classes.genus is None)
        return Conventional(seed=self.seed) if zero_shot else OpenSet(**dict(self))

    def cut(self, dataset: Dataset) -> Cut:
        return self.suited_to(dataset).cut(dataset)
