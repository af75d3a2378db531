"""The few writes that every job makes to its run.

MLflow has no call that writes a whole run, or several. On SQLite its client takes five commits and
0.03 s for a run, which is far more than a job of a shared fit costs. So there the same rows are
inserted directly. A test holds them to the client's, which writes to every other store.
"""

import math
import sqlite3
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from zslab.experiment.tracking.monitor import Point
from zslab.experiment.tracking.store import client_for, database_of


@dataclass
class Run:
    """What the store is known to hold of a run."""

    id: str
    artifacts: str  # the URI of its files
    status: str
    tags: dict[str, str]
    params: Mapping[str, str] = field(default_factory=dict)
    curves: set[str] = field(default_factory=set)


class ClientWriter:
    """Writes to the runs of one experiment, each call at once."""

    def __init__(self, uri: str, experiment: str) -> None:
        self._uri, self._experiment = uri, experiment

    def create(self, name: str, tags: dict[str, str]) -> Run:
        info = client_for(self._uri).create_run(self._experiment, tags=tags, run_name=name).info
        return Run(info.run_id, info.artifact_uri, "RUNNING", tags)

    def log(
        self, run: Run, points: Sequence[Point], params: Mapping[str, str], tags: Mapping[str, str]
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        now = _milliseconds()
        client_for(self._uri).log_batch(
            run.id,
            [Metric(name, value, now, step) for name, value, step in points],
            [Param(*item) for item in params.items()],
            [RunTag(*item) for item in tags.items()],
        )

    def log_dataset(self, run: Run, name: str, data_hash: str) -> None:
        from mlflow.entities import Dataset, DatasetInput
        from mlflow.exceptions import MlflowException

        client, inputs = client_for(self._uri), [DatasetInput(Dataset(name, data_hash, *_SOURCE))]
        try:
            client.log_inputs(run.id, inputs)
        except MlflowException as error:
            if error.error_code != "BAD_REQUEST":
                raise
            client.log_inputs(run.id, inputs)  # Another worker added the dataset first.

    def log_file(self, run: Run, file: Path) -> None:
        client_for(self._uri).log_artifact(run.id, str(file))

    def end(self, run: Run, status: str) -> None:
        client_for(self._uri).set_terminated(run.id, status)

    def commit(self) -> None:
        """Make sure that the store has all that was written."""


class SqliteWriter(ClientWriter):
    """Keeps its rows until `commit`, so the database is locked only for a moment."""

    def __init__(self, uri: str, experiment: str, database: Path) -> None:
        super().__init__(uri, experiment)
        self._database = database
        self._artifacts = client_for(uri).get_experiment(experiment).artifact_location
        # Each statement's rows. The order is that in which they depend on each other.
        self._rows: dict[str, list[tuple[object, ...]]] = {sql: [] for sql in _STATEMENTS}

    def create(self, name: str, tags: dict[str, str]) -> Run:
        from mlflow.utils.uri import append_to_uri_path

        run_id = uuid.uuid4().hex
        run = Run(run_id, append_to_uri_path(self._artifacts, run_id, "artifacts"), "RUNNING", tags)
        self._rows[_RUN].append((run.id, name, _milliseconds(), run.artifacts, self._experiment))
        self.log(run, (), {}, tags | {"mlflow.runName": name})
        return run

    def log(
        self, run: Run, points: Sequence[Point], params: Mapping[str, str], tags: Mapping[str, str]
    ) -> None:
        now = _milliseconds()
        metrics = [(run.id, name, now, int(step), *_stored(value)) for name, value, step in points]
        self._rows[_METRIC] += metrics
        self._rows[_LATEST_METRIC] += metrics
        self._rows[_PARAM] += ((run.id, *item) for item in params.items())
        self._rows[_TAG] += ((run.id, *item) for item in tags.items())

    def log_dataset(self, run: Run, name: str, data_hash: str) -> None:
        dataset = (self._experiment, name, data_hash)
        self._rows[_DATASET].append((uuid.uuid4().hex, *dataset, *_SOURCE))
        self._rows[_INPUT].append((uuid.uuid4().hex, run.id, *dataset))

    def log_file(self, run: Run, file: Path) -> None:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        get_artifact_repository(run.artifacts, self._uri).log_artifact(str(file))

    def end(self, run: Run, status: str) -> None:
        self._rows[_END].append((status, _milliseconds(), run.id))

    def commit(self) -> None:
        pending, self._rows = self._rows, {sql: [] for sql in _STATEMENTS}
        if not any(pending.values()):
            return
        address = f"{self._database.as_uri()}?mode=rw"  # One that has gone is not made anew.
        with closing(sqlite3.connect(address, timeout=30, uri=True)) as database, database:
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("BEGIN IMMEDIATE")
            if not database.execute(_IS_ACTIVE, (self._experiment,)).fetchone():
                raise sqlite3.IntegrityError("The experiment must be active.")
            for sql, rows in pending.items():
                database.executemany(sql, rows)


def writer_for(uri: str, experiment: str) -> ClientWriter:
    database = database_of(uri)
    return SqliteWriter(uri, experiment, database) if database else ClientWriter(uri, experiment)


def _milliseconds() -> int:
    return time.time_ns() // 1_000_000


def _stored(value: float) -> tuple[float, bool]:
    """A value as MLflow stores it, which is finite, and whether it stands for NaN."""
    largest = sys.float_info.max
    return (0.0, True) if math.isnan(value) else (min(max(float(value), -largest), largest), False)


_SOURCE = ("code", "{}")  # a dataset's kind of source, and its description

_IS_ACTIVE = "SELECT 1 FROM experiments WHERE experiment_id = ? AND lifecycle_stage = 'active'"
_RUN = """
    INSERT INTO runs (
        run_uuid, name, start_time, artifact_uri, experiment_id, status, lifecycle_stage,
        user_id, source_type, source_name, entry_point_name, source_version
    ) VALUES (?, ?, ?, ?, ?, 'RUNNING', 'active', 'unknown', 'UNKNOWN', '', '', '')"""
_TAG = "INSERT OR REPLACE INTO tags (run_uuid, key, value) VALUES (?, ?, ?)"
_PARAM = "INSERT OR IGNORE INTO params (run_uuid, key, value) VALUES (?, ?, ?)"
_POINT = "(run_uuid, key, timestamp, step, value, is_nan) VALUES (?, ?, ?, ?, ?, ?)"
_METRIC = f"INSERT OR IGNORE INTO metrics {_POINT}"
_LATEST_METRIC = f"""
    INSERT INTO latest_metrics {_POINT}
    ON CONFLICT (key, run_uuid) DO UPDATE
    SET (step, timestamp, value, is_nan)
        = (excluded.step, excluded.timestamp, excluded.value, excluded.is_nan)
    WHERE (excluded.step, excluded.timestamp, excluded.value) > (step, timestamp, value)"""
_DATASET = """
    INSERT OR IGNORE INTO datasets (
        dataset_uuid, experiment_id, name, digest, dataset_source_type, dataset_source
    ) VALUES (?, ?, ?, ?, ?, ?)"""
_INPUT = """
    INSERT OR IGNORE INTO inputs (
        input_uuid, source_type, source_id, destination_type, destination_id
    ) SELECT ?, 'DATASET', dataset_uuid, 'RUN', ?
    FROM datasets WHERE experiment_id = ? AND name = ? AND digest = ?"""
_END = "UPDATE runs SET status = ?, end_time = ? WHERE run_uuid = ?"
_STATEMENTS = (_RUN, _TAG, _PARAM, _METRIC, _LATEST_METRIC, _DATASET, _INPUT, _END)
