"""NumPy and MATLAB files, and the checks that every array of vectors gets."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from zslab.data.formats import limits
from zslab.data.formats.damage import reading
from zslab.runtime.arrays import Array, Floats, Indices, texts
from zslab.runtime.errors import UserError, first_few

_NUMPY_KEYS = ("features", "labels", "classes", "attributes", "genus", "ids", "image_paths")


def read_numpy(path: Path, needs: Sequence[str] = ("features",)) -> dict[str, Array]:
    """The arrays of an .npz, or an .npy as `features`. Nothing is unpickled."""
    is_single = path.suffix.lower() == ".npy"
    if is_single:
        limits.check_file(path)
        limits.check_size(path, path.stat().st_size, path.stat().st_size)
    else:
        limits.check_archive(path, "a NumPy .npz file")
    key, arrays = "it", {}
    try:
        loaded = np.load(path, allow_pickle=False)
        loaded = {"features": loaded} if is_single else loaded
        call = ", ".join(f"{key}=…" for key in needs)
        _having(loaded, needs, path, f" Save it with np.savez(file, {call}).")
        for key in {*_NUMPY_KEYS, *needs} & set(loaded):
            array = np.asarray(loaded[key])
            # Text is decoded here, since a damaged character fails only then.
            arrays[key] = array.astype(object) if array.dtype.kind == "U" else array
    except UserError:
        raise
    except Exception as error:  # NumPy, zipfile and zlib each have their own
        remedy = " Save names with np.array(names, dtype=str)." * ("pickle" in str(error))
        raise UserError(f"{path}: {key} cannot be read ({str(error)[:120]}).{remedy}") from None
    return arrays


def read_matlab(path: Path, needs: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Any]:
    """Version 5 or 7.3."""
    from pymatreader import read_mat

    wanted = [*needs, *optional]
    with reading(path, "a MATLAB file"):
        numbers = sum(math.prod(shape) for shape in _matlab_shapes(path, wanted))
        limits.check_size(path, max(8 * numbers, path.stat().st_size), path.stat().st_size)
        variables = read_mat(path, wanted)
    return _having(variables, needs, path)


def as_vectors(array: Array, place: str, names: Sequence[object] | None = None) -> Floats:
    """A finite matrix of float32, or of float64 if it came so."""
    if array.ndim != 2 or array.dtype.kind not in "fiub" or 0 in array.shape:
        raise UserError(f"{place} must be a matrix of numbers, not {array.dtype} {array.shape}.")
    if array.shape[1] > limits.DIMENSIONS:
        raise UserError(
            f"{place} has {array.shape[1]:,} columns; the limit is {limits.DIMENSIONS:,}."
        )
    vectors: Array = np.ascontiguousarray(
        array, np.float64 if array.dtype == np.float64 else np.float32
    )
    largest = np.maximum(vectors.max(axis=1), -vectors.min(axis=1))
    if len(bad := np.flatnonzero(~(largest <= limits.MAGNITUDE))):
        kind = "NaN or infinite values"
        if np.isfinite(largest[bad]).all():
            kind = f"values beyond ±{limits.MAGNITUDE:g}, the limit,"
        rows = (
            f"rows {first_few(bad)}"
            if names is None
            else first_few(names[row] for row in bad.tolist())
        )
        raise UserError(f"{place} has {kind} for {rows}. Mend or remove them.")
    return vectors


def as_indices(values: Any, count: int, place: str, first: int = 0) -> Indices:
    """Zero-based indices into `count` things, from ones that start at `first`."""
    array = np.ravel(values)
    if array.dtype.kind not in "fiu" or (array != np.round(array)).any():
        raise UserError(f"{place} must be whole numbers, each an index from {first}.")
    if len(outside := array[(array < first) | (array >= first + count)]):
        raise UserError(f"{place} must lie in {first}…{first + count - 1}, but has {outside[0]}.")
    return array.astype(np.int64) - first


def as_names(values: Any, count: int | None, place: str) -> Array:
    items = np.ravel(np.asarray(values, object)).tolist()
    if count is not None and len(items) != count:
        raise UserError(f"{place} has {len(items):,} entries, where {count:,} are needed.")
    names = (item.decode(errors="replace") if isinstance(item, bytes) else item for item in items)
    # MATLAB's empty text is an empty array.
    return texts(str(name).strip() if np.size(name) else "" for name in names)


def _matlab_shapes(path: Path, names: Sequence[str]) -> list[tuple[int, ...]]:
    """As declared, with nothing unpacked. Version 7.3 is HDF5."""
    import h5py
    from scipy.io import whosmat

    if not h5py.is_hdf5(path):
        return [shape for name, shape, _ in whosmat(path) if name in names]
    with h5py.File(path) as file:
        return [getattr(file[name], "shape", ()) for name in names if name in file]


def _having(
    arrays: dict[str, Any], needs: Sequence[str], path: Path, remedy: str = ""
) -> dict[str, Any]:
    if missing := [key for key in needs if key not in arrays]:
        found = first_few((key for key in arrays if not key.startswith("__")), 10) or "none of them"
        raise UserError(f"{path} lacks {', '.join(missing)}. It has: {found}.{remedy}")
    return arrays
