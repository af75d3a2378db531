"""The data of one command: read, hashed and cut once for all its jobs."""

import uuid
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from zslab.data.dataset import Dataset, Source, Views
from zslab.data.formats.arrays import as_vectors, read_numpy
from zslab.data.protocols import Protocol
from zslab.data.sources.described import DescribedSource
from zslab.data.task import Task, Trial
from zslab.embed.barcodes.screen import of_one_marker
from zslab.embed.base import Transform
from zslab.embed.side import described_by, reserve_describers
from zslab.embed.text import with_encoded_sentences
from zslab.experiment.config.plan import Job
from zslab.runtime.arrays import Floats
from zslab.runtime.cache import Cache
from zslab.runtime.context import Context, Observer
from zslab.runtime.digest import digest
from zslab.runtime.errors import UserError
from zslab.runtime.locations import LIGHTNING
from zslab.training.options import writes_files


class Workspace:
    """Travels to workers as a token, under which each process keeps its last few results.

    Nothing that was computed before `fresh_from`, a time in nanoseconds, is used again.
    """

    def __init__(self, fresh_from: int = 0) -> None:
        self.fresh_from = fresh_from
        self._token = uuid.uuid4().hex
        self._errors: dict[object, UserError | None] = {}
        self._checked: set[str] = set()

    def dataset(self, job: Job) -> Dataset:
        return _load(self._token, job.config.dataset, self._cache(job))[0]

    def data_hash(self, job: Job) -> str:
        if self.data_error(job):
            return "unreadable"
        return _load(self._token, job.config.dataset, self._cache(job))[1]

    def data_error(self, job: Job) -> UserError | None:
        """Why the job's data cannot be read or cut, if it cannot."""
        key = (job.config.dataset, job.config.protocol, job.stage)
        if key not in self._errors:
            try:
                self._whole_trial(job, job.stage)
                self._errors[key] = None
            except UserError as error:
                self._errors[key] = error
        return self._errors[key]

    def protocol(self, job: Job) -> Protocol:
        return job.config.protocol.suited_to(self.dataset(job))

    def trial(self, job: Job, stage: str) -> Trial:
        """The job's validation or test trial, before any embedding."""
        trial = self._whole_trial(job, stage)
        return reserve_describers(trial, job.config.protocol.seed)[0] if job.config.side else trial

    def check_embedder(self, job: Job, stage: str, task: Task) -> None:
        """The embedder's own check of the job's task. It may align reads, so it is made once."""
        key = repr((data_order(job), job.config.side, job.config.embedder, stage))
        if key not in self._checked:
            job.config.embedder.check(task)
            self._checked.add(key)

    def embed(self, job: Job, stage: str, context: Context) -> tuple[Transform | None, Task]:
        """The fitted embedder, if the job's model takes one, and the task that the model gets."""
        task, config = self._whole_trial(job, stage).task, job.config
        if config.side:
            trial, describers = reserve_describers(
                self._whole_trial(job, stage), config.protocol.seed
            )
            task = described_by(config.side, describers, trial.task, context)
        task = replace(task, unrelated=self.unrelated(job, task))
        return (
            config.embedder.fit_transform(task, context) if config.model.embedded else (None, task)
        )

    def unrelated(self, job: Job, task: Task) -> Views | None:
        """The rows of no class that join the job's queries while it is fitted."""
        if (path := job.config.unrelated) is None:
            return None
        parts = job.config.embedder.parts(task) if job.config.model.embedded else []
        if [part.view for part in parts] != ["features"]:
            raise UserError(
                "unrelated= needs a model that reads features, through embedder=features."
            )
        rows, queries = _read_features(self._token, path), task.queries["features"]
        if rows.shape[1] != queries.shape[1]:
            raise UserError(
                f"{path} has {rows.shape[1]} features a row, "
                f"where the dataset has {queries.shape[1]}."
            )
        return {"features": rows.astype(queries.dtype, copy=False)}

    def context(self, job: Job, observer: Observer | None = None) -> Context:
        config, options = job.config, job.config.trainer_options
        return Context(
            config.seed,
            config.trainer.device(),
            options,
            Cache() if writes_files(options) else self._cache(job),
            config.trainer.checkpoint_store(),
            observer or Observer(),
            config.trainer.threads,
            job.folder / LIGHTNING,
        )

    def _cache(self, job: Job) -> Cache:
        return replace(job.config.cache.open(), fresh_from=self.fresh_from)

    def _whole_trial(self, job: Job, stage: str) -> Trial:
        return _cut(self._token, job.config.dataset, self._cache(job), self.protocol(job), stage)


def data_order(job: Job) -> str:
    """Sorting by this lets each dataset be loaded and cut once."""
    return repr((job.config.dataset, job.config.protocol))


def width(task: Task) -> int:
    return max(view.shape[1] for view in task.queries.values())


@lru_cache(2)
def _read_features(token: str, path: Path) -> Floats:
    return as_vectors(read_numpy(path)["features"], f"{path}: features")


@lru_cache(2)
def _load(token: str, source: Source, cache: Cache) -> tuple[Dataset, str]:
    dataset = source.load(cache)
    if source.screened:
        dataset = of_one_marker(dataset, cache)
    if isinstance(source, DescribedSource):
        dataset = with_encoded_sentences(dataset, source.text_encoder, cache)
    return dataset, digest(dataset)


@lru_cache(2)
def _cut(token: str, source: Source, cache: Cache, protocol: Protocol, stage: str) -> Trial:
    if stage == "val":
        return _cut(token, source, cache, protocol, "test").task.inner()
    return protocol.trial(_load(token, source, cache)[0])
