"""What the tests and the docstrings' examples share: a scratch folder, and one thread each."""

import os

# Before NumPy loads: parallel test workers would otherwise fight over the cores.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ |= {"OMP_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}

from pathlib import Path

import pytest

HUB_CACHE = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user_cache"))
    # Matplotlib lists the fonts once, and says so on a busy machine.
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path_factory.getbasetemp() / "matplotlib"))
    monkeypatch.setenv("HF_HOME", HUB_CACHE)
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
        monkeypatch.delenv(name, raising=False)
