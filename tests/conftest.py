import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.support import SHARED, SMALL, Command
from zslab.data.sources.simulator import Simulated
from zslab.experiment.tracking.store import open_store
from zslab.runtime.cache import Cache

settings.register_profile(
    "quick",
    max_examples=int(os.environ.get("ZSLAB_EXAMPLES", 30)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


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
def zslab(tmp_path, empty_store, capsys, monkeypatch):
    """The command line, in this process. Its store is a copy, which spares the migrations."""
    (tmp_path / "multirun_outputs").mkdir()
    shutil.copy(empty_store, tmp_path / "multirun_outputs")
    monkeypatch.delenv("MLFLOW_EXPERIMENT_ID", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    return Command(capsys)


def pytest_make_parametrize_id(val):
    """Archives hold the time, and workers must agree on the tests' names."""
    return "bytes" if isinstance(val, bytes) else None
