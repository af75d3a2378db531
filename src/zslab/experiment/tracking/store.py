"""Finding and opening an MLflow store, quietly and safely."""

import logging
import os
import re
import sqlite3
import uuid
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from filelock import FileLock

from zslab.experiment.tracking.relocation import follow_move
from zslab.runtime.errors import UserError, first_few
from zslab.runtime.files import atomic
from zslab.runtime.locations import ARTIFACTS, DATABASE, OUTPUTS, shown
from zslab.runtime.secrets import conceal, redact, reveal

if TYPE_CHECKING:
    from mlflow import MlflowClient

_SQLITE = "sqlite:///"
# MLflow reads some of these as it is imported. Its own retries would last four minutes.
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}
RATE_LIMITED = "the server limits the rate of requests"
# What a driver's message means.
_CAUSES = {
    "not a database|malformed": "it is damaged. Move it away, or restore it from a copy",
    "disk is full|No space left|quota exceeded": "the disk is full",
    "disk I/O error": "the disk is full, or failing",
    r"too many 429|code 429": RATE_LIMITED,
    "'active' state|must be active|[Cc]urrent state is deleted|DOES_NOT_EXIST|Run .* not found": (
        "a run or its experiment was deleted"
    ),
    "Connection refused|Connection aborted|Connection reset": "the server does not answer",
    "timed out": "the server does not answer in time",
}


def load_mlflow() -> None:
    """Import it, quietly. What the user has set stands."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    import_module("mlflow")
    # It would print the traceback of each error that it raises, and zslab reports those itself.
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)


def store_uri(uri: str | None = None) -> str:
    """The store that is named, or MLFLOW_TRACKING_URI, or the default; with no password in it.

    A database's path is made absolute, so that workers in other folders find the same store.
    """
    name = "tracking.uri" if uri else "MLFLOW_TRACKING_URI"
    uri = conceal(uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}{DATABASE}")
    if database := database_of(uri):
        path = database.expanduser().absolute()
        if re.search(r"\?|%[\da-fA-F]{2}", str(Path.cwd())) and path.is_relative_to(Path.cwd()):
            raise UserError(
                f"MLflow misreads the ? or % in {path}. Rename that folder, or set tracking.uri."
            )
        return "".join((_SQLITE, str(path), *uri.partition("?")[1:]))
    if ("://" not in uri and uri != "databricks") or uri.startswith("file:"):
        raise UserError(f"{name}={uri} must be a URI like sqlite:///runs.db or http://host.")
    return uri


def existing_store(uri: str | None) -> str:
    """As `store_uri`, for a command that only reads: it makes no empty database."""
    uri = store_uri(uri)
    if (path := database_of(uri)) and not path.exists():
        raise UserError(f"There are no runs in {shown(path)}. Start where you ran `zslab run`.")
    return uri


def database_of(uri: str) -> Path | None:
    """The file of a SQLite store."""
    return Path(uri.removeprefix(_SQLITE).partition("?")[0]) if uri.startswith(_SQLITE) else None


def is_served(uri: str) -> bool:
    return uri.startswith(("http", "databricks"))


def describe_store(uri: str) -> str:
    """Where the store is, and how to look at it."""
    if is_served(uri):
        return uri
    place = shown(path) if (path := database_of(uri)) else uri
    return f"{place}. Compare them with `zslab ui{'' if uri == store_uri() else f' --uri {uri}'}`."


def describe_error(error: Exception, uri: str) -> str:
    text = redact(str(error)) or type(error).__name__
    known = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, text))
    cause = next(known, text.partition("\n")[0][:300].rstrip("."))
    return f"Cannot use the MLflow store {uri}: {cause}."


@contextmanager
def explaining(uri: str) -> Iterator[None]:
    """Turn whatever the store's driver raises into a message."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(describe_error(error, uri)) from None


@cache
def client_for(uri: str) -> MlflowClient:
    load_mlflow()
    from mlflow import MlflowClient

    return MlflowClient(reveal(uri))


