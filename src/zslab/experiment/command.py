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
from zslab.experiment.tracking.naming import experiment_name, setting_name, title
from zslab.experiment.tracking.records import record_of, send_missing
from zslab.experiment.tracking.store import store_uri
from zslab.experiment.tracking.tracker import Record, tracking
from zslab.experiment.workspace import Workspace
from zslab.runtime.errors import UserError, first_few
from zslab.runtime.folder import Folder
from zslab.runtime.locations import shown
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
    def runs(self) -> "pd.DataFrame":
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
    return _execute(without_idle_settings(planned, workspace), workspace, announce=True)


def run_or_reuse(planned: Plan, workspace: Workspace) -> Path:
    """The folder of the command's results, which is that of an earlier run if it still holds."""
    check_plan(planned, workspace)
    series = Series.of(planned, workspace, _destination(planned))
    if folder := series.finished_folder(workspace.fresh_from):
        print(f"Reusing {title(planned.jobs)}, already finished in {shown(folder)}")
        return folder
    return _execute(planned, workspace, announce=False).folder


def _execute(planned: Plan, workspace: Workspace, announce: bool) -> RunResult:
    uri, experiment = destination = _destination(planned)
    series = Series.of(planned, workspace, destination)
    with (
        series.attempt(planned, workspace.fresh_from) as series_id,
        tracking(uri, experiment, series_id, planned.folder) as tracker,
    ):
        if planned.is_sweep:
            done, best = run_sweep(planned, workspace, tracker)
        else:
            done, best = run_jobs(planned, planned.jobs, workspace, tracker), []
            if not done[0].error:
                print(f"{title(planned.jobs)}; {describe_test(done)}")
            tracker.settle(lambda: send_missing(done, workspace, tracker))
        problems = [_describe_failures(done, planned), tracker.describe_outage()]
        if not any(problems):
            series.finish(series_id)
    if announce:
        print(f"\nResults are in {shown(planned.folder)}.")
    if any(problems):
        raise UserError("\n".join(filter(None, problems)))
    if announce:
        print(tracker.describe_destination())
    records = [record_of(result, workspace, result.job.label in best) for result in done]
    return RunResult(
        planned.folder, results.read_json(Folder(planned.folder), results.METRICS), records
    )


def _destination(planned: Plan) -> tuple[str, str]:
    return store_uri(planned.jobs[0].config.tracking.uri), experiment_name(planned.jobs)


def _describe_failures(done: Sequence[Result], planned: Plan) -> str:
    by_error: dict[str, list[Job]] = {}
    for result in done:
        if result.error:
            by_error.setdefault(result.error, []).append(result.job)
    if not by_error:
        return ""
    if not planned.is_sweep:
        return f"{done[0].error}\nDetails are in {shown(planned.folder / results.ERROR)}."
    lines = [f"{sum(map(len, by_error.values()))} failed, and the other jobs' results stand:"]
    for error, jobs in by_error.items():
        names = (f"{job.number} ({setting_name(job.varied)})" for job in jobs)
        lines.append(f"  job {first_few(names, 3)}: {error}")
    advice = f"Each has an error.txt under {shown(planned.folder)}. The same command retries them."
    return "\n".join([*lines, advice])


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(redact(message))
