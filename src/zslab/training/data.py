"""Training batches that follow from the seed and the epoch, so that a resumed fit repeats."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule

from zslab.runtime.arrays import Array, Indices, chunks, rows_by_label

_VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Batches:
    """What Lightning takes for a dataloader: an iterable of known length."""

    produce: Callable[[], Iterator[Any]]
    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Any]:
        return self.produce()


class LabelledRows(LightningDataModule):
    """Batches of (rows, labels), shuffled anew in each epoch.

    `augment` may change a training batch's rows, with the epoch's random generator.
    """

    def __init__(
        self,
        rows: Array,
        labels: Indices,
        split: tuple[Indices, Indices],
        batch_size: int,
        seed: int,
        augment: Callable[[Array, np.random.Generator], Array] | None = None,
    ) -> None:
        super().__init__()
        self.rows, self.labels, (self.training, self.validation) = rows, labels, split
        self.batch_size, self.seed, self.augment = batch_size, seed, augment

    def train_dataloader(self) -> Batches:
        parts = chunks(len(self.training), self.batch_size)

        def shuffled() -> Iterator[Any]:
            assert self.trainer
            is_fixed = self.trainer.overfit_batches > 0  # type: ignore[attr-defined]
            random = np.random.default_rng(
                [self.seed, 0 if is_fixed else self.trainer.current_epoch]
            )
            order = random.permutation(self.training)
            yield from self._batches((order[part] for part in parts), random)

        return Batches(shuffled, len(parts))

    def val_dataloader(self) -> Any:
        parts = [self.validation[part] for part in chunks(len(self.validation), self.batch_size)]
        return Batches(lambda: self._batches(parts), len(parts)) if parts else []

    def _batches(
        self, parts: Iterable[Indices], random: np.random.Generator | None = None
    ) -> Iterator[Any]:
        for part in parts:
            rows = self.rows[part]
            rows = self.augment(rows, random) if self.augment and random else rows
            yield torch.from_numpy(rows), torch.from_numpy(self.labels[part]).long()


def validation_split(labels: Indices, seed: int) -> tuple[Indices, Indices]:
    """Training rows, and a tenth of each class for validation: at least one row, never all."""
    random, held = np.random.default_rng(seed), np.zeros(len(labels), bool)
    for rows in rows_by_label(labels, 0):
        count = min(max(1, round(_VALIDATION_SHARE * len(rows))), len(rows) - 1)
        held[random.permutation(rows)[:count]] = True
    return np.flatnonzero(~held), np.flatnonzero(held)
