"""AwA, CUB and SUN as Xian et al. release them: ResNet-101 features, attributes and splits."""

import shutil
import zlib
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile, ZipFile

import numpy as np

from zslab.data.dataset import Classes, Dataset, Holdout, Source
from zslab.data.formats import limits
from zslab.data.formats.arrays import as_indices, as_names, as_vectors, read_matlab
from zslab.data.formats.class_files import find_classes, read_class_list
from zslab.data.sources.download import download_folder, fetch
from zslab.runtime.arrays import Indices, texts
from zslab.runtime.cache import Cache
from zslab.runtime.errors import UserError
from zslab.runtime.files import atomic
from zslab.runtime.settings import ExistingPath

_FEATURES, _SPLITS, _VALIDATION = "res101.mat", "att_splits.mat", "valclasses1.txt"
_ARCHIVES = {"proposed": "xlsa17", "standard": "standard_split"}


class Xlsa17(Source):
    title: str
    subfolder: Literal["AWA1", "AWA2", "CUB", "SUN"]
    split: Literal["proposed", "standard"] = "proposed"
    path: ExistingPath | None = None
    images: ExistingPath | None = None
    url: str
    unseen: tuple[str, ...] | None = None  # in place of the split's own test classes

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
        if self.images and "image_files" in data:
            files = as_names(data["image_files"], len(labels), f"{features_path}: image_files")
            root = self.images.absolute()  # the files' own paths are those of the authors' machine
            tails = (file.rpartition("mages/")[2] for file in files)
            views["images"] = np.array([root / tail.lstrip("/") for tail in tails], object)
        return Dataset(
            texts(rows + 1), labels, Classes(names, attributes=attributes), views, holdouts
        )
