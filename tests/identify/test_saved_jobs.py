"""A tested job's saved model. The job's own predictions.tsv and scores.npz are the truth."""

import json
import shutil
import subprocess
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zslab as package
from tests.embed.test_images import backbone, class_folders  # noqa: F401
from tests.support import ROOT, mlflow_runs, read_json, read_tsv, write, write_features
from tests.training.users import TINY, TINY_DATA, install_lab
from zslab.data.sources.simulator import Simulated
from zslab.identify.schema import PARTS, attributes_of
from zslab.runtime.cache import Cache
from zslab.runtime.storage import import_class

DATASET = Simulated(**TINY).load(Cache())
TWO_VIEWS = "dataset=simulated embedder@embedder.first=sites model.shrinkage=1"
OF_READS = [
    *("model=bzsl", "embedder=kmer embedder.k=3", "embedder=cnn embedder.epochs=1"),
    *("model=top_hit", "model=consensus", "model=hybrid"),
]
OF_FEATURES = [
    *("embedder=features embedder.pca=8", "embedder=features protocol=generalized"),
    *("model=ridge model.direction=to_semantic", "model=transport protocol=generalized"),
    *("model=dem model.steps=5", "model=wdvsc model.steps=5 model.whiten=0.1 protocol=generalized"),
    "model=ridge side=sites",
]
# The CNN is too large for the pinned models, so the names of its weights are pinned here.
CNN_LAYERS = "first.0 first.2 second.0 second.2 third.0 third.2 dense.1 dense.2 head"
KINDS = ("arrays", "noisy", "torch", "sklearn", "internal")
USERS = {
    **{kind: f"model=regression model.kind={kind} embedder=features" for kind in KINDS},
    "module": "model=net embedder=features +trainer.max_epochs=1 +trainer.precision=64-true",
    "encoder": "model=ridge embedder=mixing",
    "closure": "model=ridge embedder=mixing embedder.closure=true",
}


def predictions(table):
    return [(row["id"], row["predicted"]) for row in read_tsv(table)]


def write_queries(job="job"):
    """The job's queries, as queries.fasta and queries.npz. Returns the job's predictions."""
    expected = predictions(f"{job}/predictions.tsv")
    rows = [list(DATASET.ids).index(name) for name, _ in expected]
    reads = (f">{DATASET.ids[row]}\n{DATASET.views['barcodes'][row]}\n" for row in rows)
    write("queries.fasta", "".join(reads))
    np.savez(
        "queries.npz", features=DATASET.views["features"][rows], ids=DATASET.ids[rows].tolist()
    )
    return expected


def served(queries):
    import mlflow

    run = mlflow_runs(stage="test")[0]
    previous = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    mlflow.set_tracking_uri(f"sqlite:///{Path('multirun_outputs/mlflow.db').absolute()}")
    try:
        answers = mlflow.pyfunc.load_model(f"runs:/{run.info.run_id}/model").predict(queries)
    finally:
        mlflow.set_tracking_uri(previous)
    return list(answers.itertuples(index=False, name=None))


def stored_classes(folder):
    text = Path(folder, "model.json").read_text()
    return {line.split('"')[3] for line in text.splitlines() if line.strip().startswith('"class":')}


@pytest.mark.parametrize("overrides", OF_READS + OF_FEATURES)
def test_identify_repeats_the_job_s_predictions(zslab, overrides):
    zslab.job(*TINY_DATA, *overrides.split())
    expected = write_queries()
    queries = "queries.fasta" if overrides in OF_READS else "queries.npz"
    zslab("identify", "job", queries, "-o", "answers.tsv")
    assert predictions("answers.tsv") == expected
    assert not stored_classes("job/saved_model")  # Every part has a name of the format's own.


