"""The rows that are inserted into SQLite directly, against those that MLflow's client writes."""

import math
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from tests.support import files_in, write
from zslab.experiment.tracking.store import Experiment, client_for, open_experiment, store_uri
from zslab.experiment.tracking.writers import ClientWriter, writer_for


def written(make_writer, name, empty_store):
    """Every row of a store after the same writes, and its artifacts, without ids and times."""
    uri = store_uri(f"sqlite:///{shutil.copy(empty_store, name)}")
    writer = make_writer(uri, open_experiment(uri, Experiment("birds"))[0])
    odd = [("nan", math.nan, 0), ("high", math.inf, 0), ("low", -math.inf, 0)]
    runs = [writer.create(title, {"stage": "val", "note": "κ"}) for title in ("a", "b's", "c")]
    writer.commit()
    for run, status in zip(runs, ("FINISHED", "FAILED"), strict=False):
        writer.log(run, [("loss", 3.0, 0), ("loss", 1.0, 5), ("up", 1.0, 0), *odd], {"s": "1"}, {})
        writer.commit()
        later = [("loss", 2.0, 4), ("up", np.float64(0.5), 1), ("up", 0.5, 1)]
        writer.log(run, later, {"s": "1", "m": ""}, {"stage": "test"})
        for data in ("cub", "cub", "sun"):
            writer.log_dataset(run, data, f"hash of {data}")
        writer.log_file(run, write("config.yaml", status))
        writer.end(run, status)
    writer.commit()

    def plain(value):
        text = repr(value)
        for number, run in enumerate(runs):
            text = text.replace(run.id, f"run {number}")
        return re.sub(r"\b([0-9a-f]{32}|\d{13})\b", "*", text)

    with closing(sqlite3.connect(name)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = {t: sorted(map(plain, database.execute(f"SELECT * FROM {t}"))) for (t,) in tables}
    files = files_in("multirun_outputs/artifacts")
    shutil.rmtree("multirun_outputs/artifacts")
    inputs = client_for(uri).get_run(runs[0].id).inputs.dataset_inputs
    return rows, {plain(k): v for k, v in files.items()}, sorted(i.dataset.name for i in inputs)


def test_a_store_holds_what_the_client_would_have_written(empty_store):
    ours = written(writer_for, "ours.db", empty_store)
    assert ours == written(ClientWriter, "theirs.db", empty_store)
    assert (len(ours[0]["metrics"]), len(ours[1]), ours[2]) == (16, 2, ["cub", "sun"])


def test_nothing_is_written_to_a_deleted_experiment_or_database(empty_store):
    uri = store_uri(f"sqlite:///{shutil.copy(empty_store, 'lab.db')}")
    experiment = open_experiment(uri, Experiment("birds"))[0]
    writer = writer_for(uri, experiment)
    client_for(uri).delete_experiment(experiment)
    writer.create("a", {})
    with pytest.raises(sqlite3.Error, match="must be active"):
        writer.commit()
    Path("lab.db").unlink()
    writer.create("b", {})
    with pytest.raises(sqlite3.Error, match="unable to open"):
        writer.commit()
    assert not Path("lab.db").exists()
