"""The package as users get it, and the commands that the docs give them."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from tests.support import (
    RIDGE,
    ROOT,
    SMALL_DATA,
    files_in,
    mlflow_runs,
    read_json,
    read_tsv,
    write,
    write_features,
    write_library,
)
from tests.training.users import install_example

COMPILED_LOOP = """
from zslab.runtime.compiled import compiled
from zslab.runtime.locations import CONF
print(CONF.parents[1], compiled(lambda a, b: a + b)(1, 2))
"""


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(source, folder):
    options = ("--no-deps", "--no-build-isolation", "--no-index", "--target", folder)
    call(sys.executable, "-m", "pip", "install", *options, source)


def test_a_wheel_and_a_git_url_install_a_copy_that_works_read_only(zslab, small):
    tracked = shutil.ignore_patterns(".*", "multirun_outputs", "__pycache__")
    shutil.copytree(ROOT, "clone", ignore=tracked)
    git = ("git", "-C", "clone", "-c", "user.name=test", "-c", "user.email=test@example.org")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "all"]):
        call(*git, *arguments)
    write("clone/multirun_outputs/mlflow.db", "private")
    call(sys.executable, "-m", "build", "--no-isolation", "-o", "dist", "clone")
    with tarfile.open(next(Path("dist").glob("*.tar.gz"))) as sdist:
        assert not [name for name in sdist.getnames() if "multirun_outputs" in name]
    install(*Path("dist").glob("*.whl"), "site")
    install(f"git+{Path('clone').absolute().as_uri()}", "from_git")
    shutil.rmtree("clone")
    wheel, from_git = (
        {name: data for name, data in files_in(f"{site}/zslab").items() if ".pyc" not in name}
        for site in ("site", "from_git")
    )
    assert wheel == from_git and "conf/config.yaml" in wheel

    site, home = Path("site").absolute(), Path("home").absolute()
    home.mkdir()
    loop = write(site / "loop.py", COMPILED_LOOP)
    locked = [home, site, *site.rglob("*")]
    for path in locked:
        path.chmod(0o555)
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(site), "HOME": str(home)}
    # Root would write there all the same.
    as_user = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    write_features(small)
    try:
        for command in (
            ["run", *RIDGE, "hydra.run.dir=installed"],
            ["fit", "features.npz", "-o", "model"],
            ["identify", "model", "features.npz", "-o", "answers.tsv"],
        ):
            call(*as_user, site / "bin/zslab", *command, env=environment)
        assert call(*as_user, sys.executable, loop, env=environment).strip() == f"{site} 3"
        assert {*locked} == {home, site, *site.rglob("*"), *home.rglob("*")}
    finally:
        for path in locked:
            path.chmod(0o755)
    assert read_json("installed/metrics.json") == zslab.job(*RIDGE, "cache.dir=null")
    assert [row["nearest_species"] for row in read_tsv("answers.tsv")] == [
        *small.classes.names[small.labels]
    ]


def commands(page):
    lines = re.findall(
        r"(?m)^(?:\.venv/bin/)?zslab (.*)", (ROOT / page).read_text().replace("\\\n", "")
    )
    return [shlex.split(line, comments=True) for line in lines]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text())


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
    for block in blocks("README.md", "python"):
        exec(block, names)
    assert names["answers"][0].species == classes.names[0]

    swept = names["runs"].query("data == 'demo' and stage == 'val'")
    assert sorted(swept["model.strength"]) == [0.1, 10, 1000]
    best = swept.loc[swept["val/harmonic"].idxmax(), "model.strength"]
    assert names["winner"].classifier.learnt()["strength"] == best
    assert np.mean(names["predicted"] == names["names"]) > 0.8


def test_the_python_page_s_code_runs(zslab):
    names = {}
    for block in blocks("docs/python.md", "python"):
        exec(block, names)
    assert len(names["tested"]) == 1 and names["accuracy"] > 0.9
    assert names["ridges"].best_params_ == {"strength": 0.1}
    assert names["search"].best_params_["kappa1"] == 0.1
    assert np.mean(names["answers"].numpy() == names["species"]) > 0.9


def test_the_guide_s_lightning_module_runs_through_a_sweep(zslab, monkeypatch):
    install_example("docs/example", monkeypatch)
    assert blocks("docs/extending.md", "python")[0] in Path("my_lab.py").read_text()
    assert blocks("docs/extending.md", "yaml") == [
        Path("conf/model/compatibility.yaml").read_text()
    ]
    [command] = commands("docs/extending.md")
    assert "compatibility on simulated" in zslab(*command, "hydra.sweep.dir=sweep")
    assert read_json("sweep/metrics.json")["test/harmonic"] > 20  # Chance is under 1.
    assert {"train_loss", "val_loss"} <= set(mlflow_runs(stage="test")[0].data.metrics)


def test_the_guide_s_model_without_gradients_runs(zslab):
    write("least_squares.py", blocks("docs/extending.md", "python")[1])
    write("conf/model/least_squares.yaml", "_target_: least_squares.LeastSquares")
    job = ["--config-dir", "conf", "model=least_squares", "embedder=features"]
    assert zslab.job(*job, "protocol=conventional")["test/unseen"] > 20  # Chance is 2.5.


@pytest.mark.parametrize("flag", ["", "    lightning = None\n"])
def test_the_example_of_0_2_0_still_runs(zslab, monkeypatch, flag):
    install_example("tests/training/example_0_2", monkeypatch)
    setting = "    margin: PositiveFloat = 2.0\n"
    write("my_lab.py", Path("my_lab.py").read_text().replace(setting, setting + flag))
    words = "-m --config-dir conf dataset=blobs embedder=features model=nearest_mean"
    output = zslab("run", *words.split(), "model.margin=1,2,4", "hydra.sweep.dir=sweep")
    assert "nearest_mean on blobs (simulated)" in output
    assert read_json("sweep/metrics.json")["test/harmonic"] > 90
    assert hasattr(sys.modules["my_lab"].NearestMean, "lightning") == bool(flag)


def test_a_user_s_structure_loss_is_used(zslab):
    lines = [
        "from zslab.models.centres.structure import Structure",
        "class Nothing(Structure):",
        "    def plan(self, cost):",
        "        return 0 * cost",
    ]
    write("no_structure.py", "\n".join(lines))
    job = [*SMALL_DATA, "model=bmvsc", "model.steps=20", "model.rectified=true"]
    mine = zslab.job(*job, "model.beta=9", "model.structure._target_=no_structure.Nothing")
    assert mine == zslab.job(*job, "model.beta=0") != zslab.job(*job, "model.beta=9")
