import hashlib
import shutil
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import hdf5storage
import numpy as np
import pytest
from scipy.io import loadmat, savemat

from tests.support import free_port, read_tsv, write, write_features, write_library
from zslab.data.protocols import Conventional, Generalized, OpenSet
from zslab.data.sources.barcodes import Barcodes
from zslab.experiment.config.plan import plan
from zslab.runtime.cache import Cache


@pytest.fixture
def served(tmp_path):
    """The URL of ./served, on loopback."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    Path("served").mkdir()
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Quiet, directory=tmp_path / "served")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def load(*overrides):
    return plan(overrides).jobs[0].config.dataset.load(Cache())


def column(values, dtype=object):
    return np.array(list(values), dtype)[:, None]


def insect_files(dataset, folder, save):
    """The authors' layout, with simulated content. Returns the rows of each split."""
    test = OpenSet(seed=5).trial(dataset)
    row_of = {name: row for row, name in enumerate(dataset.ids)}
    ids = {"trainval": test.task.train.ids, "train": test.task.inner().task.train.ids}
    for stage, trial in (("test", test), ("val", test.task.inner())):
        ids |= {
            f"{stage}_seen": trial.ids[trial.is_seen],
            f"{stage}_unseen": trial.ids[~trial.is_seen],
        }
    save(
        f"{folder}/splits.mat",
        {f"{k}_loc": column((row_of[n] + 1 for n in v), np.uint16) for k, v in ids.items()},
    )
    features = dataset.views["features"]
    arrays = {
        "embeddings_dna": features[:, :20],
        "embeddings_img": features,
        "labels": column(dataset.labels + 1, np.uint16),
        "G": column(dataset.classes.genus + 1 + len(dataset.classes), np.uint16),
        "species": column(dataset.classes.names[dataset.labels]),
        "nucleotides": column(dataset.views["barcodes"]),
        "bold_ids": column(dataset.ids),
    }
    save(f"{folder}/data.mat", arrays)
    return ids


@pytest.mark.parametrize(
    "save", [savemat, partial(hdf5storage.savemat, store_python_metadata=False)], ids=["v5", "v7.3"]
)
def test_insect_opens_with_its_own_splits(small, save):
    small = small.take(np.arange(200))
    ids = insect_files(small, ".", save)
    dataset = load("dataset=insect", "dataset.path=.")
    test = OpenSet().trial(dataset)
    assert set(test.ids[test.is_seen]) == set(ids["test_seen"])
    assert set(test.ids[~test.is_seen]) == set(ids["test_unseen"])
    assert set(test.task.inner().task.train.ids) == set(ids["train"])
    assert list(dataset.views["barcodes"]) == list(small.views["barcodes"])
    assert np.array_equal(dataset.views["features"], small.views["features"])
    assert list(dataset.classes.genera[dataset.classes.genus[dataset.labels]]) == list(
        small.classes.genera[small.classes.genus[small.labels]]
    )


def test_insect_downloads_once_and_checks_its_hashes(zslab, small, served):
    insect_files(small, "served", savemat)
    data = ["experiment=osbc_dit", f"dataset.url={served}"]
    assert "checksum" in zslab.fails("run", *data)
    assert not list(Path("user_cache").rglob("*.mat"))
    for name in ("data", "splits"):
        data.append(
            f"dataset.{name}_sha256={hashlib.sha256(Path(f'served/{name}.mat').read_bytes()).hexdigest()}"
        )
    metrics = zslab.job(*data)
    shutil.rmtree("served")
    assert zslab.job(*data) == metrics


@pytest.mark.parametrize(("name", "file"), [("insect", "splits.mat"), ("cub", "xlsa17.zip")])
def test_offline_it_says_what_to_fetch_and_where_to_put_it(zslab, name, file):
    message = zslab.fails("run", f"dataset={name}", f"dataset.url=http://127.0.0.1:{free_port()}")
    assert file in message
    assert "user_cache/zslab" in message


def res101_for(splits, target):
    """Random features, with labels that agree with a real split file and its class lists."""
    m = loadmat(splits, squeeze_me=True)
    names = list(m["allclasses_names"])
    lists = (
        splits.parent
        if splits.with_name("testclasses.txt").exists()
        else splits.parents[2] / "proposed/CUB"
    )
    test, val = (
        [names.index(n) for n in (lists / f).read_text().split()]
        for f in ("testclasses.txt", "valclasses1.txt")
    )
    labels = np.zeros(
        sum(m[k].size for k in ("trainval_loc", "test_seen_loc", "test_unseen_loc") if k in m), int
    )
    seen = np.setdiff1d(range(len(names)), test)
    for key, classes in (
        ("trainval", seen),
        ("test_seen", seen),
        ("train", np.setdiff1d(seen, val)),
        ("val", val),
        ("test_unseen", test),
    ):
        if (rows := m.get(f"{key}_loc")) is not None:
            labels[rows.astype(int) - 1] = np.resize(classes, len(rows))
    savemat(
        target,
        {
            "features": np.random.default_rng(0).random((3, len(labels))),
            "labels": column(labels + 1, np.uint16),
        },
    )
    return m, test, val


