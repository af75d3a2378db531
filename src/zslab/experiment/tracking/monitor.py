"""Watching a fit: curves for MLflow, and diagnostics that the model never hears of."""

import time
from collections.abc import Callable, Mapping, Sequence

from zslab.data.task import Trial
from zslab.evaluate.diagnostics import REPORTED, Diagnostics
from zslab.runtime.arrays import Array
from zslab.runtime.context import Observer

Point = tuple[str, float, int]  # a curve's name, value and step

_SECONDS_BETWEEN_WRITES = 10


class Monitor(Observer):
    """Keeps every point, and hands the new ones to `stream` now and then."""

    def __init__(self, trial: Trial, stream: Callable[[Sequence[Point]], None]) -> None:
        self.diagnostics, self._stream = Diagnostics(trial), stream
        self.points: list[Point] = []
        self._latest: dict[str, float] = {}
        self._streamed, self._streamed_at = 0, time.monotonic()

    def log(self, step: int, values: Mapping[str, float]) -> None:
        self.points += [(name, float(value), step) for name, value in values.items()]
        if time.monotonic() - self._streamed_at > _SECONDS_BETWEEN_WRITES:
            self._stream(self.points[self._streamed :])
            self._streamed, self._streamed_at = len(self.points), time.monotonic()

    def inspect(self, step: int, arrays: Mapping[str, Array]) -> None:
        found = self.diagnostics(arrays)
        self._latest |= found
        self.log(step, {f"diagnostic/{name}": value for name, value in found.items()})

    def metrics(self) -> dict[str, float]:
        """The diagnostics that join a job's metrics."""
        return {name: value for name, value in self._latest.items() if name in REPORTED}

    def last(self) -> dict[str, float]:
        """The last point of each curve."""
        return {f"last/{name}": value for name, value, _ in self.points}
