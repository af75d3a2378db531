"""What Windows and Macs lack is taken away from Linux, by other_system/sitecustomize.py."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest
from threadpoolctl import ThreadpoolController

from tests.other_system.sitecustomize import FORBIDDEN
from tests.support import ROOT, SMALL_DATA, other_system, read_tsv, write, write_library
from zslab.experiment.config.plan import plan
from zslab.runtime import parallel

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="it looks into /proc")

COMMANDS = f"""
import os, signal, threadpoolctl, numpy
from zslab.cli import main

assert not (hasattr(os, "fork") or hasattr(signal, "SIGHUP") or threadpoolctl.threadpool_info())
small = "{" ".join(SMALL_DATA)}"
for line in (
    f"run -m {{small}} model.s=1,5",
    f"run {{small}} model=sje model.epochs=2 callbacks=checkpoint",
    "reproduce vsc_hubness --quick dataset=simulated",
    "fit library.tsv -o model --mlflow",
    "identify model library.tsv -o answers.tsv --report page.html --groups groups.tsv",
    "identify model library.tsv -o answers.xlsx",
    "identify model library.tsv -o -",
):
    assert main(line.split()) == 0, line
"""

SAVING_OVER_A_LOADED_MODEL = """
from pathlib import Path
import numpy as np
from zslab.identify.folder import load, save

folder = Path("model")
save(folder, {"large": np.zeros(200_000)})
loaded = load(folder)
save(folder, {"large": np.ones(200_000)})
print(len(list(folder.glob("arrays-*"))), loaded["large"].max(), load(folder)["large"].min())
del loaded
save(folder, {"large": np.ones(200_000)})
print(len(list(folder.glob("arrays-*"))))
"""


def python(script):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=other_system())
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs_proc
def test_each_command_works_and_names_its_files_as_windows_allows(small):
    write_library(small)
    assert python(COMMANDS).endswith(Path("answers.tsv").read_text(encoding="utf-8"))
    assert len(read_tsv("answers.tsv")) == len(small)
    written = list(Path().rglob("*"))
    assert not [path for path in written if FORBIDDEN.search(path.name)]
    assert len({str(path).lower() for path in written}) == len(written)
    # Windows allows 260 characters by default, which leaves 70 for the working folder.
    assert len(max(map(str, written), key=len)) <= 190
    assert not list(Path("multirun_outputs/.running").glob("*/*"))


@needs_proc
def test_arrays_that_are_in_use_are_deleted_by_a_later_save():
    assert python(SAVING_OVER_A_LOADED_MODEL).split() == ["2", "0.0", "1.0", "1"]


def test_no_file_of_the_project_has_a_name_that_windows_forbids():
    folders = ("benchmarks", "conf", "docs", "src", "tests")
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    paths = [path for path in paths if "__pycache__" not in path.parts]
    assert not [path for path in (*paths, *ROOT.iterdir()) if FORBIDDEN.search(path.name)]
    assert len({str(path).lower() for path in paths}) == len(paths)


@pytest.mark.parametrize("name", [r"C:\data\new (2)\a.tsv", r"\\server\share\a.tsv"])
def test_a_windows_path_is_taken_as_typed(name):
    write(name, "")
    [job] = plan(["dataset=barcodes", f"dataset.path={name}", f"dataset.taxonomy={name}"]).jobs
    assert str(job.config.dataset.path) == str(job.config.dataset.taxonomy) == name


@pytest.fixture
def no_blas(monkeypatch):
    """As with Apple's Accelerate, on four cores."""
    monkeypatch.setattr(parallel, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    for name in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        monkeypatch.delenv(name, raising=False)


def test_without_a_visible_blas_each_core_gets_one_thread(no_blas):
    all_four = threading.Barrier(4, timeout=60)

    def work(_):
        all_four.wait()
        return parallel.cores()

    assert parallel.thread_map(work, range(4)) == [1] * 4
    assert parallel.cores() == 4


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"])
@pytest.mark.parametrize(("limit", "cores"), [("2", 2), ("3,1", 3), ("64", 4), ("0", 4), ("", 4)])
def test_without_a_visible_blas_a_launcher_s_limit_holds(no_blas, monkeypatch, name, limit, cores):
    monkeypatch.setenv(name, limit)
    assert parallel.cores() == cores
