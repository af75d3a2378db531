"""Runs as a pandas DataFrame."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from zslab.experiment.tracking.store import (
    Experiment,
    all_experiments,
    existing_store,
    explaining,
    open_store,
    search_runs,
)
from zslab.experiment.tracking.tracker import Record
from zslab.runtime.files import as_number

_TAGS = ("stage", "job", "method", "data", "folder", "transductive", "simulated", "error")
_WORDS = {"None": None, "True": True, "False": False, "true": True, "false": False}
_TEXTS = ("method", "data", "folder", "error")


def results(uri: str | None = None, experiment: str | None = None) -> pd.DataFrame:
    """The runs in an MLflow store, oldest first, with their settings and metrics.

    Parameters
    ----------
    uri : str, optional
        The store. By default it is MLFLOW_TRACKING_URI, or else multirun_outputs/mlflow.db.
    experiment : str, optional
        Only this experiment's runs. By default it is that of MLFLOW_EXPERIMENT_NAME or
        MLFLOW_EXPERIMENT_ID, or else all.

    Returns
    -------
    DataFrame
        A row for each run. The columns are `run_id`, `name` and `status`; `stage` ("val", "test",
        "sweep" or "fit"), `job`, `method`, `data`, `folder`, `transductive`, `simulated`, `error`
        and `best`; each setting, such as `model.kappa0`; each metric, such as `test/harmonic`; and
        `experiment_name`, `parent_run_id` and `started`. Numbers are numbers.

    Examples
    --------
    >>> import zslab
    >>> _ = zslab.run(["model=ridge", "model.strength=2"])  # doctest: +ELLIPSIS
    ridge on simulated; ...
    >>> zslab.results()[["stage", "model", "model.strength"]]
      stage  model  model.strength
    0  test  ridge               2
    """
    uri = existing_store(uri)
    with explaining(uri):
        open_store(uri)
        chosen = Experiment.chosen(experiment).find(uri)
        names = {e.experiment_id: e.name for e in ([chosen] if chosen else all_experiments(uri))}
        runs = sorted(search_runs(uri, list(names)), key=lambda run: run.info.start_time)
    return _frame(
        _row(run.info.run_id, run.info.run_name, run.info.status, run.data.tags, run.data.params)
        | run.data.metrics
        | {
            "experiment_name": names[run.info.experiment_id],
            "parent_run_id": run.data.tags.get("mlflow.parentRunId"),
            "started": pd.Timestamp(run.info.start_time, unit="ms", tz="UTC"),
        }
        for run in runs
    )


def frame_of_records(records: Sequence[Record]) -> pd.DataFrame:
    return _frame(
        _row(r.run_id, r.name, r.status, r.tags, r.params) | dict(r.metrics) for r in records
    )


def _row(
    run_id: str | None, name: str, status: str, tags: Mapping[str, Any], params: Mapping[str, Any]
) -> dict[str, Any]:
    own = {key: tags.get(key) if key in _TEXTS else _typed(tags.get(key)) for key in _TAGS}
    settings = {key: _typed(value) for key, value in params.items()}
    return {
        "run_id": run_id,
        "name": name,
        "status": status,
        **own,
        "best": "best" in tags,
    } | settings


def _typed(value: object) -> object:
    """MLflow keeps every setting as text."""
    return _WORDS[text] if (text := str(value)) in _WORDS else as_number(text)


def _frame(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows))
    return frame if len(frame) else pd.DataFrame(columns=list(_row(None, "", "", {}, {})))
