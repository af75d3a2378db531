import os

# Before NumPy loads: parallel test workers would otherwise fight over the cores.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ |= {"OMP_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}

import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import SHARED, SMALL, Command
from zslab.data.sources.simulator import Simulated
from zslab.experiment.store import open_store
from zslab.runtime.cache import Cache

HUB_CACHE = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))

settings.register_profile(
    "quick",
    max_examples=int(os.environ.get("ZSLAB_EXAMPLES", 30)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user_cache"))
    monkeypatch.setenv("HF_HOME", HUB_CACHE)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real data is not in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def simulated():
    return Simulated().load(Cache())


@pytest.fixture(scope="session")
def small():
    return Simulated(**SMALL).load(Cache())


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    open_store(f"sqlite:///{path}")
    return path


@pytest.fixture
def zslab(tmp_path, empty_store, capsys):
    """The command line, in this process. Its store is a copy, which spares the migrations."""
    (tmp_path / "multirun_outputs").mkdir()
    shutil.copy(empty_store, tmp_path / "multirun_outputs")
    return Command(capsys)
