"""`zslab run`: check everything, then run one job or a sweep."""

from collections.abc import Sequence
from pathlib import Path

from zslab.experiment import outputs
from zslab.experiment.clerk import ahead
from zslab.experiment.head_start import head_start
from zslab.experiment.job import Result, Runner
from zslab.experiment.locations import WINNERS
from zslab.experiment.naming import data_name, experiment_name, setting_name, title
from zslab.experiment.plan import Job, Plan
from zslab.experiment.store import create_database, load_mlflow, store_uri
from zslab.experiment.summary import describe_sweep, describe_test
from zslab.experiment.sweep import run_sweep
from zslab.experiment.tracking import tracking
from zslab.experiment.workspace import Workspace, data_order
from zslab.runtime.digest import code_version, digest
from zslab.runtime.errors import UserError, first_few

_NOT_IN_KEY = ("dataset", "name", "tracking", "cache")  # data counts by its content


def run(plan: Plan, workspace: Workspace | None = None, reuse: bool = False) -> Path:
    """Returns the folder of results. With `reuse`, that of the same finished command will do."""
    workspace, jobs = workspace or Workspace(), plan.jobs
    uri = store_uri(jobs[0].config.tracking.uri)
    ahead(load_mlflow)
    _check(plan, workspace)
    ahead(create_database, uri)
    tags = {"zslab.key": _key(plan, workspace)}
    with head_start(plan, workspace), tracking(uri, experiment_name(jobs)) as tracker:
        for earlier in tracker.find(tags) if reuse else []:
            folder = Path(earlier.tags["folder"])
            marker = folder / (WINNERS if plan.is_sweep else outputs.METRICS)
            if earlier.status == "FINISHED" and marker.exists():
                print(f"Reusing {title(jobs)}, already finished in {_shown(folder)}")
                return folder
        if plan.is_sweep:
            results, outcomes = run_sweep(plan, workspace, tracker, tags)
            print(describe_sweep(outcomes))
        else:
            results = Runner(workspace, tracker, tags).run(jobs)
            if not results[0].error:
                print(f"{title(jobs)}; {describe_test(results)}")
    if failed := [result for result in results if result.error]:
        raise UserError(_describe_failures(failed, plan))
    if not reuse:
        print(f"\nResults are in {_shown(plan.folder)}. Compare runs with `zslab ui`.")
    return plan.folder


def _check(plan: Plan, workspace: Workspace) -> None:
    """Refuse settings that do not suit the data. One bad dataset of several fails only its jobs."""
    errors = []
    remarks: dict[str, None] = {}
    for job in sorted(plan.jobs, key=data_order):
        if error := workspace.data_error(job):
            errors.append(error)
            continue
        for stage in {job.stage, "test"}:
            workspace.check(job, stage)
        remarks |= dict.fromkeys(f"{data_name(job)}: {r}" for r in workspace.dataset(job).remarks)
    if len(errors) == len(plan.jobs):
        raise errors[0]
    if plan.in_process:
        plan.jobs[0].config.trainer.device()
    for remark in remarks:
        print(remark)


def _key(plan: Plan, workspace: Workspace) -> str:
    """A hash of all that the results depend on, timings included."""
    parts = []
    for job in sorted(plan.jobs, key=data_order):
        settings = {name: value for name, value in job.config if name not in _NOT_IN_KEY}
        data = (workspace.data_hash(job), job.config.cache.dir is None)
        parts.append((job.number, job.varied, settings, data))
    return digest(code_version(), plan.is_sweep, parts)


def _describe_failures(failed: Sequence[Result], plan: Plan) -> str:
    if not plan.is_sweep:
        return f"{failed[0].error}\nDetails are in {_shown(plan.folder / 'error.txt')}."
    by_error: dict[str | None, list[Job]] = {}
    for result in failed:
        by_error.setdefault(result.error, []).append(result.job)
    lines = []
    for error, jobs in by_error.items():
        names = (f"{job.number} ({setting_name(job.varied)})" for job in jobs)
        lines.append(f"  job {first_few(names, 3)}: {error}")
    advice = f"Each has an error.txt under {_shown(plan.folder)}. The same command retries them."
    return "\n".join([f"{len(failed)} failed, and the other jobs' results stand:", *lines, advice])


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
