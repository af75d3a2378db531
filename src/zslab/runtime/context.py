"""What a job lends to its embedder and model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from zslab.runtime.arrays import Array
from zslab.runtime.cache import Cache


class Observer:
    """Receives a fit's progress, and returns nothing to the fit. This base class ignores it."""

    def log(self, step: int, values: Mapping[str, float]) -> None:
        """Take points of training curves, such as a loss."""

    def inspect(self, step: int, arrays: Mapping[str, Array]) -> None:
        """Take a snapshot of the fit, for diagnostics that need the queries' labels."""


@dataclass(frozen=True)
class Context:
    """The surroundings of a fit. The defaults suit a notebook: the CPU, and nothing written.

    Attributes
    ----------
    seed : int
        The job's `seed`. The global generators are already seeded with it when `fit` is called.
    device : str
        "cpu", or a CUDA device such as "cuda:0".
    trainer : mapping
        The arguments of Lightning's Trainer that the user gave, callbacks included.
    cache : Cache
        Where values that are slow to compute may be kept.
    checkpoints : Cache
        Where an unfinished training is kept, so that it can be resumed.
    observer : Observer
        Where training curves go.
    threads : int or None
        The number of torch's threads in training. None leaves it as it is.
    folder : Path or None
        Where Lightning's callbacks, loggers and profilers write.
    is_tuning : bool
        Whether this fit is on an inner task, and only serves to choose settings.
    """

    seed: int = 0
    device: str = "cpu"
    trainer: Mapping[str, Any] = field(default_factory=dict)
    cache: Cache = field(default_factory=Cache)
    checkpoints: Cache = field(default_factory=Cache)
    observer: Observer = field(default_factory=Observer)
    threads: int | None = None
    folder: Path | None = None
    is_tuning: bool = False

    @property
    def training_key(self) -> tuple[object, ...]:
        """All that trained weights depend on beside their inputs. Threads change the rounding."""
        return self.seed, self.device, self.threads, self.trainer

    def for_tuning(self) -> Self:
        """The context of a fit whose curves are not the job's."""
        return replace(self, observer=Observer(), is_tuning=True)
