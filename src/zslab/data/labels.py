"""Species and genera as scikit-learn's callers give them: a label of any type for each row."""

import numpy as np
from numpy.typing import ArrayLike

from zslab.data.dataset import Classes
from zslab.runtime.arrays import Array, Indices
from zslab.runtime.errors import UserError, first_few


def as_labels(values: ArrayLike, name: str) -> Array:
    """An array of all strings or all numbers, whichever container or pandas type held them."""
    # NumPy would turn a list's NaN or numbers into strings, if it has any other string.
    labels = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if labels.dtype == object and not all(isinstance(label, str) for label in labels.flat):
        if not all(isinstance(label, int | float | np.number | np.bool_) for label in labels.flat):
            raise UserError(
                f"{name} has missing labels, or mixes types. "
                "Give every row a string, or every row a number."
            )
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise UserError(f"{name} has NaN or infinite labels. Label those rows, or drop them.")
    return labels


def encode_labels(y: ArrayLike, genus: ArrayLike, name: str = "genus") -> tuple[Indices, Classes]:
    """Each row's index among the sorted species, and those species with their genera.

    `name` is what the caller's own argument for the genera is called.
    """
    species, labels = np.unique(as_labels(y, "y").ravel(), return_inverse=True)
    genus = as_labels(genus, name)
    if genus.shape not in (labels.shape, (*labels.shape, 1)):
        raise UserError(f"{name} has shape {genus.shape}: give one genus per row, {len(labels)}.")
    genera, of_row = np.unique(genus.ravel(), return_inverse=True)
    of_species = np.empty(len(species), int)
    of_species[labels] = of_row
    if len(split := np.unique(labels[of_species[labels] != of_row])):
        raise UserError(f"Give each species one genus. In several: {first_few(species[split])}.")
    return labels, Classes(species, of_species, genera)


def answer_labels(classes: Classes) -> Array:
    """What an estimator predicts for each answer: the species' labels, then the genera's.

    If any genus shares a label with a species, every genus reads "new species of …".
    """
    species, genera = classes.names, classes.genera
    if genera is None:
        return species
    if set(species.tolist()) & set(genera.tolist()):
        genera = classes.answer_names()[len(classes) :]
    kinds = {species.dtype.kind, genera.dtype.kind}
    # NumPy would join numbers and strings as strings, which no longer equal the numbers.
    alike = len(kinds) == 1 or kinds <= set("iuf")
    return np.concatenate([species, genera], dtype=None if alike else object)
