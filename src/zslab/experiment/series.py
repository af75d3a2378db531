"""A series: the attempts at one command, from the first to the one that leaves nothing undone."""

import json
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from zslab.experiment import format_1, results
from zslab.experiment.config.plan import Plan
from zslab.experiment.workspace import Workspace, data_order
from zslab.identify.folder import MANIFEST, check_target
from zslab.runtime.code import code_digest
from zslab.runtime.digest import digest
from zslab.runtime.errors import UserError
from zslab.runtime.files import atomic
from zslab.runtime.folder import Folder, FolderInUse
from zslab.runtime.locations import (
    COMPARISONS,
    OUTPUTS,
    RANKING,
    REPORT,
    SAVED_MODEL,
    SERIES,
    WINNERS,
    shown,
)

_NOT_IN_KEY = ("dataset", "name", "tracking", "cache")  # The data counts by its content.
_COMPUTING_MODULES = ("zslab.experiment.job", "zslab.experiment.winners")


@dataclass(frozen=True)
class Series:
    """The latest series of a command, which is kept in a small file under multirun_outputs."""

    file: Path

    @classmethod
    def of(cls, plan: Plan, workspace: Workspace, destination: object) -> Series:
        """The file is named by all that results depend on, and by the store that they go to."""
        jobs = []
        for job in sorted(plan.jobs, key=data_order):
            settings = {name: value for name, value in job.config if name not in _NOT_IN_KEY}
            if not job.config.trains:  # Otherwise a machine with other cores could not resume.
                settings["trainer"] = job.config.trainer.model_copy(update={"threads": None})
            data = (workspace.data_hash(job), job.config.cache.dir is None)  # Timings differ.
            jobs.append((job.number, job.method, job.varied, settings, data))
        code = [code_digest(module) for module in _COMPUTING_MODULES]
        search = plan.search and (plan.search.settings, repr(plan.search.intervals))
        key = digest(code, plan.is_sweep, jobs, search, destination)
        return cls(OUTPUTS.absolute() / ".commands" / f"{key}.json")

    def finished_folder(self, since: int) -> Path | None:
        """Where the command's results are, if it finished after `since` and they are intact."""
        state = self._state()
        if state.get("finished", -1) >= since and (folder := _folder_of(state)):
            return folder.path if folder.is_whole() else None
        return None

    @contextmanager
    def attempt(self, plan: Plan, since: int) -> Iterator[str]:
        """Claim the command's folder, and yield the id of the series.

        An unfinished series is taken up with the results that it has. Otherwise the folder is
        cleared of what an earlier command wrote there.
        """
        folder = Folder(plan.folder)
        _check_files(plan)
        with folder.locked():
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.file.with_name("lock")):
                state = self._state()
                is_open = state and "finished" not in state and state["started"] >= since
                if not (is_open and _take_up(state, folder)):
                    state = {"id": uuid.uuid4().hex, "started": time.time_ns()}
                    folder.clear()
                    folder.write_text(SERIES, state["id"])
                self._save(state | {"folder": str(shown(plan.folder))})
            yield state["id"]

    def finish(self, series: str) -> None:
        with FileLock(self.file.with_name("lock")):
            if (state := self._state()).get("id") == series:
                self._save(state | {"finished": time.time_ns()})

    def _state(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return json.loads(self.file.read_bytes())
        return {}

    def _save(self, state: dict[str, Any]) -> None:
        with atomic(self.file) as scratch:
            scratch.write_text(json.dumps(state), "ascii")


def _folder_of(state: dict[str, Any]) -> Folder | None:
    """The series' folder, unless another command has used it since."""
    folder = Folder(Path(state["folder"]).absolute())
    is_its_own = folder.owns(SERIES) and (folder.path / SERIES).read_text("ascii") == state["id"]
    return folder if is_its_own else None


def _take_up(state: dict[str, Any], folder: Folder) -> bool:
    """Bring the series' results into `folder`. That fails if it is still running elsewhere."""
    if (earlier := _folder_of(state)) and earlier.path.samefile(folder.path):
        return True
    try:
        with earlier.locked() if earlier else nullcontext():
            folder.clear()
            if earlier:
                earlier.copy_to(folder)
    except FolderInUse:
        return False
    folder.write_text(SERIES, state["id"])
    return True


def _check_files(plan: Plan) -> None:
    """Refuse, before anything is cleared or computed, to write over a file of the user's."""
    if (plan.folder / MANIFEST).exists() and MANIFEST in Folder(plan.folder).names():
        raise UserError(f"{shown(plan.folder)} holds a saved model. Choose another folder.")
    format_1.adopt(plan.folder)
    jobs = plan.jobs
    if plan.is_sweep:
        plots = (plot.name for plot in plan.folder.glob("sweep*.png") if _is_plot(plot))
        tables = COMPARISONS if len({job.method for job in jobs}) > 1 else ()
        Folder(plan.folder).check([WINNERS, RANKING, REPORT, results.METRICS, *tables, *plots])
        if plan.search:  # Any of these numbers may be given to a trial.
            numbers = range(len(jobs) * plan.search.settings.trials)
            jobs = [replace(jobs[0], number=n, folder=plan.folder / str(n)) for n in numbers]
        jobs = [*jobs, *map(plan.as_winner, jobs)]
    for job in jobs:
        if job.folder.exists():
            format_1.adopt(job.folder)
            Folder(job.folder).check(results.expected_files(job))
            if job.stage == "test" and job.config.save_model:
                check_target(job.folder / SAVED_MODEL)


def _is_plot(path: Path) -> bool:
    return path.stem == "sweep" or path.stem.removeprefix("sweep_").isdecimal()
