"""Sources whose held-out classes a user may list."""

from pathlib import Path

import numpy as np

from zslab.data.dataset import Holdout
from zslab.data.formats.class_files import read_class_list
from zslab.data.sources.described import DescribedSource
from zslab.runtime.arrays import Array, Indices
from zslab.runtime.errors import UserError, first_few
from zslab.runtime.settings import ExistingFile


class ListedSource(DescribedSource):
    """A source whose held-out classes may be listed in files.

    Parameters
    ----------
    unseen_classes : path, optional
        A text file with a class to hold out for testing on each line. By default the protocol draws
        them.
    validation_classes : path, optional
        Likewise for validation, among the other classes. It needs `unseen_classes`.
    """

    unseen_classes: ExistingFile | None = None
    validation_classes: ExistingFile | None = None

    def holdouts(self, names: Array) -> tuple[Holdout, ...]:
        unseen, validation = self.unseen_classes, self.validation_classes
        if validation and not unseen:
            raise UserError("dataset.validation_classes needs dataset.unseen_classes beside it.")
        lists = [_listed(path, names) for path in (unseen, validation) if path]
        if len(lists) == 2 and len(both := np.intersect1d(lists[0], lists[1])):
            raise UserError(f"{validation} and {unseen} both list {first_few(names[both])}.")
        return tuple(map(Holdout, lists))


def _listed(path: Path, names: Array) -> Indices:
    if not len(classes := read_class_list(path, names)):
        raise UserError(f"{path} lists no class. Give a name on each line, or leave the file out.")
    return classes
