"""Labelled specimens, their views, and what is known of their classes."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from zslab.runtime.arrays import Array, Floats, Indices, Mask, texts
from zslab.runtime.cache import Cache
from zslab.runtime.settings import Settings

# Each view has a row per specimen: "barcodes" holds str, "images" holds Path, others are vectors.
Views = dict[str, Array]


def take(views: Views, rows: Indices | Mask | slice) -> Views:
    return {name: view[rows] for name, view in views.items()}


def count_rows(views: Views) -> int:
    return len(next(iter(views.values())))


@dataclass(frozen=True)
class Classes:
    """The classes' names and side information.

    An *answer* is an integer: a class's index, or `new_species(g)` for one of genus g.
    """

    names: Array  # (classes,)
    genus: Indices | None = None  # (classes,) index into `genera`
    genera: Array | None = None  # (genera,) names; two families may each have one of the same name
    attributes: Floats | None = None  # (classes, dimensions)
    sentences: Array | None = None  # (classes,) one to a line; a job encodes them as attributes

    def __len__(self) -> int:
        return len(self.names)

    def new_species(self, genus: Indices) -> Indices:
        return len(self) + genus

    def answer_names(self) -> Array:
        genera = () if self.genera is None else self.genera
        return texts([*self.names, *(f"new species of {genus}" for genus in genera)])


@dataclass(frozen=True)
class Holdout:
    """A published or requested split."""

    unseen: Indices  # classes kept out of training
    asked: Mask | None = None  # (rows,) the seen classes' queries, where the split fixes them


@dataclass(frozen=True)
class Dataset:
    ids: Array  # (rows,)
    labels: Indices  # (rows,) index into `classes`
    classes: Classes
    views: Views
    holdouts: tuple[Holdout, ...] = ()  # the test split, then validation's; missing ones are drawn
    remarks: tuple[str, ...] = ()  # for the user: what was left out

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Indices) -> Self:
        holdouts = tuple(
            Holdout(holdout.unseen, None if holdout.asked is None else holdout.asked[rows])
            for holdout in self.holdouts
        )
        return replace(
            self,
            ids=self.ids[rows],
            labels=self.labels[rows],
            views=take(self.views, rows),
            holdouts=holdouts,
        )

    @property
    def present(self) -> Indices:
        """The classes that have specimens, in order."""
        return np.unique(self.labels)


class Source(Settings):
    """Where a dataset comes from: what a `dataset` config names."""

    screened: ClassVar[bool] = False  # True: barcodes that do not align are left out

    @property
    @abstractmethod
    def name(self) -> str:
        """What runs and tables call this data."""

    @property
    def simulated(self) -> bool:
        return False

    def is_present(self) -> bool:
        """Whether loading needs no download."""
        return True

    @abstractmethod
    def load(self, cache: Cache) -> Dataset: ...


def file_name(path: Path) -> str:
    """What to call a dataset after its file: "insects" for insects.tsv.gz."""
    return Path(path.resolve().name.removesuffix(".gz")).stem