def test_every_xlsa17_split_file_gives_validation_without_test_images(shared):
    files = sorted(shared.glob("xlsa17/*/*/att_splits.mat"))
    assert len(files) == 10
    for file in files:
        version, name = file.parts[-3:-1]
        shutil.copytree(file.parent, folder := Path(version, name), copy_function=shutil.copyfile)
        folder.chmod(0o755)
        m, unseen, validation = res101_for(file, folder / "res101.mat")
        split = version.partition("_")[0]
        dataset = load(
            f"dataset={name.lower()}", f"dataset.path={version}", f"dataset.split={split}"
        )
        assert np.array_equal(dataset.classes.attributes, m["att"].T)
        held = {str(row) for key in m if key.startswith("test_") for row in m[key]}
        for protocol in (Conventional(), Generalized()):
            test = protocol.trial(dataset)
            inner = test.task.inner()
            assert not held & {*inner.ids, *inner.task.train.ids}
            assert (set(test.task.unseen), set(inner.task.unseen)) == (set(unseen), set(validation))
        assert split == "standard" or set(test.ids) == held
    sun10 = Conventional().trial(load("dataset=sun10", "dataset.path=proposed")).task
    assert len(sun10.seen) == 707
    assert (
        list(sun10.classes.names[sun10.unseen])
        == (shared / "xlsa17/sun10/testclasses.txt").read_text().split()
    )


def test_xlsa17_downloads_and_no_member_lands_outside_its_folder(small, served):
    rows = np.arange(1, len(small) + 1)
    splits = {"att": small.classes.attributes.T, "allclasses_names": column(small.classes.names)}
    splits |= {"trainval_loc": rows[small.labels < 40], "test_unseen_loc": rows[small.labels >= 40]}
    savemat("standard.mat", splits)
    savemat("res101.mat", {"features": small.views["features"].T, "labels": small.labels + 1})
    with zipfile.ZipFile("served/xlsa17.zip", "w") as archive:
        archive.write("res101.mat", "xlsa17/data/CUB/res101.mat")
        archive.writestr("../../../../escaped/CUB/valclasses1.txt", small.classes.names[0])
    with zipfile.ZipFile("served/standard_split.zip", "w") as archive:
        archive.write("standard.mat", "standard_split/CUB/att_splits.mat")
    dataset = load("dataset=cub", "dataset.split=standard", f"dataset.url={served}")
    assert list(dataset.holdouts[0].unseen) == list(range(40, 48))
    assert not list(Path("..").glob("**/escaped"))


def test_a_page_served_in_place_of_an_archive_is_explained(zslab, served):
    write("served/xlsa17.zip", "<html>Log in to this network</html>")
    message = zslab.fails("run", "dataset=cub", f"dataset.url={served}")
    assert "xlsa17.zip, and it is downloaded again" in message


def test_a_features_file_chooses_its_protocol_and_keeps_its_ids(zslab, small):
    write_features(small, attributes=None, ids=small.ids.astype(str))
    data = ["dataset=features", "dataset.path=features.npz"]
    assert "test/harmonic" in zslab.job(*data)
    assert read_tsv("job/predictions.tsv")[0]["id"].startswith("SIM")

    write_features(small)
    write("unseen.txt", "\n".join(small.classes.names[::6]))
    assert "test/seen" not in zslab.job(
        *data, "dataset.unseen_classes=unseen.txt", "export_scores=true"
    )
    rows, exported = read_tsv("job/predictions.tsv"), np.load("job/scores.npz")
    assert {row["truth"] for row in rows} == set(small.classes.names[::6])
    assert [row["predicted"] for row in rows] == list(
        exported["candidates"][exported["scores"].argmax(axis=1)]
    )


def test_bad_features_are_refused_before_training(zslab, small):
    nan, gap = small.views["features"].copy(), small.classes.attributes.copy()
    nan[3, 0] = gap[2, 0] = np.nan
    write("typo.txt", "Simulagenus0000 species0000x")
    np.save("narrow.npy", np.ones((2, 3)))
    write("one.txt", small.classes.names[0])
    write("two.txt", "\n".join(small.classes.names[:2]))
    rows = np.flatnonzero(small.labels > 0)[np.bincount(small.labels)[1] - 1 :]
    for changes, overrides, message in (
        ({"features": nan}, [], "NaN or infinite values for rows 3"),
        ({"features": np.nan_to_num(nan, nan=-1e20)}, [], "beyond ±1e+15, the limit, for rows 3"),
        ({}, ["dataset.unseen_classes=one.txt"], "the only candidate"),
        ({}, ["unrelated=narrow.npy"], "has 3 features a row"),
        ({"attributes": gap}, [], small.classes.names[2]),
        ({"attributes": gap[3:]}, [], "one row for each of the 48 classes"),
        ({"attributes": None}, ["protocol=conventional"], "attributes"),
        ({"labels": small.labels + 1}, [], "labels must lie in 0…47"),
        ({"labels": None}, [], "np.savez(file, features=…, labels=…, classes=…)"),
        ({"labels": small.labels.astype(str)}, [], "return_inverse=True"),
        ({"classes": small.classes.names}, [], "dtype=str"),
        ({}, ["dataset.unseen_classes=typo.txt"], "line 1: there is no class"),
        (
            {"features": small.views["features"][rows], "labels": small.labels[rows]},
            ["dataset.unseen_classes=two.txt"],
            "1 queries cannot make 2 clusters",
        ),
    ):
        write_features(small, **changes)
        assert message in zslab.fails(
            "run", "dataset=features", "dataset.path=features.npz", "model=wdvsc", *overrides
        )
    assert [path.name for path in Path("multirun_outputs").iterdir()] == ["mlflow.db"]


def test_barcodes_pair_with_features_by_id(small):
    np.savez("second.npz", features=small.views["features"][::-1], ids=small.ids[::-1].astype(str))
    dataset = Barcodes(path=write_library(small), features="second.npz").load(Cache())
    assert np.array_equal(dataset.views["features"], small.views["features"])
