"""The package as users get it, and the commands that the docs give them."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support import (
    ROOT,
    SMALL_DATA,
    read_json,
    read_tsv,
    write,
    write_features,
    write_library,
)


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_finds_its_configs(origin):
    shutil.copytree(
        ROOT, "clone", ignore=shutil.ignore_patterns(".*", "multirun_outputs", "__pycache__")
    )
    write("clone/multirun_outputs/mlflow.db", "private")
    if origin == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", "-o", "dist", "clone")
        with tarfile.open(next(Path("dist").glob("*.tar.gz"))) as sdist:
            assert not [name for name in sdist.getnames() if "multirun_outputs" in name]
        [source] = Path("dist").glob("*.whl")
    else:
        git = ("git", "-C", "clone", "-c", "user.name=test", "-c", "user.email=test@example.org")
        for arguments in (["init"], ["add", "."], ["commit", "-m", "all"]):
            call(*git, *arguments)
        source = f"git+{Path('clone').absolute().as_uri()}"
    call(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        "site",
        source,
    )
    shutil.rmtree("clone")

    environment = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    where = call(
        sys.executable,
        "-c",
        "from zslab.runtime.locations import CONF; print(CONF)",
        env=environment,
    )
    assert Path(where.strip()) == Path("site/zslab/conf").absolute()
    model = "bzsl" if origin == "wheel" else "ridge"  # Lightning's slow import is needed once
    call("site/bin/zslab", "run", f"model={model}", *SMALL_DATA, env=environment)
    assert len(list(Path("multirun_outputs").rglob("metrics.json"))) == 1


def commands(page):
    lines = re.findall(
        r"(?m)^(?:\.venv/bin/)?zslab (.*)", (ROOT / page).read_text().replace("\\\n", "")
    )
    return [shlex.split(line, comments=True) for line in lines]


def test_the_readme_s_commands_and_code_run(zslab, small):
    write_library(small)
    write_features(small)
    write("unseen.txt", "\n".join(small.classes.names[::5]))
    write("queries.fasta", f">q\n{small.views['barcodes'][0]}\n")
    ran = [zslab(*command) for command in commands("README.md") if command != ["ui"]]
    assert len(ran) >= 5
    assert read_tsv("answers.tsv")[0]["species"] == small.classes.names[0]

    X, classes = small.views["features"], small.classes
    names = {
        "X": X,
        "X_new": X[:9],
        "species": classes.names[small.labels],
        "genus": classes.genera[classes.genus[small.labels]],
    }
    for block in re.findall(r"(?s)```python\n(.*?)```", (ROOT / "README.md").read_text()):
        exec(block, names)
    assert names["answers"][0].species == classes.names[0]


def test_the_guide_s_example_runs_through_a_sweep(zslab):
    shutil.copytree(ROOT / "docs/example", ".", dirs_exist_ok=True)
    [command] = commands("docs/extending.md")
    assert "nearest_mean on blobs (simulated)" in zslab(*command, "hydra.sweep.dir=sweep")
    assert read_json("sweep/metrics.json")["test/harmonic"] > 90
