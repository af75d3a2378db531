"""Following a store's folder when it is moved or copied.

MLflow keeps the place of every experiment's and run's artifacts in full, and has no call that
changes it, so this updates those columns of its SQLite database.
"""

import sqlite3
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from zslab.runtime.locations import ARTIFACTS


def follow_move(database: sqlite3.Connection, folder: Path) -> None:
    """Find moved artifacts beside the database, which is in `folder`, or in their usual place."""
    if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'experiments'").fetchone():
        for artifacts in dict.fromkeys([folder / ARTIFACTS.name, ARTIFACTS.absolute()]):
            _follow_to(database, artifacts, folder)


def _follow_to(database: sqlite3.Connection, artifacts: Path, folder: Path) -> None:
    here = artifacts.as_uri()
    elsewhere = database.execute(
        "SELECT experiment_id, artifact_location FROM experiments "
        "WHERE artifact_location LIKE ? AND artifact_location != ?",
        (f"file:%/{artifacts.name}", here),
    ).fetchall()
    for experiment, there in elsewhere:
        old = Path(url2pathname(urlparse(there).path))
        runs = database.execute("SELECT run_uuid FROM runs WHERE experiment_id = ?", (experiment,))
        is_gone = not old.parent.exists() and old.parent.name == folder.name
        is_here = any((artifacts / run).is_dir() for (run,) in runs.fetchall())
        if is_here or (is_gone and artifacts.parent == folder):
            with database:
                _repoint(database, experiment, (there, here), (old.parent, artifacts.parent))


def _repoint(
    database: sqlite3.Connection, experiment: int, uris: tuple[str, str], folders: tuple[Path, Path]
) -> None:
    database.execute(
        "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
        (uris[1], experiment),
    )
    database.execute(
        "UPDATE runs SET artifact_uri = replace(artifact_uri, ?, ?) WHERE experiment_id = ?",
        (*uris, experiment),
    )
    database.execute(
        "UPDATE tags SET value = replace(value, ?, ?) WHERE key = 'folder' "
        "AND run_uuid IN (SELECT run_uuid FROM runs WHERE experiment_id = ?)",
        (*map(str, folders), experiment),
    )
