"""Runs in MLflow, and the bookkeeping that leaves none of them RUNNING."""

import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from zslab.experiment.clerk import delegated
from zslab.experiment.locations import OUTPUTS
from zslab.experiment.store import client_for, experiment_id, open_store
from zslab.runtime.digest import digest
from zslab.runtime.errors import UserError
from zslab.runtime.secrets import redact

Point = tuple[str, float, int]  # a metric's name, value and step

_OWNER = "zslab.owner"
_LONGEST_VALUE = 5000  # MLflow allows 6,000 characters in a parameter and 8,000 in a tag


@dataclass(frozen=True)
class Run:
    uri: str
    id: str
    fixed: frozenset[str] = frozenset()  # parameters that it has, which MLflow will not change

    @delegated
    def log(
        self,
        metrics: Mapping[str, float] | None = None,
        params: Mapping[str, object] | None = None,
        tags: Mapping[str, object] | None = None,
        points: Sequence[Point] = (),
    ) -> None:
        client = client_for(self.uri)
        from mlflow.entities import Metric, Param, RunTag

        now = int(time.time() * 1000)
        points = [*points, *((name, value, 0) for name, value in (metrics or {}).items())]
        client.log_batch(
            self.id,
            [Metric(name, value, now, step) for name, value, step in points],
            [Param(*item) for item in _texts(params).items() if item[0] not in self.fixed],
            [RunTag(*item) for item in _texts(tags).items()],
        )

    @delegated
    def attach(self, files: Sequence[Path]) -> None:
        for file in files:
            client_for(self.uri).log_artifact(self.id, str(file))

    @delegated
    def end(self, status: str = "FINISHED") -> None:
        client_for(self.uri).set_terminated(self.id, status)


@dataclass(frozen=True)
class Found:
    """A run as the store has it."""

    id: str
    status: str
    tags: dict[str, str]
    metrics: dict[str, float]


@dataclass(frozen=True)
class Tracker:
    """One command's access to one experiment. Its runs are tagged with the command as `owner`."""

    uri: str
    experiment: str
    owner: str

    @delegated
    def start(self, name: str, tags: Mapping[str, object], resume: str | None = None) -> Run:
        client, tags = client_for(self.uri), {**tags, _OWNER: self.owner}
        if resume is None:
            created = client.create_run(self.experiment, tags=_texts(tags), run_name=name[:250])
            return Run(self.uri, created.info.run_id)
        run = Run(self.uri, resume, frozenset(client.get_run(resume).data.params))
        run.log(tags=tags)
        client.update_run(resume, "RUNNING")
        return run

    @delegated
    def find(self, tags: Mapping[str, str]) -> list[Found]:
        """The runs with these tags, newest first. The values are hashes, never users' text."""
        return _search(self.uri, [self.experiment], tags)


@contextmanager
def tracking(uri: str, experiment: str) -> Iterator[Tracker]:
    """Hold a lock while the command lives: a free lock marks runs that were left behind."""
    with opening(uri):
        tracker = Tracker(uri, _open(uri, experiment), uuid.uuid4().hex)
    marker = _markers(uri) / f"{tracker.experiment}-{tracker.owner}"
    with FileLock(marker.with_suffix(".lock")):
        marker.touch()
        try:
            yield tracker
        except BaseException as error:
            with suppress(Exception):  # on a full disk, the next command closes them
                _close(uri, marker, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        _close(uri, marker, "FAILED")


@contextmanager
def opening(uri: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # whatever the store's driver raises
        reason = redact(str(error)).partition("\n")[0][:300]
        raise UserError(f"Cannot open the MLflow store {uri}: {reason}") from None


def close_abandoned(uri: str) -> None:
    for marker in _markers(uri).iterdir():
        if not marker.suffix:
            with suppress(Timeout), FileLock(marker.with_suffix(".lock"), timeout=0):
                _close(uri, marker, "KILLED")


@delegated
def _open(uri: str, experiment: str) -> str:
    open_store(uri)
    close_abandoned(uri)
    return experiment_id(uri, experiment)


@delegated
def _close(uri: str, marker: Path, status: str) -> None:
    experiment, owner = marker.name.rsplit("-", 1)
    for run in _search(uri, [experiment], {_OWNER: owner}, "attributes.status = 'RUNNING'"):
        Run(uri, run.id).end(status)
    marker.unlink(missing_ok=True)
    marker.with_suffix(".lock").unlink(missing_ok=True)


def _markers(uri: str) -> Path:
    folder = OUTPUTS.absolute() / ".running" / digest(uri)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _search(uri: str, experiments: list[str], tags: Mapping[str, str], *more: str) -> list[Found]:
    query = " and ".join([*(f"tags.`{key}` = '{value}'" for key, value in tags.items()), *more])
    runs: list[Found] = []
    token = None
    while True:
        page = client_for(uri).search_runs(experiments, query, page_token=token)
        runs += (Found(r.info.run_id, r.info.status, r.data.tags, r.data.metrics) for r in page)
        if not (token := page.token):
            return runs


def _texts(values: Mapping[str, object] | None) -> dict[str, str]:
    return {key: str(value)[:_LONGEST_VALUE] for key, value in (values or {}).items()}
