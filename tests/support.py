"""Shared by the tests."""

import csv
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from zslab.cli import main
from zslab.experiment.tracking.store import client_for, store_uri
from zslab.models.centres.ridge import Ridge

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared/data"
SMALL = {"genera": 12, "species": 48, "specimens": 10, "length": 150, "features": 32}
SMALL_DATA = [f"dataset.{key}={value}" for key, value in SMALL.items()]
RIDGE = ("model=ridge", *SMALL_DATA)
ZSLAB = [sys.executable, "-m", "zslab"]


class Command:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        status, captured = self.attempt(*arguments)
        assert (status, captured.err) == (0, ""), captured.err
        return captured.out

    def fails(self, *arguments):
        status, captured = self.attempt(*arguments)
        assert status == 1
        assert "Traceback" not in captured.err
        return captured.err

    def job(self, *overrides):
        """Run one job into ./job, and return its metrics."""
        self("run", *overrides, "hydra.run.dir=job")
        return read_json("job/metrics.json")

    def attempt(self, *arguments):
        """The exit status, and what was printed."""
        self._capsys.readouterr()
        return main([str(argument) for argument in arguments]), self._capsys.readouterr()


def hooked(monkeypatch, hook):
    """Call `hook(model, context)` before each fit of a ridge model in this process."""
    fit = Ridge.fit

    def after_hook(model, task, context):
        hook(model, context)
        return fit(model, task, context)

    monkeypatch.setattr(Ridge, "fit", after_hook)


def user_s_ridge(module, statement):
    """Write a ridge model that runs a statement before each fit, and return its override."""
    lines = [
        "import os, resource, time",
        "from pathlib import Path",
        "from zslab.models.centres.ridge import Ridge",
        "class Mine(Ridge):",
        "    def fit(self, task, context):",
        f"        {statement}",
        "        return super().fit(task, context)",
    ]
    write(f"{module}.py", "\n".join(lines))
    return f"model._target_={module}.Mine"


def files_in(folder="."):
    """The content of every file under a folder, by its path from there."""
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def spawn(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*ZSLAB, *map(str, arguments)], **pipes, **options)


def other_system():
    """An environment in which Python lacks what it lacks on Windows or a Mac."""
    folders = [str(ROOT / "tests/other_system"), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(folders), "PYTHONWARNDEFAULTENCODING": "1"}


def stoppable(*arguments, **options):
    """As `spawn`, where the test runner itself may have been started with Ctrl-C ignored."""
    return spawn(
        *arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options
    )


def finish(process):
    out, err = process.communicate(timeout=240)
    assert (process.returncode, err) == (0, ""), err
    return out


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def mlflow_runs(uri=None, stage=None):
    client = client_for(store_uri(uri))
    runs = client.search_runs([e.experiment_id for e in client.search_experiments()])
    return [run for run in runs if stage in (None, run.data.tags["stage"])]


def read_json(path):
    return json.loads(Path(path).read_text())


def read_tsv(path, delimiter="\t"):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_library(dataset, name="library.tsv"):
    """Three genera make a family."""
    genus, classes = dataset.classes.genus[dataset.labels], dataset.classes
    families = (f"Family{g // 3}idae" for g in genus)
    columns = (dataset.ids, families, classes.genera[genus], classes.names[dataset.labels])
    rows = map("\t".join, zip(*columns, dataset.views["barcodes"], strict=True))
    return write(name, "\n".join(["id\tfamily\tgenus\tspecies\tsequence", *rows]))


def write_features(dataset, name="features.npz", **changes):
    classes = dataset.classes
    arrays = {
        "features": dataset.views["features"],
        "labels": dataset.labels,
        "classes": classes.names.astype(str),
        "attributes": classes.attributes,
        "genus": classes.genera[classes.genus].astype(str),
    } | changes
    np.savez(name, **{key: value for key, value in arrays.items() if value is not None})
    return Path(name)


def random_read(random, length):
    return "".join(random.choice(list("ACGT"), length))


def mutated(random, read, share):
    bases = list(read)
    for site in random.choice(len(read), round(share * len(read)), replace=False):
        bases[site] = random.choice([base for base in "ACGT" if base != bases[site]])
    return "".join(bases)


def other_strand(read):
    return read[::-1].translate(str.maketrans("ACGTRY", "TGCAYR"))


def with_indels(random, read, count, longest=1):
    for _ in range(count):
        at, size = random.integers(len(read)), random.integers(longest) + 1
        is_deletion = random.random() < 0.5
        rest = read[at + size :] if is_deletion else random_read(random, size) + read[at:]
        read = read[:at] + rest
    return read
