"""The data of one command: read, hashed and cut once for all its jobs."""

import uuid
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from zslab.data.dataset import Dataset, Source, Views
from zslab.data.formats.arrays import as_vectors, read_numpy
from zslab.data.protocols import Protocol
from zslab.data.task import Task, Trial
from zslab.embed.barcodes.screen import of_one_marker
from zslab.embed.base import ViewEmbedder
from zslab.embed.side import described_by
from zslab.experiment.plan import Job
from zslab.experiment.schema import CacheConfig, JobConfig
from zslab.runtime.arrays import Floats
from zslab.runtime.context import Context, Observer
from zslab.runtime.digest import digest
from zslab.runtime.errors import UserError


class Workspace:
    """Travels to workers as a token, under which each process keeps its last few results."""

    def __init__(self) -> None:
        self._token = uuid.uuid4().hex
        self._errors: dict[object, UserError | None] = {}

    def dataset(self, job: Job) -> Dataset:
        return _load(self._token, job.config.dataset, job.config.cache)[0]

    def data_hash(self, job: Job) -> str:
        if self.data_error(job):
            return "unreadable"
        return _load(self._token, job.config.dataset, job.config.cache)[1]

    def data_error(self, job: Job) -> UserError | None:
        """Why the job's data cannot be read or cut, if it cannot."""
        key = (job.config.dataset, job.config.protocol, job.stage)
        if key not in self._errors:
            try:
                self.trial(job, job.stage)
                self._errors[key] = None
            except UserError as error:
                self._errors[key] = error
        return self._errors[key]

    def protocol(self, job: Job) -> Protocol:
        return job.config.protocol.suited_to(self.dataset(job))

    def trial(self, job: Job, stage: str) -> Trial:
        return _cut(self._token, job.config.dataset, job.config.cache, self.protocol(job), stage)

    def task(self, job: Job, stage: str, context: Context) -> Task:
        """What the job's model is given."""
        task, config = self.trial(job, stage).task, job.config
        if config.side:
            whole = self.trial(job, "test").task.train if stage == "val" else self.dataset(job)
            task = described_by(config.side, whole, task, context)
        if config.unrelated:
            task = replace(task, unrelated=_unrelated(self._token, config, task))
        return config.embedder.embed(task, context) if config.model.embedded else task

    def check(self, job: Job, stage: str) -> None:
        """Refuse a job whose settings do not suit its data."""
        config, task = job.config, self.trial(job, stage).task
        if config.side:
            config.side.check(task)
            if len(task.genera):
                raise UserError("side= needs protocol=conventional or protocol=generalized.")
            if config.side.suited_to(task).view == getattr(config.embedder, "view", None):
                raise UserError("side= and embedder= must read different views.")
        else:
            config.model.check(task)
        if config.unrelated:
            _unrelated(self._token, config, task)
        if not config.model.embedded:
            return
        config.embedder.check(task)
        try:
            config.model.check_width(config.embedder.pca or 10**9)
        except UserError:  # the vectors may yet be narrow enough
            config.model.check_width(width(self.task(job, stage, context_of(job))))


def data_order(job: Job) -> str:
    """Sorting by this lets each dataset be loaded and cut once."""
    return repr((job.config.dataset, job.config.protocol))


def width(task: Task) -> int:
    return max(view.shape[1] for view in task.queries.values())


def context_of(job: Job, observer: Observer | None = None) -> Context:
    device = job.config.trainer.device()
    kind, _, index = device.partition(":")
    trainer: dict[str, Any] = {"accelerator": kind, "devices": [int(index)] if index else 1}
    if kind == "cuda":
        trainer["deterministic"] = "warn"  # cuDNN's fastest kernels do not repeat
    checkpoints = (folder := job.config.trainer.checkpoints) and folder.expanduser().absolute()
    lent = job.config.cache.open(), checkpoints, observer or Observer()
    return Context(job.config.seed, device, trainer, *lent, job.config.trainer.threads)


def _unrelated(token: str, config: JobConfig, task: Task) -> Views:
    path, embedder = config.unrelated, config.embedder
    assert path
    read = embedder.suited_to(task).view if isinstance(embedder, ViewEmbedder) else None
    if not config.model.embedded or read != "features":
        raise UserError("unrelated= needs a model that reads features, through embedder=features.")
    rows, queries = _read_features(token, path), task.queries["features"]
    if rows.shape[1] != queries.shape[1]:
        raise UserError(
            f"{path} has {rows.shape[1]} features a row, where the dataset has {queries.shape[1]}."
        )
    return {"features": rows.astype(queries.dtype, copy=False)}


@lru_cache(2)
def _read_features(token: str, path: Path) -> Floats:
    return as_vectors(read_numpy(path)["features"], f"{path}: features")


@lru_cache(2)
def _load(token: str, source: Source, cache: CacheConfig) -> tuple[Dataset, str]:
    dataset = source.load(cache.open())
    if source.screened:
        dataset = of_one_marker(dataset, cache.open())
    return dataset, digest(dataset)


@lru_cache(2)
def _cut(token: str, source: Source, cache: CacheConfig, protocol: Protocol, stage: str) -> Trial:
    if stage == "val":
        return _cut(token, source, cache, protocol, "test").task.inner()
    return protocol.trial(_load(token, source, cache)[0])
