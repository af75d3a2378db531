"""Putting a user's code in the scratch folder."""

import shutil
import sys

from tests.support import ROOT, write

TINY = {"genera": 8, "species": 32, "specimens": 8, "length": 100, "features": 16}
TINY_DATA = [f"dataset.{key}={value}" for key, value in TINY.items()]

_CONFIGS = {
    "model/net": "_target_: lab.NetModel\nepochs: 6\nbatch_size: 16",
    "model/regression": "_target_: lab.Regression\nkind: arrays",
    "embedder/mixing": "_target_: lab.RandomMixing\nclosure: false",
}


def install_lab(monkeypatch):
    """lab.py, and its configs in conf/."""
    shutil.copy(ROOT / "tests/training/lab.py", ".")
    for name, text in _CONFIGS.items():
        write(f"conf/{name}.yaml", text)
    _forget("lab", monkeypatch)


def install_example(folder, monkeypatch):
    shutil.copytree(ROOT / folder, ".", dirs_exist_ok=True)
    _forget("my_lab", monkeypatch)


def _forget(module, monkeypatch):
    """Other tests may have imported a module of this name from their own folders."""
    monkeypatch.syspath_prepend(".")
    sys.path_importer_cache.pop(".", None)
    monkeypatch.setitem(sys.modules, module, None)  # The test's own is dropped when it ends.
    del sys.modules[module]
