"""A planned command, run when its results are first wanted."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from zslab.data.dataset import Dataset
from zslab.data.task import Task, Trial
from zslab.experiment import results
from zslab.experiment.command import Runner
from zslab.experiment.config.plan import Job, Plan
from zslab.experiment.workspace import Workspace
from zslab.runtime.files import read_table
from zslab.runtime.locations import WINNERS


@dataclass(frozen=True)
class PlannedRun:
    plan: Plan
    runner: Runner

    @property
    def workspace(self) -> Workspace:
        return self.runner.workspace

    @property
    def job(self) -> Job:
        return self.plan.jobs[0]

    @property
    def dataset(self) -> Dataset:
        return self.workspace.dataset(self.job)

    @property
    def trial(self) -> Trial:
        return self.workspace.trial(self.job, "test")

    @cached_property
    def embedded(self) -> Task:
        return self.workspace.embed(self.job, "test", self.workspace.context(self.job))[1]

    @cached_property
    def folder(self) -> Path:
        return self.runner.folder(self.plan)

    def rows(self, name: str) -> list[dict[str, str]]:
        return read_table(self.folder / name)

    def facts(self) -> dict[str, float | str]:
        """Metrics and details; of a sweep also its winner's settings, and the values `tried/`."""
        files = (self.folder / name for name in (results.DETAILS, results.METRICS))
        facts = {k: v for f in files if f.exists() for k, v in json.loads(f.read_bytes()).items()}
        if self.plan.is_sweep:
            winner = self.rows(WINNERS)[0]
            facts |= {key: winner[key] for key in self.job.varied}
            facts |= {f"tried/{key}": self._tried(key) for key in self.job.varied}
        return facts

    def _tried(self, key: str) -> str:
        """A swept key's values, or the ends of its interval."""
        if self.plan.search and (interval := self.plan.search.intervals.get(key)):
            return f"{interval.at(0)} to {interval.at(1)}"
        return ", ".join(dict.fromkeys(job.varied[key] for job in self.plan.jobs))