@pytest.mark.parametrize("fusion", ["dic", "dil", "dit"])
def test_a_model_of_two_views_pairs_them_by_id(zslab, fusion):
    zslab.job(f"experiment=osbc_{fusion}", *TWO_VIEWS.split(), *TINY_DATA)
    expected, arrays = write_queries(), dict(np.load("queries.npz"))
    np.savez("reversed.npz", **{name: array[::-1] for name, array in arrays.items()})
    command = ["identify", "job", "queries.fasta", "-o", "answers.tsv"]
    zslab(*command, "--view", "features=reversed.npz")
    assert predictions("answers.tsv") == expected
    assert package.load("job").identify({"barcodes": "queries.fasta", **arrays}) == expected

    assert "add --view features=FILE.npz" in zslab.fails(*command)
    np.savez("other.npz", features=arrays["features"], ids=["x", *arrays["ids"][:0:-1]])
    assert f"no row for {expected[0][0]}" in zslab.fails(*command, "--view", "features=other.npz")


def test_mlflow_serves_a_model_that_came_from_a_warm_cache(zslab):
    for folder in ("cold", "job"):
        zslab("run", *TINY_DATA, "embedder=cnn", "embedder.epochs=1", f"hydra.run.dir={folder}")
    expected = write_queries()
    assert expected == predictions("cold/predictions.tsv")
    shutil.rmtree("multirun_outputs/cache")
    rows = [list(DATASET.ids).index(name) for name, _ in expected]
    frame = pd.DataFrame({"id": DATASET.ids[rows], "sequence": DATASET.views["barcodes"][rows]})
    assert served(frame) == package.load("job").identify(frame) == expected

    weights = package.load("job").transform.embedding.encoder.of_sites.weights
    assert {name.rpartition(".")[0] for name in weights} == set(CNN_LAYERS.split())
    pins = next(Path("multirun_outputs").rglob("requirements.txt")).read_text()
    assert "torch==" in pins and "+" not in pins
    assert not [file for file in Path().rglob("*") if file.suffix in (".pkl", ".pt", ".ckpt")]


def test_a_sweep_s_folder_stands_for_its_winner(zslab):
    words = ["model=ridge", "model.strength=1e6,1", "export_scores=true", "hydra.sweep.dir=sweep"]
    zslab("run", "-m", *TINY_DATA, *words)
    expected, model = write_queries(next(Path("sweep/winners").iterdir())), package.load("sweep")
    features = np.load("queries.npz")["features"]
    assert model.identify("queries.npz") == expected
    assert [name for _, name in served(features)] == [name for _, name in expected]
    scores = np.load(next(Path("sweep").rglob("scores.npz")))["scores"]
    np.testing.assert_array_equal(model.decision_function(features), scores)
    with pytest.raises(package.UserError, match="15 features a row, where the model has 16"):
        model.predict(features[:, 1:])


def test_a_model_of_images_reads_a_table_of_them(zslab, backbone):  # noqa: F811
    class_folders()
    images = ["dataset=images", "dataset.path=photos", "dataset.attributes=attributes.csv"]
    zslab.job(*images, "model=ridge", "embedder=resnet", f"embedder.backbone={backbone}")
    expected = predictions("job/predictions.tsv")
    zslab("identify", "job", "photos", "-o", "answers.tsv")
    assert set(expected) < set(predictions("answers.tsv"))


def test_a_job_may_save_no_model(zslab):
    zslab.job(*TINY_DATA, "model=ridge", "save_model=false")
    with pytest.raises(package.UserError, match="has no saved model"):
        package.load("job")