def open_store(uri: str) -> None:
    if path := database_of(uri):
        # Two processes that create one database corrupt it, and so does one that is killed.
        with _lock(uri):
            if not path.exists():
                _create_database(path)
        with closing(sqlite3.connect(path, timeout=30)) as database:
            follow_move(database, path.parent)  # A damaged one fails here.
    client_for(uri)


def _create_database(path: Path) -> None:
    """MLflow builds it in memory: it would commit a hundred times, and keep the file open."""
    memory = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    with closing(sqlite3.connect(memory, uri=True)) as built:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            client_for(f"{_SQLITE}{memory}&uri=true")  # Any pool of SQLAlchemy's will do.
        with atomic(path) as scratch, closing(sqlite3.connect(scratch)) as copy:
            built.backup(copy)


@dataclass(frozen=True)
class Experiment:
    """An experiment that is asked for by its name, its id, or both."""

    name: str | None = None
    id: str | None = None

    @classmethod
    def chosen(cls, name: str | None = None, default: str | None = None) -> Self:
        """The one that is named; or that of MLflow's two variables; or the default."""
        variables = [os.environ.get(f"MLFLOW_EXPERIMENT_{key}") or None for key in ("NAME", "ID")]
        return cls(*variables) if any(variables) and not name else cls(name or default)

    def find(self, uri: str) -> Any:
        """MLflow's record of it, which must exist, or None if no experiment is asked for."""
        if not (self.name or self.id):
            return None
        experiments = all_experiments(uri, with_deleted=True)
        for found in experiments:
            if self.name in (None, found.name) and self.id in (None, found.experiment_id):
                return found
        asked = (self.name, self.id and f"with MLFLOW_EXPERIMENT_ID={self.id}")
        known = first_few(f"{found.name} (id {found.experiment_id})" for found in experiments)
        raise UserError(f"There is no experiment {' '.join(filter(None, asked))}, only {known}.")


def check_experiment(uri: str, wanted: Experiment) -> None:
    """Refuse an id that the store lacks. A store that is away is the tracker's to report."""
    try:
        open_store(uri)
        wanted.find(uri)
    except Exception as error:
        if isinstance(error, UserError):
            raise


def open_experiment(uri: str, wanted: Experiment) -> tuple[str, str]:
    """The id and the name of the experiment. One that was deleted stays so, beside a new one."""
    client, name = client_for(uri), wanted.find(uri).name if wanted.id else str(wanted.name)
    with _lock(uri):
        title, attempt = name, 1
        while found := client.get_experiment_by_name(title):
            if found.lifecycle_stage == "active":
                return found.experiment_id, title
            attempt += 1
            title = f"{name} ({attempt})"
        artifacts = None if is_served(uri) else ARTIFACTS.absolute().as_uri()
        kind = {"mlflow.experimentKind": "custom_model_development"}  # It then opens on its runs.
        return client.create_experiment(title, artifacts, kind), title


def search_runs(uri: str, experiments: list[str] | None, query: str = "") -> list[Any]:
    """The matching runs of these experiments, or of all. `query` never holds users' text."""
    client = client_for(uri)
    if experiments is None:
        experiments = [experiment.experiment_id for experiment in all_experiments(uri)]
    return _pages(lambda token: client.search_runs(experiments, query, page_token=token))


def all_experiments(uri: str, with_deleted: bool = False) -> list[Any]:
    client = client_for(uri)
    from mlflow.entities import ViewType

    view = ViewType.ALL if with_deleted else ViewType.ACTIVE_ONLY
    return _pages(lambda token: client.search_experiments(view, page_token=token))


def _pages(page_at: Any) -> list[Any]:
    items = page = page_at(None)
    while page.token:
        items = [*items, *(page := page_at(page.token))]
    return list(items)


def _lock(uri: str) -> FileLock:
    path = database_of(uri) or OUTPUTS / "store"
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))
