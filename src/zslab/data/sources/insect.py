"""INSECT: Badirli et al.'s two MATLAB files, with their own splits."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from zslab.data.dataset import Classes, Dataset, Holdout
from zslab.data.formats.arrays import as_indices, as_names, as_vectors, read_matlab
from zslab.data.formats.sequences import checked_read
from zslab.data.sources.described import DescribedSource
from zslab.data.sources.download import ExistingFolder, download_folder, fetch
from zslab.runtime.arrays import texts
from zslab.runtime.cache import Cache
from zslab.runtime.errors import UserError

_SPLITS = ("trainval_loc", "test_seen_loc", "test_unseen_loc", "val_seen_loc", "val_unseen_loc")


class Insect(DescribedSource):
    """Badirli et al.'s INSECT, with their test and validation splits: `dataset=insect`.

    Its views are `barcodes`, the authors' embeddings of those (`dna`), and their ResNet-101
    embeddings of the images (`features`).

    Parameters
    ----------
    path : path, optional
        The folder of data.mat and splits.mat, into which they are downloaded if they are absent. By
        default it is in the user's cache folder.
    url : str
        The address of the folder from which they are downloaded.
    data_sha256, splits_sha256 : str or None
        The checksum that each download must have; None accepts any. A file that is already in the
        folder is not checked.
    attributes, text_encoder
        See `zslab.data.sources.described.DescribedSource`.
    """

    path: ExistingFolder | None = None
    url: str
    data_sha256: str | None
    splits_sha256: str | None

    @property
    def name(self) -> str:
        return "insect"

    @property
    def folder(self) -> Path:
        return self.path or download_folder("insect")

    def is_present(self) -> bool:
        return all((self.folder / name).exists() for name in ("data.mat", "splits.mat"))

    def load(self, cache: Cache) -> Dataset:
        remedy = f"Fetch data.mat and splits.mat from {self.url} and put them in {self.folder}."
        data, splits = (
            fetch(f"{self.url.rstrip('/')}/{name}", self.folder / name, sha256, remedy)
            for name, sha256 in (("data.mat", self.data_sha256), ("splits.mat", self.splits_sha256))
        )
        dataset = cache.fetch(Dataset, ("insect", data, splits), lambda: _read(data, splits))
        return replace(dataset, classes=self.described(dataset.classes))


def _read(path: Path, splits_path: Path) -> Dataset:
    needs = ("embeddings_dna", "embeddings_img", "labels", "species", "G", "nucleotides")
    data = read_matlab(path, needs, ("bold_ids",))
    genus_labels = np.ravel(data["G"])
    species = as_indices(data["labels"], len(genus_labels), f"{path}: labels", first=1)
    rows = len(species)
    present, first, labels = np.unique(species, True, True)
    names = as_names(data["species"], None, f"{path}: species")
    if len(names) not in (rows, len(genus_labels)):
        raise UserError(f"{path}: species must name each specimen, or each species.")
    names = names[first if len(names) == rows else present]
    _, founders, genus = np.unique(genus_labels[present], True, True)
    genera = texts(name.replace("_", " ").partition(" ")[0] for name in names[founders])

    reads = as_names(data["nucleotides"], rows, f"{path}: nucleotides")
    views = {"barcodes": texts(checked_read(read, path) for read in reads)}
    for view, key in (("dna", "embeddings_dna"), ("features", "embeddings_img")):
        views[view] = as_vectors(np.asarray(data[key], np.float32), f"{path}: {key}")
        if len(views[view]) != rows:
            raise UserError(f"{path}: {key} has {len(views[view]):,} rows for {rows:,} labels.")
    ids = as_names(data.get("bold_ids", np.arange(1, rows + 1)), rows, f"{path}: bold_ids")

    splits = read_matlab(splits_path, _SPLITS)
    loc = {key: as_indices(splits[key], rows, f"{splits_path}: {key}", first=1) for key in _SPLITS}
    holdouts = tuple(
        Holdout(
            np.unique(labels[loc[f"{stage}_unseen_loc"]]),
            np.isin(np.arange(rows), loc[f"{stage}_seen_loc"]),
        )
        for stage in ("test", "val")
    )
    used = np.unique(np.concatenate([loc[key] for key in _SPLITS[:3]]))
    return Dataset(ids, labels, Classes(names, genus, genera), views, holdouts).take(used)
