"""Opening an MLflow store, quietly and safely."""

import logging
import os
import re
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from zslab.experiment.locations import ARTIFACTS, DATABASE, OUTPUTS
from zslab.runtime.errors import UserError
from zslab.runtime.files import atomic
from zslab.runtime.secrets import reveal

if TYPE_CHECKING:
    from mlflow import MlflowClient

_SQLITE = "sqlite:///"
# MLflow reads these as it is imported.
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
}


def load_mlflow() -> None:
    """Import it, quietly. What the user has set stands."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    import_module("mlflow")


def store_uri(uri: str | None) -> str:
    """The URI in full, so that workers in other folders find the same store."""
    uri = uri or f"{_SQLITE}{DATABASE}"
    if uri.startswith(_SQLITE):
        path = _database(uri).expanduser().absolute()
        if re.search(r"\?|%[\da-fA-F]{2}", str(Path.cwd())) and path.is_relative_to(Path.cwd()):
            raise UserError(
                f"MLflow misreads the ? or % in {path}. Rename that folder, or set tracking.uri."
            )
        return "".join((_SQLITE, str(path), *uri.partition("?")[1:]))
    if "://" not in uri and uri != "databricks":
        raise UserError(f"tracking.uri={uri} must be a URI, like sqlite:///runs.db or http://host.")
    return uri


@cache
def client_for(uri: str) -> "MlflowClient":
    load_mlflow()
    from mlflow import MlflowClient

    return MlflowClient(reveal(uri))


def open_store(uri: str) -> None:
    create_database(uri)
    client_for(uri)


def create_database(uri: str) -> None:
    """Two processes that create one database corrupt it, and so does one that is killed."""
    if uri.startswith(_SQLITE):
        path = _database(uri)
        with _lock(uri):
            if not path.exists():
                with atomic(path) as scratch:
                    client_for(f"{_SQLITE}{scratch}")


def experiment_id(uri: str, name: str) -> str:
    """Find or create the experiment. One deleted in the dashboard stays deleted.

    MLflow keeps the place of an experiment's artifacts in full, so a folder that was moved or
    copied starts another, and writes nothing where it came from.
    """
    client = client_for(uri)
    served = uri.startswith(("http", "databricks"))
    artifacts = ARTIFACTS.absolute().as_uri()
    is_own = uri == f"{_SQLITE}{DATABASE.absolute()}"
    with _lock(uri):
        title, attempt = name, 1
        while found := client.get_experiment_by_name(title):
            place = found.artifact_location
            has_moved = is_own and place.endswith(f"/{ARTIFACTS}") and place != artifacts
            if found.lifecycle_stage == "active" and not has_moved:
                return found.experiment_id
            attempt += 1
            title = f"{name} ({attempt})"
        kind = {"mlflow.experimentKind": "custom_model_development"}  # opens on runs, not traces
        return client.create_experiment(title, None if served else artifacts, kind)


def _database(uri: str) -> Path:
    return Path(uri.removeprefix(_SQLITE).partition("?")[0])


def _lock(uri: str) -> FileLock:
    path = _database(uri) if uri.startswith(_SQLITE) else OUTPUTS / "store"
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))
