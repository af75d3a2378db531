"""A source obeys each of its settings, or refuses it."""

import numpy as np
import pytest
from scipy.io import savemat

from tests.support import write, write_features
from zslab import UserError
from zslab.data.sources.barcodes import Barcodes
from zslab.data.sources.features import FeatureFile
from zslab.data.sources.images import Images
from zslab.data.sources.insect import Insect
from zslab.data.sources.simulator import Simulated
from zslab.data.sources.xlsa17 import Xlsa17
from zslab.runtime.cache import Cache

CUB = {"title": "cub", "subfolder": "CUB", "split": "standard", "path": ".", "url": ""}
INSECT = {"url": "", "data_sha256": None, "splits_sha256": None}


def load(source, **settings):
    return source.checked(settings, "dataset").load(Cache())


def test_images_need_a_list_of_files_and_a_folder_that_has_them():
    names = np.array(["a", "b"], object)
    splits = {"att": np.eye(2), "allclasses_names": names, "trainval_loc": 1, "test_unseen_loc": 2}
    savemat("att_splits.mat", splits)
    features = {"features": np.eye(2), "labels": [1, 2]}
    savemat("res101.mat", features)
    image = write("photos/a/1.jpg", "")
    with pytest.raises(UserError, match="has no image_files"):
        load(Xlsa17, **CUB, images="photos")

    savemat("res101.mat", features | {"image_files": "/CUB/images/" + names + "/1.jpg"})
    assert load(Xlsa17, **CUB, images="photos").views["images"][0] == image.absolute()
    with pytest.raises(UserError, match=r"the folder that holds a/1\.jpg"):
        load(Xlsa17, **CUB, images="photos/a")


@pytest.mark.parametrize("line", ["other\tg__Bus; s__duo", "r1\tg__Bus; s__duo"])
def test_a_taxonomy_that_changes_no_name_is_refused(line):
    write("named.tsv", "id\tgenus\tspecies\tsequence\nr1\tAus\tAus unus\tACGT")
    write("taxonomy.tsv", f"Feature ID\tTaxon\n{line}")
    with pytest.raises(UserError, match="changes no name"):
        load(Barcodes, path="named.tsv", taxonomy="taxonomy.tsv")


@pytest.mark.parametrize("library", ["id\tsequence\nr1\tACGT", ">r1 Aus unus\nACGT"])
def test_a_taxonomy_names_a_table_or_a_fasta_file(library):
    write("library.txt", library)
    write("taxonomy.tsv", "Feature ID\tTaxon\nr1\tg__Bus; s__duo")
    dataset = load(Barcodes, path="library.txt", taxonomy="taxonomy.tsv")
    assert list(dataset.classes.names) == ["Bus duo"]


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (Simulated, {"species": 20}, "20 species cannot fill 40 genera"),
        (Xlsa17, CUB | {"unseen": []}, r"dataset\.unseen=\[\]"),
        (Xlsa17, CUB | {"images": "empty.txt"}, "must be a folder"),
        (Insect, INSECT | {"path": "empty.txt"}, "must be a folder"),
        (FeatureFile, {"path": "features.npz", "unseen_classes": "empty.txt"}, "lists no class"),
        (Images, {"path": "photos", "attributes": "notes.csv"}, "has no attributes"),
    ],
)
def test_a_setting_that_could_do_nothing_is_refused(small, source, settings, message):
    write_features(small)
    write("empty.txt", "# nothing yet")
    write("photos/wren/1.png", "")
    write("notes.csv", "class,notes\nwren,small and brown")
    with pytest.raises(UserError, match=message):
        load(source, **settings)
