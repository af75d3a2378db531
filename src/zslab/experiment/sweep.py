"""A sweep: score every job on validation, then refit and test each winner once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from zslab.experiment import outputs
from zslab.experiment.job import Result, Runner, batches
from zslab.experiment.naming import data_name, job_name, job_tags, setting_name, sweep_name
from zslab.experiment.plan import Job, Plan
from zslab.experiment.summary import Outcome, describe_sweep, write_tables
from zslab.experiment.tracking import Found, Run, Tracker
from zslab.experiment.winners import contests
from zslab.experiment.workspace import Workspace
from zslab.runtime.digest import code_version
from zslab.runtime.parallel import progress


def run_sweep(
    plan: Plan, workspace: Workspace, tracker: Tracker, tags: Mapping[str, str]
) -> tuple[list[Result], list[Outcome]]:
    """An unfinished sweep with the same `tags` is taken up where it stopped."""
    stopped = [run for run in tracker.find(tags) if run.status in ("KILLED", "FAILED")]
    resumed = stopped[0].id if stopped else None
    own_tags = {
        "stage": "sweep",
        "data": " + ".join(dict.fromkeys(map(data_name, plan.jobs))),
        "simulated": str(any(job.config.dataset.simulated for job in plan.jobs)).lower(),
        "code_version": code_version(),
        "folder": str(plan.folder),
    }
    parent = tracker.start(sweep_name(plan.jobs), {**tags, **own_tags}, resumed)
    family = {"mlflow.parentRunId": parent.id}
    earlier = {
        (run.tags["stage"], int(run.tags["job"])): run
        for run in (tracker.find(family) if resumed else [])
    }
    runner = Runner(workspace, tracker, family, {k: run.id for k, run in earlier.items()})
    outputs.clear(plan.folder)

    results = _run(plan, runner, plan.jobs, earlier)
    ranked = contests(results)
    finalists = [
        replace(job, stage="test", folder=plan.folder / "winners" / str(job.number))
        for job in (result.job for contest in ranked for result in contest.winner.results)
    ]
    for folder in set(plan.folder.glob("winners/*/")) - {job.folder for job in finalists}:
        outputs.clear(folder)  # an earlier sweep's
    tests = _run(plan, runner, finalists, earlier)
    passed = {result.job.number: result for result in tests if not result.error}
    outcomes = [
        Outcome(
            contest, [passed[n] for r in contest.winner.results if (n := r.job.number) in passed]
        )
        for contest in ranked
    ]
    if outcomes:
        _record(plan, parent, outcomes)
    results += tests
    parent.end("FAILED" if any(result.error for result in results) else "FINISHED")
    return results, outcomes


def _run(
    plan: Plan, runner: Runner, jobs: Sequence[Job], earlier: Mapping[tuple[str, int], Found]
) -> list[Result]:
    results, pending = [], []
    for job in jobs:
        run = earlier.get((job.stage, job.number))
        if run and run.status == "FINISHED":
            print(f"Skipped job {job.number} ({job_name(job)}): it had finished.")
            results.append(_recall(job, run, runner.workspace))
        else:
            pending.append(job)
    if groups := batches(pending, runner.workspace):
        ticks = iter(progress(range(len(groups)), "jobs")) if plan.in_process else None

        def work(index: int) -> list[Result]:
            if ticks:
                next(ticks)
            return runner.run(groups[index])

        done = plan.launch([group[0] for group in groups], work)
        results += [result for group in done for result in group]
    return results


def _recall(job: Job, run: Found, workspace: Workspace) -> Result:
    """A finished job's result from MLflow, with its files in this command's folder."""
    metrics = {k: v for k, v in run.metrics.items() if k.startswith(f"{job.stage}/")}
    if not outputs.carry_over(job, run.tags["folder"], run.id):
        outputs.begin(job)
        outputs.finish(job, metrics, {**job_tags(job, workspace), "run_id": run.id})
    return Result(job, metrics, run_id=run.id)


def _record(plan: Plan, parent: Run, outcomes: Sequence[Outcome]) -> None:
    from zslab.experiment.plots import plot_sweep  # Matplotlib is slow to import

    parent.attach([*write_tables(plan.folder, outcomes), *plot_sweep(plan.folder, outcomes)])
    winners = [outcome.contest.winner for outcome in outcomes]
    for result in (result for winner in winners for result in winner.results):
        Run(parent.uri, str(result.run_id)).log(tags={"best": "true"})
    tags = {
        "winner": "; ".join(setting_name(winner.varied) for winner in winners),
        "mlflow.note.content": describe_sweep(outcomes, "github"),
    }
    metrics = outcomes[0].metrics if len(outcomes) == 1 else {}
    if metrics:
        outputs.write_metrics(plan.folder, metrics, winners[0].job.config.dataset.simulated)
    parent.log(metrics, {"jobs": len(plan.jobs)}, tags)
