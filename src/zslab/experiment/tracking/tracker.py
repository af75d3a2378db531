"""A command's runs in MLflow. The store may fail at any time, and the command then goes on."""

import re
import sys
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from threading import Thread
from time import sleep
from typing import Any, Concatenate

from filelock import FileLock, Timeout

from zslab.experiment.tracking.monitor import Point
from zslab.experiment.tracking.pyfunc import attach_model
from zslab.experiment.tracking.store import (
    RATE_LIMITED,
    Experiment,
    client_for,
    describe_error,
    describe_store,
    open_experiment,
    open_store,
    search_runs,
)
from zslab.experiment.tracking.writers import ClientWriter, Run, writer_for
from zslab.runtime.digest import digest
from zslab.runtime.files import remove_abandoned
from zslab.runtime.locations import OUTPUTS
from zslab.runtime.secrets import redact

PARENT = "sweep"  # the label of a sweep's own run
LONGEST_TAG = 8000  # characters. This limit and those below are MLflow's.

_OWNER, _SERIES, _LABEL = "zslab.owner", "zslab.series", "zslab.label"
_PARENT_TAG = "mlflow.parentRunId"
_LONGEST_PARAMETER, _LONGEST_DATASET_NAME, _LONGEST_NAME = 6000, 500, 250
_SECONDS_TO_CLOSE = 5
_RATE_LIMIT_WAITS = (5, 15, 45, 60)  # Servers limit rates for over a minute.


@dataclass(frozen=True)
class Record:
    """All that a run holds once it has ended."""

    name: str
    status: str
    tags: Mapping[str, object]
    params: Mapping[str, object]
    metrics: Mapping[str, float] = field(default_factory=dict)
    points: Sequence[Point] = ()
    files: Sequence[Path] = ()
    model: Path | None = None  # the folder of a saved model
    run_id: str | None = None
    datasets: Mapping[str, str] = field(default_factory=dict)  # the name of each, by its hash


def _unless_away[**P, R](
    method: Callable[Concatenate[Tracker, P], R],
) -> Callable[Concatenate[Tracker, P], R | None]:
    """Skip the call during an outage. If it fails, an outage begins, and the user is told.

    What the call writes is committed as it ends, unless it is within `Tracker.together`.
    """

    @wraps(method)
    def call(tracker: Tracker, /, *args: P.args, **kwargs: P.kwargs) -> R | None:
        if tracker.outage():
            return None
        try:
            returned = method(tracker, *args, **kwargs)
            if not tracker._is_gathering:
                tracker._writer.commit()
            return returned
        except Exception as error:  # Each store's driver has errors of its own.
            tracker.begin_outage(describe_error(error, tracker.uri))
            return None

    return call


