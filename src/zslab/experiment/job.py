"""Running jobs: dataset → protocol → embedder → model → evaluation → tracking."""

import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from zslab.data.task import Trial
from zslab.evaluate.accuracy import AccuracyScorer
from zslab.evaluate.diagnostics import REPORTED
from zslab.evaluate.ranking import Ranking
from zslab.experiment import outputs
from zslab.experiment.locations import CONFIG
from zslab.experiment.monitor import Monitor
from zslab.experiment.naming import job_name, job_params, job_tags
from zslab.experiment.plan import Job
from zslab.experiment.tracking import Run, Tracker
from zslab.experiment.workspace import Workspace, context_of, data_order, width
from zslab.models.base import Model
from zslab.models.driver import Driver
from zslab.runtime.arrays import Floats, Indices
from zslab.runtime.errors import UserError
from zslab.runtime.files import write_text
from zslab.runtime.parallel import progress
from zslab.runtime.secrets import redact


@dataclass(frozen=True)
class Result:
    job: Job
    metrics: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    run_id: str | None = None


@dataclass(frozen=True)
class Runner:
    """Runs batches of jobs that share one fit. A launcher sends it to its workers."""

    workspace: Workspace
    tracker: Tracker
    tags: Mapping[str, str]  # of every run
    unfinished: Mapping[tuple[str, int], str] = field(default_factory=dict)  # runs to take up

    def run(self, batch: Sequence[Job]) -> list[Result]:
        """A failure is recorded and returned, so that other batches go on."""
        runs: list[Run] = []
        results: list[Result] = []
        try:
            runs += map(self._start, batch)
            for result in self._score(batch, runs):
                runs[len(results)].end()
                results.append(result)
        except Exception as error:
            expected = isinstance(error, UserError | OSError)
            message = redact(str(error) if expected else f"{type(error).__name__}: {error}")
            for run in runs[len(results) :]:
                with suppress(Exception):  # the store may be what failed
                    run.log(tags={"error": message})
                    run.end("FAILED")
            for job in batch[len(results) :]:
                with suppress(OSError):
                    write_text(job.folder / "error.txt", redact(traceback.format_exc()))
                results.append(Result(job, error=message))
        return results

    def _start(self, job: Job) -> Run:
        outputs.begin(job)
        tags = {**job_tags(job, self.workspace), **self.tags}
        return self.tracker.start(job_name(job), tags, self.unfinished.get((job.stage, job.number)))

    def _score(self, batch: Sequence[Job], runs: Sequence[Run]) -> Iterator[Result]:
        leader = batch[0]
        trial = self.workspace.trial(leader, leader.stage)
        runs[0].log(params=job_params(leader, self.workspace))
        monitor, review = Monitor(runs[0], trial), _Review.for_job(leader, trial)
        context = context_of(leader, monitor)
        driver = _driver(leader.config.model)([job.config.model for job in batch], context, review)
        details: dict[str, float] = {}
        with _timed(details, "embed"):
            task = self.workspace.task(leader, leader.stage, context)
        with _timed(details, "fit"):
            driver.learn(task)
        with _timed(details, "predict"):
            answers = driver.answer(task)
        monitor.flush()
        details |= {f"learnt/{name}": value for name, value in driver.classifier.learnt().items()}
        if review:
            details["hubness"] = review.ranking.hubness()

        d = width(task) if leader.config.model.embedded else None
        fit = _Fit(trial, AccuracyScorer(trial), monitor, review, details, d)
        for job, run, predicted in progress([*zip(batch, runs, answers, strict=True)], "logging"):
            yield self._record(job, run, predicted, fit)

    def _record(self, job: Job, run: Run, predicted: Indices, fit: "_Fit") -> Result:
        marks = fit.mark(predicted) | (fit.review.ranking.marks() if fit.review else {})
        marks |= {name: v for name, v in fit.monitor.diagnostics.items() if name in REPORTED}
        metrics = {f"{job.stage}/{name}": value for name, value in marks.items()}
        params = job_params(job, self.workspace)
        if fit.width:
            numbers = job.config.model.numbers(fit.width)
            params |= {"d": fit.width} | {f"model.{k}_number": v for k, v in numbers.items()}

        files = [job.folder / CONFIG, *outputs.write_monitored(job, fit.monitor)]
        if job.stage == "test":
            files += outputs.write_tested(job, fit.trial, predicted)
        if fit.review:
            files += outputs.write_ranked(job, fit.trial, fit.review.ranking, fit.review.kept)
        last = {f"last/{name}": value for name, value, _ in fit.monitor.points}
        tags = job_tags(job, self.workspace)
        outputs.finish(job, metrics, {**tags, **fit.details, **last, "run_id": run.id})
        run.log(metrics | fit.details, params)
        run.attach(files)
        return Result(job, metrics, run_id=run.id)


@dataclass(frozen=True)
class _Fit:
    """What the jobs of a batch have in common."""

    trial: Trial
    mark: AccuracyScorer
    monitor: Monitor
    review: "_Review | None"
    details: dict[str, float]
    width: int | None  # of the vectors, for a model that takes them


class _Review:
    """Is shown a tested job's scores."""

    def __init__(self, trial: Trial, keep: bool) -> None:
        self.ranking = Ranking(trial)
        shape = (len(trial.truth), len(trial.task.candidates))
        self.kept = np.empty(shape, np.float32) if keep else None

    @classmethod
    def for_job(cls, job: Job, trial: Trial) -> "_Review | None":
        # Under open_set the best column alone is far cheaper than all the scores.
        wanted = job.stage == "test" and (job.config.export_scores or len(trial.task.unseen))
        return cls(trial, job.config.export_scores) if wanted else None

    def __call__(self, rows: slice, scores: Floats) -> None:
        self.ranking.add(rows, scores)
        if self.kept is not None:
            self.kept[rows] = scores


def batches(jobs: Sequence[Job], workspace: Workspace) -> list[list[Job]]:
    """Group the validation jobs that differ only in their model's `grid_settings`."""
    groups: dict[object, list[Job]] = {}
    for job in sorted(jobs, key=data_order):
        config, model = job.config, job.config.model
        shared = model.model_copy(update=dict.fromkeys(model.grid_settings))
        can_share = job.stage == "val" and not workspace.data_error(job)
        can_share = can_share and model.shares_fit(workspace.trial(job, "val").task)
        key = config.model_copy(update={"model": shared}) if can_share else job.number
        groups.setdefault(key, []).append(job)
    return list(groups.values())


def _driver(model: Model) -> type[Driver]:
    if model.lightning != "driven":
        return Driver
    from zslab.training.module import TrainerDriver  # Lightning takes seconds to import

    return TrainerDriver


@contextmanager
def _timed(details: dict[str, float], step: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    details[f"seconds/{step}"] = time.perf_counter() - start
