"""What a job lends to its embedder and model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from zslab.runtime.arrays import Array
from zslab.runtime.cache import Cache


class Observer:
    """Is told how a fit is going, and gives nothing back. This one ignores it all."""

    def log(self, step: int, values: Mapping[str, float]) -> None:
        """Take points of training curves, such as a loss."""

    def inspect(self, step: int, arrays: Mapping[str, Array]) -> None:
        """Take a snapshot of the fit, for diagnostics that need the queries' labels."""


@dataclass(frozen=True)
class Context:
    """The defaults suit a notebook: the CPU, no cache, and nothing written."""

    seed: int = 0
    device: str = "cpu"
    trainer: Mapping[str, Any] = field(default_factory=dict)  # arguments of Lightning's Trainer
    cache: Cache = field(default_factory=Cache)
    checkpoints: Path | None = None  # a folder shared by all jobs, which outlives a killed one
    observer: Observer = field(default_factory=Observer)
    threads: int | None = None  # of torch while it trains; None leaves it as it is

    @property
    def chance(self) -> tuple[int, str, int | None]:
        """All that trained weights depend on beside their inputs: threads change the rounding."""
        return self.seed, self.device, self.threads