class Tracker:
    """The runs of one series of attempts at a command, each known by its label, such as "val 3".

    A launcher sends a copy to each worker. They share news of an outage through a file, so that
    only the first to meet it waits for the store. With a `known_outage`, the store is never tried.
    """

    _writer: ClientWriter  # once connected

    def __init__(self, uri: str, experiment: Experiment, series: str, known_outage: str) -> None:
        self.uri, self.series, self.owner = uri, series, uuid.uuid4().hex
        self.wanted_experiment, self.experiment_name = experiment, experiment.name
        self.experiment: str | None = None
        self._runs: dict[str, Run] = {}
        self._is_gathering = False
        self._known_outage, self._outage, self._is_settling = known_outage, known_outage, False
        self._outage_file = markers(uri) / f"{self.owner}.outage"

    @_unless_away
    def connect(self) -> None:
        """Open the store, and learn which runs of this series it has."""
        open_store(self.uri)
        close_abandoned(self.uri)
        self.experiment, self.experiment_name = open_experiment(self.uri, self.wanted_experiment)
        self._writer = writer_for(self.uri, self.experiment)
        found = search_runs(self.uri, [self.experiment], f"tags.`{_SERIES}` = '{self.series}'")
        self._runs = {}
        for run in sorted(found, key=lambda run: run.info.status == "RUNNING"):
            info, data = run.info, run.data
            if data.tags[_LABEL] in self._runs:  # A request whose answer was lost was sent again.
                client_for(self.uri).delete_run(info.run_id)
            else:
                self._runs[data.tags[_LABEL]] = Run(
                    info.run_id,
                    info.artifact_uri,
                    info.status,
                    data.tags,
                    data.params,
                    {*data.metrics},
                )

    @contextmanager
    def together(self) -> Iterator[None]:
        """Commit the block's writes as one. A run that starts in it cannot be read until then."""
        self._is_gathering = True
        try:
            yield
        finally:
            self._is_gathering = False
        self._commit()

    @_unless_away
    def _commit(self) -> None:
        self._writer.commit()

    @_unless_away
    def start(self, label: str, name: str, tags: Mapping[str, object]) -> str:
        """Create the run, or take up the one that an earlier attempt left. Returns its id."""
        client, run = client_for(self.uri), self._runs.get(label)
        if run and run.status == "RUNNING" and run.tags[_OWNER] == self.owner:
            return run.id
        own = _texts({**tags, _OWNER: self.owner, _SERIES: self.series, _LABEL: label})
        if label != PARENT and PARENT in self._runs:
            own[_PARENT_TAG] = self._runs[PARENT].id
        if run is None:
            run = self._runs[label] = self._writer.create(name[:_LONGEST_NAME], own)
        else:
            client.update_run(run.id, "RUNNING")
            run.status = "RUNNING"
            self._retag(run, {**own, "error": None})
        return run.id

    @_unless_away
    def stream(self, label: str, points: Sequence[Point]) -> None:
        """Add points to the curves of a run that has started."""
        self._log(self._runs[label], points)

    @_unless_away
    def send(self, label: str, record: Record) -> None:
        """Make the run hold the record, and end it. What it has already is not added twice."""
        if not self.start(label, record.name, record.tags):
            return
        client, run = client_for(self.uri), self._runs[label]
        points = [*record.points, *((name, value, 0) for name, value in record.metrics.items())]
        present = {
            (point.key, repr(point.value), point.step)
            for name in run.curves
            for point in client.get_metric_history(run.id, name)
        }
        points = [p for p in points if (_key(p[0]), repr(float(p[1])), p[2]) not in present]
        self._log(run, points, record.params, record.tags)
        for data_hash, name in record.datasets.items():
            self._writer.log_dataset(run, redact(name)[:_LONGEST_DATASET_NAME], data_hash)
        for file in record.files:
            self._writer.log_file(run, file)
        if record.model:
            attach_model(self.uri, run.id, record.model)
        self._writer.end(run, record.status)
        run.status = record.status

    @_unless_away
    def add_metrics(self, label: str, metrics: Mapping[str, float]) -> None:
        """Give a run, even one that has ended, those of these metrics that it lacks."""
        run = self._runs[label]
        self._log(run, [(k, v, 0) for k, v in metrics.items() if _key(k) not in run.curves])

    @_unless_away
    def attach_text(self, label: str, name: str, text: str) -> None:
        client_for(self.uri).log_text(self._runs[label].id, text, name)

    @_unless_away
    def keep_only(self, labels: Collection[str], best: Collection[str]) -> None:
        """Tag the best jobs and no others, and delete the tests of an earlier attempt's winners."""
        for label, run in list(self._runs.items()):
            if label not in labels:
                client_for(self.uri).delete_run(self._runs.pop(label).id)
            elif label != PARENT:
                tags = {"best": "true" if label in best else None}
                self._retag(run, tags | {_PARENT_TAG: self._runs[PARENT].id})

    @_unless_away
    def discard_if_outdated(self, label: str, record: Record) -> None:
        """Delete a run that cannot become the record: MLflow keeps every metric and parameter."""
        run, params = self._runs.get(label), _texts(record.params, _LONGEST_PARAMETER)
        if run and (
            run.curves - set(map(_key, record.metrics)) or run.params.items() - params.items()
        ):
            client_for(self.uri).delete_run(self._runs.pop(label).id)

    def run_id(self, label: str) -> str | None:
        return self._runs[label].id if label in self._runs else None

    def status(self, label: str) -> str | None:
        return self._runs[label].status if label in self._runs else None

    def settle(self, send_what_is_missing: Callable[[], None]) -> None:
        """At a command's end, try the store again, whatever happened to it before."""
        if self._known_outage:
            return
        had_outage, self._is_settling = self.outage(), True
        for wait in (*_RATE_LIMIT_WAITS, None):
            known = set(self._runs)
            self.end_outage()
            self.connect()
            if known - set(self._runs):
                print(
                    "zslab: a run of this command was deleted, and is sent again.", file=sys.stderr
                )
            send_what_is_missing()
            if wait is None or RATE_LIMITED not in self.outage():
                break
            print(f"zslab: the store limits its rate; waiting {wait} s.", file=sys.stderr)
            sleep(wait)
        if had_outage and not self.outage():
            print("zslab: what the store was missing has now been sent.", file=sys.stderr)

    def outage(self) -> str:
        """Why the store is not being written to, or "" if it is."""
        with suppress(OSError):
            return self._outage or self._outage_file.read_text(encoding="utf-8")
        return ""

    def begin_outage(self, reason: str) -> None:
        self._outage = reason
        with suppress(OSError):  # The disk may be full.
            self._outage_file.write_text(reason, encoding="utf-8")
        if not self._is_settling:
            print(
                f"zslab: {reason} The work goes on, into its folder.", file=sys.stderr, flush=True
            )

    def end_outage(self) -> None:
        self._outage = ""
        self._outage_file.unlink(missing_ok=True)

    def describe_outage(self) -> str:
        remedy = "The same command sends the results later, without computing them again."
        return self.outage() and f"{self.outage()} {remedy}"

    def describe_destination(self) -> str:
        return f"Runs are in the experiment {self.experiment_name} of {describe_store(self.uri)}"

    def _log(
        self,
        run: Run,
        points: Sequence[Point],
        params: Mapping[str, object] | None = None,
        tags: Mapping[str, object] | None = None,
    ) -> None:
        texts = _texts(params or {}, _LONGEST_PARAMETER)
        new_params = {k: v for k, v in texts.items() if k not in run.params}
        new_tags = {k: v for k, v in _texts(tags or {}).items() if run.tags.get(k) != v}
        points = [(_key(name), value, step) for name, value, step in points]
        self._writer.log(run, points, new_params, new_tags)
        run.curves |= {name for name, _, _ in points}
        run.tags |= new_tags

    def _retag(self, run: Run, tags: Mapping[str, str | None]) -> None:
        """Set the tags that differ. None deletes one."""
        for name in [name for name, value in tags.items() if value is None and name in run.tags]:
            client_for(self.uri).delete_tag(run.id, name)
            del run.tags[name]
        if changed := {k: v for k, v in tags.items() if v is not None and run.tags.get(k) != v}:
            self._log(run, (), None, changed)


