"""A sweep: score every job on validation, then refit and test each winner once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from zslab.experiment import results
from zslab.experiment.comparison import Comparison
from zslab.experiment.config.plan import Job, Plan
from zslab.experiment.job import batches, run_batch
from zslab.experiment.launch import LauncherError, launch
from zslab.experiment.page import write_report
from zslab.experiment.results import Result
from zslab.experiment.summary import Outcome, describe_sweep, write_tables
from zslab.experiment.tracking.naming import job_name
from zslab.experiment.tracking.parent import FinishedSweep, send_sweep, start_sweep
from zslab.experiment.tracking.tracker import Tracker
from zslab.experiment.winners import leaderboards
from zslab.experiment.workspace import Workspace
from zslab.runtime.folder import Folder
from zslab.runtime.locations import SERIES, SUBMITIT


def run_sweep(plan: Plan, workspace: Workspace, tracker: Tracker) -> tuple[list[Result], list[str]]:
    """Returns every job's result, and the labels of the winning jobs on validation."""
    start_sweep(plan, tracker)
    validated = _validate(plan, workspace, tracker)
    plan = replace(plan, jobs=[result.job for result in validated])  # A search's are now known.

    boards = leaderboards(validated)
    winners = [result.job for board in boards for result in board.winner.results]
    finalists = [plan.as_winner(job) for job in winners]
    with suppress(OSError):  # The disk may be full, and the results so far are still to be shown.
        _keep_only(plan, [*plan.jobs, *finalists])  # An earlier attempt may have had other winners.
    tested = run_jobs(plan, finalists, workspace, tracker)

    passed = {result.job.number: result for result in tested if result.metrics}
    outcomes = [
        Outcome(board, [passed[n] for r in board.winner.results if (n := r.job.number) in passed])
        for board in boards
    ]
    comparison = Comparison.of(outcomes, workspace)
    print(describe_sweep(outcomes))
    if comparison.has_several_methods:
        print(f"\n{comparison.text()}")
    done, best = validated + tested, [job.label for job in winners]
    files = _summarise(plan, outcomes, comparison, [result for result in done if result.error])
    finished = FinishedSweep(plan, done, outcomes, comparison, files)
    tracker.settle(lambda: send_sweep(finished, workspace, tracker))
    return done, best


def _validate(plan: Plan, workspace: Workspace, tracker: Tracker) -> list[Result]:
    """The results on validation of a grid's jobs, or of a search's trials."""
    if plan.search is None:
        _keep_only(plan, [*plan.jobs, *map(plan.as_winner, plan.jobs)])
        return run_jobs(plan, plan.jobs, workspace, tracker)
    from zslab.experiment.search import run_search  # Optuna is slow to import.

    folder = Folder(plan.folder)
    folder.clear(keep=[SERIES, *(name for name in folder.names() if _is_not_summary(plan, name))])

    def run_round(jobs: Sequence[Job]) -> list[Result]:
        for job in jobs:
            folder.subfolder(job.folder.relative_to(plan.folder).as_posix())
        return run_jobs(plan, jobs, workspace, tracker)

    return run_search(plan.search, plan.jobs, workspace, run_round)


def _is_not_summary(plan: Plan, name: str) -> bool:
    return "/" in name or (plan.folder / name).is_dir()


def run_jobs(
    plan: Plan, jobs: Sequence[Job], workspace: Workspace, tracker: Tracker
) -> list[Result]:
    """The result of each job. Those that an earlier attempt finished are not run again."""
    done, pending = [], []
    for job in jobs:
        if result := results.finished_result(job, tracker.series):
            print(f"Skipped job {job.number} ({job_name(job)}): it had finished.")
            done.append(result)
        else:
            pending.append(job)
    try:
        groups = launch(
            plan, batches(pending, workspace), lambda batch: run_batch(batch, workspace, tracker)
        )
        done += (result for group in groups for result in group)
    except LauncherError as error:  # What the other workers finished is in their folders.
        done += (
            results.finished_result(job, tracker.series) or Result(job, error=str(error))
            for job in pending
        )
    return sorted(done, key=lambda result: result.job.number)


def _keep_only(plan: Plan, jobs: Sequence[Job]) -> None:
    """Make the jobs' folders the sweep's only content, beside the launcher's and the user's."""
    folder = Folder(plan.folder)
    names = [job.folder.relative_to(plan.folder).as_posix() for job in jobs]
    logs = (name for name in folder.names() if name.startswith(f"{SUBMITIT}/"))
    folder.clear(keep={SERIES, *names, *logs})
    for name in set(names) - set(folder.names()):
        folder.subfolder(name)


def _summarise(
    plan: Plan, outcomes: Sequence[Outcome], comparison: Comparison, failed: Sequence[Result]
) -> list[Path]:
    """Write the sweep's tables, plots and report, and return their paths."""
    from zslab.experiment.plots import plot_sweep  # Matplotlib is slow to import.

    folder = Folder(plan.folder)
    metrics = outcomes[0].metrics if len(outcomes) == 1 else {}
    files: list[Path] = []
    try:
        if outcomes:
            files, plots = write_tables(folder, outcomes), plot_sweep(folder, outcomes)
            files += comparison.write(folder) if comparison.has_several_methods else []
            files += [*plots, write_report(plan, outcomes, comparison, failed, plots)]
        if metrics:
            source = outcomes[0].leaderboard.winner.job.config.dataset
            results.write_metrics(folder, metrics, source.simulated)
    except OSError:
        if not failed:  # Otherwise the list of failed jobs names the cause, and says more.
            raise
    return files
