"""Watching a fit: curves for MLflow, and diagnostics that the model never hears of."""

import time
from collections.abc import Mapping

from zslab.data.task import Trial
from zslab.evaluate.diagnostics import Diagnostics
from zslab.experiment.tracking import Point, Run
from zslab.runtime.arrays import Array
from zslab.runtime.context import Observer

_SECONDS_BETWEEN_WRITES = 10


class Monitor(Observer):
    def __init__(self, run: Run, trial: Trial) -> None:
        self._run, self.diagnose = run, Diagnostics(trial)
        self._written, self._written_at = 0, time.monotonic()
        self.points: list[Point] = []
        self.diagnostics: dict[str, float] = {}  # the latest of each

    def log(self, step: int, values: Mapping[str, float]) -> None:
        self.points += [(name, float(value), step) for name, value in values.items()]
        if time.monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES:
            self.flush()

    def inspect(self, step: int, arrays: Mapping[str, Array]) -> None:
        found = self.diagnose(arrays)
        self.diagnostics |= found
        self.log(step, {f"diagnostic/{name}": value for name, value in found.items()})

    def flush(self) -> None:
        if self._written < len(self.points):
            self._run.log(points=self.points[self._written :])
        self._written, self._written_at = len(self.points), time.monotonic()
