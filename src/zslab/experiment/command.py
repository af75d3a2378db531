"""`zslab run` and `zslab.run`: check everything, then run one job or a sweep."""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from zslab.experiment import results
from zslab.experiment.arguments import add_run_arguments
from zslab.experiment.checks import check_plan, without_idle_settings
from zslab.experiment.config.plan import Job, Plan, plan
from zslab.experiment.results import Result
from zslab.experiment.series import Series
from zslab.experiment.summary import describe_test
from zslab.experiment.sweep import run_jobs, run_sweep
from zslab.experiment.tracking.naming import data_names, job_name, title
from zslab.experiment.tracking.records import record_of, send_missing
from zslab.experiment.tracking.store import Experiment, check_experiment, store_uri
from zslab.experiment.tracking.tracker import Record, Tracker, tracking
from zslab.experiment.workspace import Workspace
from zslab.runtime.errors import UserError, first_few
from zslab.runtime.folder import Folder
from zslab.runtime.locations import REPORT, shown
from zslab.runtime.secrets import redact

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class RunResult:
    """What `zslab.run` returns. `zslab.load(result.folder)` opens the tested model.

    Attributes
    ----------
    folder : Path
        The folder of the job or the sweep.
    metrics : dict
        The content of its metrics.json. It is empty for a sweep with several winners.
    runs : DataFrame
        A row for each job on validation and for each test, with the columns of `zslab.results`.
    """

    folder: Path
    metrics: dict[str, Any]
    _records: Sequence[Record]

    @cached_property
    def runs(self) -> pd.DataFrame:
        from zslab.experiment.tracking.frames import frame_of_records  # pandas is slow to import.

        return frame_of_records(self._records)

    def __repr__(self) -> str:
        return f"RunResult(folder={str(self.folder)!r}, metrics={self.metrics})"


def run(overrides: Iterable[object] = ()) -> RunResult:
    """Run a job or a sweep, as `zslab run` does, and print its summary.

    Parameters
    ----------
    overrides : list of str
        The words that would follow `zslab run`, with any `-m` and `--config-dir DIR`.

    Raises
    ------
    UserError
        If a setting or a file is refused, if a job fails, or if the store lacks results at the
        end. What did finish is in the folder, and the same call goes on from there.

    Examples
    --------
    >>> import zslab
    >>> result = zslab.run(["-m", "model=ridge", "model.strength=0.1,1"])  # doctest: +ELLIPSIS
    ridge on simulated: the best 2 of 2 on validation...
    >>> list(result.runs["stage"])
    ['val', 'val', 'test']
    >>> result.metrics["test/unseen"] > 50
    True
    """
    if isinstance(overrides, str):
        raise UserError('Give zslab.run a list of words, such as ["-m", "model.s=1,5"].')
    parser = _Parser("zslab.run", add_help=False)
    add_run_arguments(parser)
    words = parser.parse_intermixed_args([str(word) for word in overrides])
    return run_plan(plan(words.overrides, words.multirun, words.config_dir))


def run_plan(planned: Plan) -> RunResult:
    workspace = Workspace()
    check_plan(planned, workspace)
    planned = without_idle_settings(planned, workspace)
    done, best, tracker = _execute(planned, workspace)
    if not all(result.error for result in done):
        report = f", and {REPORT} there sums them up" * planned.is_sweep
        print(f"\nResults are in {shown(planned.folder)}{report}.")
    if problems := [*filter(None, (_describe_failures(done, planned), tracker.describe_outage()))]:
        raise UserError("\n".join(problems))
    print(tracker.describe_destination())
    records = [record_of(result, workspace, result.job.label in best) for result in done]
    metrics = results.read_json(Folder(planned.folder), results.METRICS)
    return RunResult(planned.folder, metrics, records)


class Runner:
    """Runs a succession of commands, and reuses the results of those that finished before.

    Once the store has failed, later commands do not wait for it. `outage` then says why.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.outage = workspace, ""

    def folder(self, planned: Plan) -> Path:
        """The folder of the command's results, which is an earlier run's if that still holds."""
        check_plan(planned, self.workspace)
        series = Series.of(planned, self.workspace, _destination(planned))
        if folder := series.finished_folder(self.workspace.fresh_from):
            print(f"Reusing {title(planned.jobs)}, already finished in {shown(folder)}")
            return folder
        done, _, tracker = _execute(planned, self.workspace, self.outage)
        self.outage = self.outage or tracker.describe_outage()
        if failures := _describe_failures(done, planned):
            raise UserError(failures)
        return planned.folder


def _execute(
    planned: Plan, workspace: Workspace, known_outage: str = ""
) -> tuple[list[Result], list[str], Tracker]:
    """Returns what `run_sweep` does, and the tracker as the command left it."""
    uri, experiment = destination = _destination(planned)
    series = Series.of(planned, workspace, destination)
    if experiment.id and not known_outage:
        check_experiment(uri, experiment)
    with (
        series.attempt(planned, workspace.fresh_from) as series_id,
        tracking(uri, experiment, series_id, planned.folder, known_outage) as tracker,
    ):
        if planned.is_sweep:
            done, best = run_sweep(planned, workspace, tracker)
        else:
            done, best = run_jobs(planned, planned.jobs, workspace, tracker), []
            if done[0].metrics:
                print(f"{title(planned.jobs)}; {describe_test(done)}")
            tracker.settle(lambda: send_missing(done, workspace, tracker))
        if not (tracker.outage() or any(result.error for result in done)):
            series.finish(series_id)
    return done, best, tracker


def _destination(planned: Plan) -> tuple[str, Experiment]:
    named = planned.jobs[0].config.tracking
    return store_uri(named.uri), Experiment.chosen(named.experiment, data_names(planned.jobs))


def _describe_failures(done: Sequence[Result], planned: Plan) -> str:
    by_error: dict[str, list[Job]] = {}
    for result in done:
        if result.error:
            by_error.setdefault(result.error, []).append(result.job)
    if not by_error:
        return ""
    if not planned.is_sweep:
        file = shown(planned.folder / results.ERROR)
        return f"{done[0].error}" + f"\nDetails are in {file}." * file.exists()
    lines = [f"{sum(map(len, by_error.values()))} failed, and the other jobs' results stand:"]
    for error, jobs in by_error.items():
        names = (f"{job.number} ({job_name(job)})" for job in jobs)
        lines.append(f"  job {first_few(names, 3)}: {error}")
    has_details = any((result.job.folder / results.ERROR).exists() for result in done)
    details = f"Details are in each one's error.txt, under {shown(planned.folder)}. " * has_details
    return "\n".join([*lines, f"{details}The same command retries them."])


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(redact(message))
