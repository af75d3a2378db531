"""Ready vectors in an .npz file."""

import re
from collections import Counter

import numpy as np

from zslab.data.dataset import Dataset, file_name
from zslab.data.formats.arrays import as_indices, as_names, as_vectors, read_numpy
from zslab.data.formats.class_files import with_genera
from zslab.data.sources.listed import ListedSource
from zslab.runtime.arrays import Floats, Indices, texts
from zslab.runtime.cache import Cache
from zslab.runtime.errors import UserError, first_few
from zslab.runtime.settings import ExistingFile


class FeatureFile(ListedSource):
    """Ready vectors in an .npz file: `dataset=features`.

    Parameters
    ----------
    path : path
        An .npz with `features` (rows, dimensions), `labels` (rows,), which index `classes` from 0,
        and the names `classes`. It also needs `attributes` (classes, dimensions), `genus`
        (classes,), or a setting that gives either. It may have `ids` and `image_paths` (rows,).
    second_view : path, optional
        Another file of `features` for the same rows in the same order, for two-view models.
    genus_word : int, optional
        Which word of a class's name is its genus: 0 is the first, and -1 the last. It takes the
        place of the file's `genus`.
    unseen_classes : path, optional
        A text file with a class to hold out for testing on each line. By default the protocol draws
        them.
    validation_classes : path, optional
        Likewise for validation, among the other classes. It needs `unseen_classes`.
    attributes, text_encoder
        See `zslab.data.sources.described.DescribedSource`.
    """

    path: ExistingFile
    second_view: ExistingFile | None = None
    genus_word: int | None = None

    @property
    def name(self) -> str:
        return "+".join(file_name(path) for path in (self.path, self.second_view) if path)

    def load(self, cache: Cache) -> Dataset:
        path = self.path
        arrays = read_numpy(path, ("features", "labels", "classes"))
        views = {"features": as_vectors(arrays["features"], f"{path}: features")}
        rows = len(views["features"])
        names = as_names(arrays["classes"], None, f"{path}: classes")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise UserError(
                f"{path}: classes repeats {first_few(repeated)}. Give each its own name."
            )
        if arrays["labels"].dtype.kind in "OS":
            raise UserError(
                f"{path}: labels must be indices into classes. From each row's name, make both "
                "with `classes, labels = np.unique(names, return_inverse=True)`."
            )
        labels = as_indices(arrays["labels"], len(names), f"{path}: labels")
        if len(labels) != rows:
            raise UserError(f"{path} has {len(labels):,} labels for {rows:,} rows of features.")

        genus = attributes = None
        if "genus" in arrays:
            genus = as_names(arrays["genus"], len(names), f"{path}: genus, one per class,")
        if (word := self.genus_word) is not None:
            words = [re.split(r"[\s_]+", name) for name in names]
            genus = texts(
                parts[word] if -len(parts) <= word < len(parts) else "" for parts in words
            )
        if "attributes" in arrays:
            if arrays["attributes"].shape[:1] != (len(names),):
                raise UserError(
                    f"{path}: attributes has shape {arrays['attributes'].shape}. "
                    f"Give one row for each of the {len(names)} classes."
                )
            attributes = as_vectors(arrays["attributes"], f"{path}: attributes", list(names))
        if genus is None and attributes is None and not self.attributes:
            raise UserError(f"{path} needs attributes or genus, to say what an unseen class is.")

        ids = (
            as_names(arrays["ids"], rows, f"{path}: ids") if "ids" in arrays else texts(range(rows))
        )
        if "image_paths" in arrays:
            images = as_names(arrays["image_paths"], rows, f"{path}: image_paths")
            views["images"] = np.array([path.absolute().parent / name for name in images], object)
        if self.second_view:
            views["second"] = self._second(labels)
        classes = self.described(with_genera(names, genus, attributes))
        return Dataset(ids, labels, classes, views, self.holdouts(names))

    def _second(self, labels: Indices) -> Floats:
        assert self.second_view
        arrays = read_numpy(self.second_view)
        vectors = as_vectors(arrays["features"], f"{self.second_view}: features")
        if len(vectors) != len(labels) or not np.array_equal(arrays.get("labels", labels), labels):
            raise UserError(
                f"{self.second_view} must have the rows of {self.path}, in their order."
            )
        return vectors
