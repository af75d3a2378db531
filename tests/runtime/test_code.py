"""Which source a result depends on, and how the package's files import each other."""

import os
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

from tests.support import RIDGE, ROOT, write
from zslab.runtime.code import code_digest

REUSE = """
import sys
from zslab.experiment.config.plan import plan
from zslab.experiment.series import Series
from zslab.experiment.workspace import Workspace
planned, workspace = plan(sys.argv[1:]), Workspace()
workspace.embed(planned.jobs[0], "test", workspace.context(planned.jobs[0]))
print(Series.of(planned, workspace, "store").file.name)
"""


def test_no_files_import_each_other_even_lazily_or_through_others():
    graph = grimp.build_graph("zslab", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "zslab.experiment.plots" in imports["zslab.experiment.sweep"]  # That one is lazy.
    # The front page gives every module the version, and loads the public names on first use.
    assert not [name for name in imports.pop("zslab") if "zslab" in imports[name]]
    TopologicalSorter(imports).prepare()  # It raises on a cycle.


def test_only_an_edit_to_code_that_computes_a_result_invalidates_it():
    package = shutil.copytree(ROOT / "src/zslab", Path("copy/zslab"))
    shutil.copytree(ROOT / "conf", package / "conf")

    def keys_after_editing(*files):
        for file in files:
            write(file, file.read_text() + "\n# edited\n")
        command = [sys.executable, "-c", REUSE, *RIDGE]
        run = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": "copy"})
        return run, set(Path("multirun_outputs/cache").iterdir())

    run, entries = keys_after_editing()
    assert entries
    pictures = (*package.glob("report/*.py"), package / "experiment/plots.py", package / "cli.py")
    assert keys_after_editing(*pictures) == (run, entries)
    next_run, next_entries = keys_after_editing(package / "embed/standardise.py")
    assert next_run != run and next_entries > entries


@pytest.mark.parametrize(
    "statement",
    [
        "import lab.helper",
        "from . import helper",
        "from lab.middle import *",
        "def fit():\n    from .helper import WIDTH",
        "import importlib\nimportlib.import_module('lab.helper')",
    ],
)
def test_a_user_s_helper_counts_however_it_is_imported(monkeypatch, statement):
    for name, source in {"model": statement, "middle": "from lab.helper import WIDTH"}.items():
        write(f"lab/{name}.py", source)
    for name in ("__init__", "helper", "plots"):
        write(f"lab/{name}.py", "WIDTH = 1")
    monkeypatch.syspath_prepend(Path.cwd())
    before = code_digest("lab.model")
    write("lab/plots.py", "WIDTH = 2")
    assert code_digest("lab.model") == before
    write("lab/helper.py", "WIDTH = 2")
    assert code_digest("lab.model") != before