def test_a_user_s_classes_answer_alike_here_and_in_a_fresh_process(zslab, monkeypatch):
    install_lab(monkeypatch)
    expected = {}
    for name, overrides in USERS.items():
        words = [*TINY_DATA, *overrides.split(), "protocol=generalized", f"hydra.run.dir={name}"]
        zslab("run", "--config-dir", "conf", *words)
        expected[name] = write_queries(name)
        assert package.load(name).identify("queries.npz") == expected[name], name
    manifests = {name: Path(name, "saved_model/model.json").read_text() for name in USERS}
    refitted = {name for name, text in manifests.items() if '"part": "refitted_' in text}
    assert refitted == {"torch", "sklearn", "internal", "closure"}

    script = (
        "import json, pickle, sys, zslab; pickle.load = pickle.loads = None; "
        "print(json.dumps({j: zslab.load(j).identify('queries.npz') for j in sys.argv[1:]}))"
    )
    done = subprocess.run([sys.executable, "-c", script, *USERS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads(json.dumps(expected))


def test_a_closure_s_vectors_are_cached_and_its_model_still_answers(zslab, monkeypatch):
    install_lab(monkeypatch)
    for strength in (1, 2):
        words = [*TINY_DATA, *USERS["closure"].split(), f"model.strength={strength}"]
        zslab.job("--config-dir", "conf", *words)
    assert Path("encoders.txt").read_text() == "fitted\n"
    expected = write_queries()
    assert package.load("job").identify("queries.npz") == expected


@pytest.fixture
def pinned(monkeypatch):
    """Models that format 2 was first written with, and their jobs' predictions. Never redo them."""
    install_lab(monkeypatch)
    shutil.unpack_archive(ROOT / "tests/identify/format_2.tar.xz", "pinned", filter="data")
    return Path("pinned")


def test_models_of_format_2_keep_their_answers(pinned):
    jobs = sorted(path for path in pinned.iterdir() if path.is_dir())
    assert len(jobs) == 8
    for job in jobs:
        model = package.load(job / "model")
        files = {"barcodes": job / "queries.fasta", "features": job / "queries.npz"}
        answers = model.identify({view: files[view] for view in model.views})
        assert answers == predictions(job / "predictions.tsv"), job.name


def test_a_module_whose_layers_have_changed_is_refused(pinned, monkeypatch):
    import lab

    monkeypatch.delattr(lab.Net, "set_extra_state")
    with pytest.raises(package.UserError, match="Net has changed since its weights were saved"):
        package.load(pinned / "module/model").predict(pinned / "module/queries.npz")


@pytest.mark.parametrize("name", ["lab:Note", "pathlib:Path", "zslab.runtime.cache:Cache"])
def test_loading_instantiates_no_other_class(pinned, name):
    manifest = read_json(pinned / "ridge/model/model.json")
    manifest["model"]["fields"]["classifier"] = {"class": name, "fields": {}}
    write(pinned / "ridge/model/model.json", json.dumps(manifest))
    with pytest.raises(package.UserError, match="not a subclass of one of zslab's base classes"):
        package.load(pinned / "ridge/model")


def test_the_schema_stores_every_field_of_every_part():
    surroundings = {"dataset": {"remarks"}, "image_encoder": {"cache"}}
    for part, (path, _) in PARTS.items():
        kind = import_class(f"zslab.{path}")
        assert is_dataclass(kind), part
        left_out = surroundings.get(part, set()) | {"device"}  # A loaded model is on the CPU.
        stored = set(attributes_of(part).values())
        assert stored == {field.name for field in fields(kind) if field.init} - left_out, part


def test_large_arrays_are_memory_mapped_and_a_failed_save_leaves_the_old_model(zslab, monkeypatch):
    random = np.random.default_rng(0)
    write_features(DATASET, features=random.normal(size=(len(DATASET), 3000)))
    zslab.job("dataset=features", "dataset.path=features.npz", "model=ridge", "embedder.pca=60")
    model = package.load("job")
    embedding = model.transform.embedding
    assert isinstance(embedding.projection.axes.base, np.memmap)  # 1.4 MB
    assert not isinstance(embedding.projection.mean.base, np.memmap)

    def files():
        return {file: file.read_bytes() for file in Path("job/saved_model").rglob("[!.]*.*")}

    def save_until_the_disk_is_full(file, array, **options):
        if array.nbytes > 10**6:
            raise OSError("No space left on device")
        save(file, array, **options)

    before, save, expected = files(), np.save, model.identify("features.npz")
    monkeypatch.setattr(np, "save", save_until_the_disk_is_full)
    with pytest.raises(OSError, match="space"):
        model.save("job/saved_model")
    assert files() == before
    assert package.load("job").identify("features.npz") == expected
