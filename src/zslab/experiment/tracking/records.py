"""A job's run in MLflow, which is always made from the job's folder."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from zslab.experiment import results
from zslab.experiment.config.plan import Job
from zslab.experiment.results import Result
from zslab.experiment.tracking.naming import data_name, job_params, job_tags, run_name
from zslab.experiment.tracking.tracker import Record, Tracker
from zslab.experiment.workspace import Workspace
from zslab.runtime.errors import UserError
from zslab.runtime.files import read_table
from zslab.runtime.folder import Folder
from zslab.runtime.locations import CONFIG, SAVED_MODEL

_MEASURED = ("seconds/", "learnt/", "hubness")  # the details that are logged as metrics


def start_job(job: Job, workspace: Workspace, tracker: Tracker) -> dict[str, Any]:
    """Open the job's run. Returns its tags and series, and its id if the store answered."""
    tags = job_tags(job, workspace)
    run_id = tracker.start(job.label, run_name(job), tags)
    return tags | {"series": tracker.series, "run_id": run_id}


def send_job(result: Result, workspace: Workspace, tracker: Tracker) -> None:
    tracker.send(result.job.label, record_of(result, workspace))


def send_missing(done: Sequence[Result], workspace: Workspace, tracker: Tracker) -> None:
    """Send each result that the store lacks, because it was away or the run was deleted."""
    for result in done:
        job, folder = result.job, Folder(result.job.folder)
        if tracker.status(job.label) != ("FAILED" if result.error else "FINISHED"):
            if details := results.read_json(folder, results.DETAILS):
                with suppress(OSError, UserError):
                    folder.write_json(results.DETAILS, details | start_job(job, workspace, tracker))
            send_job(result, workspace, tracker)


def record_of(result: Result, workspace: Workspace, is_best: bool = False) -> Record:
    job, folder = result.job, Folder(result.job.folder)
    tags = job_tags(job, workspace) | ({"best": "true"} if is_best else {})
    params, datasets = job_params(job, workspace), datasets_of([job], workspace)
    if result.error:
        tags["error"] = result.error
        return Record(run_name(job), "FAILED", tags, params, datasets=datasets)
    details, written = results.read_json(folder, results.DETAILS), folder.names()
    if d := details.get("d"):
        numbers = job.config.model.numbers(d)
        params |= {"d": d} | {f"model.{name}_number": value for name, value in numbers.items()}
    curves = read_table(job.folder / results.CURVES) if results.CURVES in written else []
    return Record(
        run_name(job),
        "FINISHED",
        tags,
        params,
        result.metrics | {k: v for k, v in details.items() if k.startswith(_MEASURED)},
        [(row["name"], float(row["value"]), int(row["step"])) for row in curves],
        [job.folder / name for name in (CONFIG, *results.HEADERS) if name in written],
        job.folder / SAVED_MODEL if SAVED_MODEL in written else None,
        details.get("run_id"),
        datasets,
    )


def datasets_of(jobs: Sequence[Job], workspace: Workspace) -> dict[str, str]:
    """The name of each readable dataset, by its hash."""
    one_of_each = {job.config.dataset: job for job in jobs if not workspace.data_error(job)}
    return {workspace.data_hash(job): data_name(job) for job in one_of_each.values()}
