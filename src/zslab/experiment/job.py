"""Running a job: dataset → protocol → embedder → model → evaluation → tracking."""

import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from zslab.data.task import Task, Trial
from zslab.embed.base import Transform
from zslab.evaluate.accuracy import AccuracyScorer
from zslab.evaluate.open_set import OpenSetScorer
from zslab.evaluate.ranking import Ranking
from zslab.experiment import results
from zslab.experiment.config.plan import Job
from zslab.experiment.results import Result
from zslab.experiment.tracking.monitor import Monitor
from zslab.experiment.tracking.records import send_job, start_job
from zslab.experiment.tracking.tracker import Tracker
from zslab.experiment.workspace import Workspace, data_order, width
from zslab.identify.predictor import Predictor
from zslab.identify.schema import Format2
from zslab.models.base import Classifier
from zslab.models.refitted import storable
from zslab.models.tuning import best_columns, fit_model
from zslab.runtime.arrays import Floats, Indices, chunks
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError
from zslab.runtime.folder import Folder
from zslab.runtime.locations import LIGHTNING, SAVED_MODEL
from zslab.runtime.secrets import redact
from zslab.runtime.storage import NotStorable

_JOBS_IN_A_COMMIT = 50


def run_job(jobs: Sequence[Job], workspace: Workspace, tracker: Tracker) -> Iterator[Result]:
    """Run a job, and any others that share its fit, and yield each one's result."""
    job, model = jobs[0], jobs[0].config.model
    details: dict[str, float] = {}
    results.begin(job)
    start_job(job, workspace, tracker)
    trial = workspace.trial(job, job.stage)
    monitor = Monitor(trial, lambda points: tracker.stream(job.label, points))
    context = workspace.context(job, monitor)

    with Folder(job.folder).adopting(LIGHTNING):
        with _timed(details, "embed"):
            transform, task = workspace.embed(job, job.stage, context)
        with _timed(details, "fit"):
            classifier = fit_model(model, task, context)
    ranking, scorers = _scorers_of_whole_rows(job, trial)
    with _timed(details, "predict"):
        grid = [other.config.model for other in jobs]
        on_scores = partial(_add_scores, scorers) if scorers else None
        leaders = ranking.leaders if ranking and scorers == [ranking] else None
        count = len(task.candidates)
        columns = best_columns(classifier, task.queries, count, grid, on_scores, leaders)

    details |= {f"learnt/{name}": value for name, value in classifier.learnt().items()}
    details |= {"hubness": ranking.hubness()} if ranking else {}
    details |= {"d": width(task)} if model.embedded else {}
    shared_metrics = {k: v for each in (*scorers, monitor) for k, v in each.metrics().items()}

    accuracies = AccuracyScorer(trial)
    details |= monitor.last()

    def write(each: Job, predicted: Indices, run: dict[str, Any]) -> Result:
        metrics = accuracies(predicted) | shared_metrics
        result = Result(each, {f"{job.stage}/{name}": value for name, value in metrics.items()})
        try:
            if each is not job:
                results.begin(each)
            results.write_tables(each, trial, predicted, ranking, monitor)
            if job.stage == "test" and job.config.save_model:
                _save_model(job, trial, task, transform, classifier, bool(scorers), context)
            results.finish(result, run | details)
        except (OSError, UserError) as error:  # As on a full disk. The scores are still shown.
            return replace(result, error=_record_failure(each, error))
        return result

    for part in chunks(len(jobs), _JOBS_IN_A_COMMIT):
        with tracker.together():
            runs = [start_job(each, workspace, tracker) for each in jobs[part]]
        done = list(map(write, jobs[part], task.candidates[columns[part]], runs, strict=True))
        with tracker.together():
            for result in done:
                send_job(result, workspace, tracker)
        yield from done


def run_batch(jobs: Sequence[Job], workspace: Workspace, tracker: Tracker) -> list[Result]:
    """`run_job`, with a failure recorded and returned, so that other batches go on."""
    done: list[Result] = []
    try:
        for result in run_job(jobs, workspace, tracker):
            done.append(result)
    except Exception as error:
        for job in jobs[len(done) :]:
            done.append(Result(job, error=_record_failure(job, error)))
            send_job(done[-1], workspace, tracker)
    return done


def batches(jobs: Sequence[Job], workspace: Workspace) -> list[list[Job]]:
    """Group the validation jobs that differ only in their model's `grid_settings`."""
    groups: dict[object, list[Job]] = {}
    for job in sorted(jobs, key=data_order):
        config, model = job.config, job.config.model
        shared = model.model_copy(update=dict.fromkeys(model.grid_settings))
        can_share = job.stage == "val" and not workspace.data_error(job)
        can_share = can_share and model.shares_fit(workspace.trial(job, "val").task)
        key = repr(config.model_copy(update={"model": shared})) if can_share else job.number
        groups.setdefault(key, []).append(job)
    return list(groups.values())


def _scorers_of_whole_rows(
    job: Job, trial: Trial
) -> tuple[Ranking | None, list[Ranking | OpenSetScorer]]:
    """Validation has none, since the best candidate is far cheaper to find than all the scores."""
    if job.stage != "test":
        return None, []
    is_ranked = job.config.export_scores or len(trial.task.unseen)
    ranking = Ranking(trial, job.config.export_scores) if is_ranked else None
    open_set = OpenSetScorer(trial) if len(trial.task.genera) else None
    return ranking, [scorer for scorer in (ranking, open_set) if scorer]


def _add_scores(scorers: Sequence[Ranking | OpenSetScorer], rows: slice, scores: Floats) -> None:
    for scorer in scorers:
        scorer.add(rows, scores)


def _record_failure(job: Job, error: Exception) -> str:
    """Write the traceback to the job's folder, and return a message for the terminal."""
    with suppress(OSError, UserError):  # The disk may be full.
        details = "".join(traceback.format_exception(error))
        Folder(job.folder).write_text(results.ERROR, redact(details))
    if isinstance(error, OSError) and ".partial" in str(error.filename):
        return f"[Errno {error.errno}] {error.strerror}"  # A scratch file's name tells nothing.
    is_expected = isinstance(error, UserError | OSError)
    return redact(str(error) if is_expected else f"{type(error).__name__}: {error}")


def _save_model(
    job: Job,
    trial: Trial,
    task: Task,
    transform: Transform | None,
    classifier: Classifier,
    by_scores: bool,
    context: Context,
) -> None:
    model, queries = job.config.model, trial.task.queries
    names = transform.reads if transform else model.reads(task)
    views = {name: queries[name].shape[1] if queries[name].ndim == 2 else None for name in names}
    answers = task.classes.answer_names()[task.candidates]
    classifier = storable(classifier, model, task, context, Format2())
    try:
        Predictor(views, transform, classifier, answers, by_scores).save(
            Folder(job.folder).subfolder(SAVED_MODEL).path
        )
    except NotStorable as error:  # One of its settings is of a type that only pickle could store.
        raise UserError(f"{error} Pass save_model=false, or make that setting plain.") from None


@contextmanager
def _timed(details: dict[str, float], step: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    details[f"seconds/{step}"] = time.perf_counter() - start
