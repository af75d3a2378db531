"""Labelled images: a folder of class folders, or a table of paths."""

from pathlib import Path

import numpy as np

from zslab.data.dataset import Classes, Dataset, file_name
from zslab.data.formats.class_files import with_genera
from zslab.data.formats.names import parse_species
from zslab.data.formats.sequences import COLUMNS
from zslab.data.formats.tables import read_records
from zslab.data.sources.listed import ListedSource
from zslab.runtime.arrays import Array, texts
from zslab.runtime.cache import Cache
from zslab.runtime.errors import UserError
from zslab.runtime.settings import ExistingPath

_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif"}
_COLUMNS = {
    "id": COLUMNS["id"],
    "image": (*COLUMNS["image"], "path", "file", "filename", "filepath"),
    "class": (*COLUMNS["species"], "class", "classname", "label"),
    "genus": COLUMNS["genus"],
}


class Images(ListedSource):
    """Labelled image files: `dataset=images`.

    Classes have genera if each has one in a `genus` column, or is named like "Aedes vexans". That
    column may be in the table of images, or in that of `attributes`.

    Parameters
    ----------
    path : path
        A folder with a folder of images for each class, or a table with the columns `image` and
        `class`. A table's paths are relative to the table.
    unseen_classes : path, optional
        A text file with a class to hold out for testing on each line. By default the protocol draws
        them.
    validation_classes : path, optional
        Likewise for validation, among the other classes. It needs `unseen_classes`.
    attributes, text_encoder
        See `zslab.data.sources.described.DescribedSource`.
    """

    path: ExistingPath

    @property
    def name(self) -> str:
        return file_name(self.path)

    def load(self, cache: Cache) -> Dataset:
        ids, images, records = list_images(self.path, labelled=True)
        names, first, labels = np.unique(texts(r["class"] for r in records), True, True)
        genera = texts(records[row].get("genus") or _genus(records[row]["class"]) for row in first)
        classes = self.described(with_genera(names, genera if all(genera) else None, None))
        return Dataset(ids, labels, classes, {"images": images}, self.holdouts(names))

    def unused(self, is_open_set: bool) -> dict[str, str]:
        return super().unused(
            is_open_set and self.attributes == "names"
        )  # A table may give genera.

    def _with_table(self, classes: Classes, table: Classes) -> Classes:
        return super()._with_table(classes, table) if table.genus is None else table


def list_images(path: Path, labelled: bool) -> tuple[Array, Array, list[dict[str, str]]]:
    """Ids, paths, and what else the folder or table says of each image."""
    if path.is_dir():
        root = path.absolute()
        found = (
            file.relative_to(root) for file in sorted(root.glob("*/**/*" if labelled else "**/*"))
        )
        records = [
            {"image": file.as_posix(), "class": file.parts[0]}
            for file in found
            if file.suffix.lower() in _SUFFIXES and not any(p.startswith(".") for p in file.parts)
        ]
    else:
        root, records = path.absolute().parent, []
        needs = ["image", "class"] if labelled else ["image"]
        for line, record in read_records(path, _COLUMNS, needs):
            if not all(record[field] for field in needs):
                raise UserError(f"{path}, line {line}: give its {' and '.join(needs)}.")
            records.append(record)
    if not records:
        raise UserError(
            f"{path} has no images."
            + " Give each class a folder of them, or name one file." * labelled
        )
    ids = texts(record.get("id") or record["image"] for record in records)
    return ids, np.array([root / record["image"] for record in records], object), records


def _genus(name: str) -> str:
    """Of a class that is named like "Aedes vexans"."""
    parsed = parse_species(name, "")
    is_binomial = parsed.first.isalpha() and parsed.first.istitle() and parsed.species[1:].islower()
    return parsed.first if is_binomial else ""
