"""AwA, CUB and SUN as Xian et al. release them: ResNet-101 features, attributes and splits."""

import shutil
import zlib
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile, ZipFile

import numpy as np
from pydantic import Field

from zslab.data.dataset import Classes, Dataset, Holdout
from zslab.data.formats import limits
from zslab.data.formats.arrays import as_indices, as_names, as_vectors, read_matlab
from zslab.data.formats.class_files import find_classes, read_class_list
from zslab.data.sources.described import DescribedSource
from zslab.data.sources.download import ExistingFolder, download_folder, fetch
from zslab.runtime.arrays import Array, Indices, texts
from zslab.runtime.cache import Cache
from zslab.runtime.errors import UserError
from zslab.runtime.files import atomic

_FEATURES, _SPLITS, _VALIDATION = "res101.mat", "att_splits.mat", "valclasses1.txt"
_ARCHIVES = {"proposed": "xlsa17", "standard": "standard_split"}


class Xlsa17(DescribedSource):
    """A benchmark of Xian et al.: `dataset=awa1`, `awa2`, `cub`, `sun` or `sun10`.

    Its view is `features`, from ResNet-101. Classes have attributes, and no genera.

    Parameters
    ----------
    title : str
        What runs and tables call the dataset.
    subfolder : {"AWA1", "AWA2", "CUB", "SUN"}
        The dataset's folder within the archives.
    split : {"proposed", "standard"}, default="proposed"
        Which published split to use. Only the proposed one fixes the seen classes' test images.
    path : path, optional
        A folder with the archives, zipped or not, into which they are downloaded if they are
        absent. By default it is in the user's cache folder.
    images : path, optional
        The dataset's own folder of images, which adds an `images` view for figures. res101.mat must
        list their names in `image_files`.
    url : str
        The address of the folder from which xlsa17.zip and standard_split.zip are downloaded.
    unseen : tuple of str, optional
        The names of the test classes, in place of the split's own.
    attributes, text_encoder
        See `zslab.data.sources.described.DescribedSource`.
    """

    title: str
    subfolder: Literal["AWA1", "AWA2", "CUB", "SUN"]
    split: Literal["proposed", "standard"] = "proposed"
    path: ExistingFolder | None = None
    images: ExistingFolder | None = None
    url: str
    unseen: tuple[str, ...] | None = Field(None, min_length=1)

    @property
    def name(self) -> str:
        return self.title if self.split == "proposed" else f"{self.title} (standard split)"

    @property
    def folder(self) -> Path:
        return self.path or download_folder("xlsa17")

    def is_present(self) -> bool:
        return bool(self._found(_FEATURES) and self._split_file())

    def load(self, cache: Cache) -> Dataset:
        if not self._found(_FEATURES):
            self._download("proposed")
        if not self._split_file():
            self._download(self.split)
        features, splits = next(iter(self._found(_FEATURES)), None), self._split_file()
        if not (features and splits):
            raise UserError(
                f"{self.folder} lacks {self.subfolder}'s features or {self.split} split."
            )
        return self._read(features, splits)

    def _found(self, name: str) -> list[Path]:
        """This dataset's files of that name, however the archives were opened."""
        root = self.folder.absolute()
        files = [file for depth in range(4) for file in sorted(root.glob("*/" * depth + name))]
        return [f for f in files if f.parent.name.upper() == self.subfolder or f.parent == root]

    def _split_file(self) -> Path | None:
        """Only the proposed split asks about seen classes."""
        for file in self._found(_SPLITS):
            has_seen = "test_seen_loc" in read_matlab(file, (), ("test_seen_loc",))
            if has_seen == (self.split == "proposed"):
                return file
        return None

    def _download(self, split: str) -> None:
        name = _ARCHIVES[split]
        url = f"{self.url.rstrip('/')}/{name}.zip"
        remedy = f"Fetch it yourself and put it, zipped or not, in {self.folder}."
        path = fetch(url, self.folder / f"{name}.zip", None, remedy)  # no checksum is published
        try:
            limits.check_archive(path, "a zip archive")
            self._unpack(path, self.folder / name / self.subfolder)
        except (UserError, BadZipFile, zlib.error) as error:
            reason = str(error).rstrip(".")
            raise UserError(f"{reason}. Delete {path}, and it is downloaded again.") from None

    def _unpack(self, path: Path, folder: Path) -> None:
        with ZipFile(path) as archive:
            for file in (_FEATURES, _SPLITS, _VALIDATION):
                # Members go to names of our own making, so none can lie outside the folder.
                for member in archive.namelist():
                    if member.endswith(f"/{self.subfolder}/{file}"):
                        with atomic(folder / file) as scratch, scratch.open("wb") as copy:
                            shutil.copyfileobj(archive.open(member), copy)

    def _read(self, features_path: Path, path: Path) -> Dataset:
        needs = ("att", "allclasses_names", "trainval_loc", "test_unseen_loc")
        splits = read_matlab(path, needs, ("test_seen_loc", "val_loc"))
        data = read_matlab(features_path, ("features", "labels"), ("image_files",))
        names = as_names(splits["allclasses_names"], None, f"{path}: allclasses_names")
        attributes = as_vectors(np.transpose(splits["att"]), f"{path}: att", list(names))
        labels = as_indices(data["labels"], len(names), f"{features_path}: labels", first=1)
        vectors = as_vectors(
            np.asarray(data["features"], np.float32).T, f"{features_path}: features"
        )
        if len(vectors) != len(labels) or len(attributes) != len(names):
            raise UserError(
                f"{features_path} and {path} disagree on the number of images or classes."
            )
        loc = {
            key: as_indices(value, len(labels), f"{path}: {key}", first=1)
            for key, value in splits.items()
            if key.endswith("_loc")
        }

        rows = np.arange(len(labels))
        if self.unseen:
            test = Holdout(find_classes((("dataset.unseen", name) for name in self.unseen), names))
        else:
            asked = np.isin(rows, loc["test_seen_loc"]) if "test_seen_loc" in loc else None
            test = Holdout(np.unique(labels[loc["test_unseen_loc"]]), asked)
        # Only classes are taken from val_loc: in older files its rows include test images.
        listed: Indices = labels[loc.get("val_loc", rows[:0])]
        if path.with_name(_VALIDATION).exists():
            listed = read_class_list(path.with_name(_VALIDATION), names)
        validation = np.setdiff1d(listed, test.unseen)
        holdouts = (test, Holdout(validation)) if len(validation) else (test,)

        views = {"features": vectors}
        if self.images:
            views["images"] = _image_paths(self.images, data, features_path, len(labels))
        classes = self.described(Classes(names, attributes=attributes))
        return Dataset(texts(rows + 1), labels, classes, views, holdouts)


def _image_paths(folder: Path, data: dict[str, Any], path: Path, rows: int) -> Array:
    """Each row's image under `folder`. The paths in res101.mat are the authors' own."""
    if "image_files" not in data:
        raise UserError(
            f"{path} has no image_files, so its rows cannot be paired with the images in {folder}. "
            "Leave dataset.images out."
        )
    files = as_names(data["image_files"], rows, f"{path}: image_files")
    tails = [file.rpartition("mages/")[2].lstrip("/") for file in files]
    images = np.array([folder.absolute() / tail for tail in tails], object)
    if not any(image.is_file() for image in images):
        raise UserError(
            f"{folder} has none of the images that {path} lists. "
            f"Set dataset.images to the folder that holds {tails[0]}."
        )
    return images