@contextmanager
def tracking(
    uri: str, experiment: Experiment, series: str, folder: Path | None, known_outage: str = ""
) -> Iterator[Tracker]:
    """Hold a marker's lock while the command lives: a free lock shows that it was killed."""
    tracker = Tracker(uri, experiment, series, known_outage)
    marker = markers(uri) / tracker.owner
    with _holding(marker):
        marker.write_text(str(folder or ""), encoding="utf-8")
        try:
            tracker.connect()
            yield tracker
        except BaseException as error:
            if not tracker.outage():
                status = "FAILED" if isinstance(error, Exception) else "KILLED"
                closing = Thread(target=_try_to_close, args=(uri, marker, status), daemon=True)
                closing.start()
                closing.join(_SECONDS_TO_CLOSE)  # If the store hangs, the next command does it.
            raise
        if not tracker.outage():
            _remove(marker)


def close_abandoned(uri: str) -> None:
    """End the runs that killed commands left RUNNING, and delete their half-written files."""
    for marker in markers(uri).iterdir():
        if not marker.suffix:
            with suppress(Timeout, FileNotFoundError), _holding(marker, timeout=0):
                _close(uri, marker, "KILLED")


def markers(uri: str) -> Path:
    folder = OUTPUTS.absolute() / ".running" / digest(uri)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _try_to_close(uri: str, marker: Path, status: str) -> None:
    with suppress(Exception):
        _close(uri, marker, status)


def _close(uri: str, marker: Path, status: str) -> None:
    if folder := marker.read_text(encoding="utf-8"):
        remove_abandoned(Path(folder), "**/")
    owner = marker.name.rpartition("-")[2]  # In 0.2 the experiment's id came first.
    query = f"tags.`{_OWNER}` = '{owner}' and attributes.status = 'RUNNING'"
    for run in search_runs(uri, None, query):
        client_for(uri).set_terminated(run.info.run_id, status)
    _remove(marker)


def _remove(marker: Path) -> None:
    for file in (marker, marker.with_suffix(".outage")):
        file.unlink(missing_ok=True)


@contextmanager
def _holding(marker: Path, timeout: float = -1) -> Iterator[None]:
    """Hold the marker's lock. It goes with the marker, once free: Windows deletes no open file."""
    lock = marker.with_suffix(".lock")
    try:
        with FileLock(lock, timeout=timeout):
            yield
    finally:
        if not marker.exists():
            with suppress(OSError):  # Another command is looking at it, and will delete it.
                lock.unlink()


def _key(name: str) -> str:
    """MLflow refuses a whole batch for one name with another character, such as acc@1."""
    return re.sub(r"[^\w\-./ ]", "_", name)[:_LONGEST_NAME]


def _texts(values: Mapping[str, Any], longest: int = LONGEST_TAG) -> dict[str, str]:
    return {_key(key): redact(str(value))[:longest] for key, value in values.items()}
