"""Models that earlier releases saved. The fixtures are simulated, and are never written again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import zslab as package
from tests.support import files_in, read_tsv

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _saved_by_0_2_0(_in_scratch_folder):
    """A library of barcodes and one of features, each with its model."""
    shutil.unpack_archive(HERE / "saved_by_0.2.0.tar.xz", filter="data")


def test_a_model_of_0_1_gives_its_confident_answers_again():
    answers = package.load(HERE / "format_1").identify(HERE / "format_1/queries.fasta")
    rows = read_tsv(HERE / "format_1/answers.tsv")
    for answer, row in zip(answers, rows, strict=True):
        if float(row["confidence"]) >= 0.85:
            assert answer[1:4] == (row["verdict"], row["species"], row["genus"])


def test_every_reference_and_name_is_kept():
    model, rows = package.load("barcodes/model"), read_tsv("barcodes/library.tsv")
    assert model.report.records == len(rows)
    first_with = {(row["species"], row["sequence"]): row["id"] for row in reversed(rows)}
    assert set(model.ids) == set(first_with.values())
    for answer, row in zip(model.identify("barcodes/library.tsv"), rows, strict=True):
        assert (answer.identity, answer.nearest_species) == (100, row["species"])
        assert answer[3:6] == (row["genus"], row["family"], row["order"])


def test_a_model_of_features_keeps_its_references_and_their_space():
    model, library = package.load("features/model"), np.load("features/library.npz")
    own = model.identify(library["features"])
    assert [answer.nearest_id for answer in own] == list(library["ids"])
    assert [a.nearest_species for a in own] == list(library["classes"][library["labels"]])
    nearest = [answer.nearest_id for answer in model.identify("features/queries.npz")]
    assert nearest == [row["nearest_id"] for row in read_tsv("features/answers.tsv")]


@pytest.mark.parametrize("library", ["barcodes/library.tsv", "features/library.npz"])
def test_a_model_is_migrated_once_and_its_folder_is_left_as_it_is(library, monkeypatch):
    folder = Path(library).with_name("model")
    before, expected = files_in(folder), package.load(folder).identify(library)
    monkeypatch.delattr("zslab.models.hybrid.engine.Engine.fit")
    assert package.load(folder).identify(library) == expected
    assert files_in(folder) == before

    package.load(folder).save(folder)
    assert not list(folder.glob("*.npz"))
    assert package.load(folder).identify(library) == expected
