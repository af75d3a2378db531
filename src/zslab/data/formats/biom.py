"""BIOM tables: version 1 is JSON, and version 2 is HDF5."""

import json
import re
from codecs import BOM_UTF8
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array, csr_array

from zslab.data.formats import limits
from zslab.data.formats.count_tables import Grid
from zslab.data.formats.damage import reading
from zslab.data.formats.text import inspect, open_text

_HDF5 = b"\x89HDF"
_ARRAYS = (
    *("observation/ids", "sample/ids"),
    *(f"observation/matrix/{name}" for name in ("data", "indices", "indptr")),
)


def is_biom(path: Path) -> bool:
    """By its name, or by how it starts."""
    limits.check_file(path)
    with path.open("rb") as file:
        start = file.read(64).removeprefix(BOM_UTF8)
    is_named = ".biom" in path.suffixes[-2:] and path.suffix not in (".tsv", ".txt", ".csv")
    is_packed = is_named and path.suffix != ".biom"
    return is_packed or start.startswith(_HDF5) or re.match(rb'\s*\{\s*"', start) is not None


def read_biom(path: Path) -> Grid:
    """Observations down, and samples across."""
    with path.open("rb") as file:
        is_hdf5 = file.read(4) == _HDF5
    with reading(path, "a BIOM table"):
        rows, columns, values = _read_hdf5(path) if is_hdf5 else _read_json(path)
        values.check_format()
    return Grid(rows, columns, values, has_samples_down=False)


def _read_hdf5(path: Path) -> tuple[list[str], list[str], csr_array]:
    import h5py

    with h5py.File(path, "r") as file:
        arrays = [file[name] for name in _ARRAYS]
        if any(a.external or a.is_virtual or a.file != file for a in arrays):
            raise ValueError("it points to other files")
        size = sum(array.size * max(array.dtype.itemsize, 8) for array in arrays)
        limits.check_size(path, size, path.stat().st_size)
        rows, columns = (list(ids.asstr("utf-8")[:]) if ids.size else [] for ids in arrays[:2])
        values = csr_array(
            tuple(array[:] for array in arrays[2:]), (len(rows), len(columns)), float
        )
    return rows, columns, values


def _read_json(path: Path) -> tuple[list[str], list[str], csr_array]:
    inspect(path, is_wide=True)
    with open_text(path) as file:
        table = json.load(file)
    if missing := [key for key in ("rows", "columns", "shape", "data") if key not in table]:
        raise ValueError(f"it lacks {', '.join(missing)}")
    rows, columns = ([str(item["id"]) for item in table[side]] for side in ("rows", "columns"))
    data, shape = np.array(table["data"], float), (len(rows), len(columns))
    if tuple(table["shape"]) != shape:
        raise ValueError(f"its shape is {table['shape']}, but its ids make it {list(shape)}")
    if table.get("matrix_type") == "dense":
        if data.size and data.shape != shape:
            raise ValueError("dense data needs a list for each row, with a count for each column")
        return rows, columns, csr_array(data.reshape(shape))
    if data.size and (data.shape[1:] != (3,) or (data[:, :2] != data[:, :2].round()).any()):
        raise ValueError("sparse data needs a row, a column and a count in each entry")
    row, column, values = data.reshape(-1, 3).T
    return rows, columns, coo_array((values, (row.astype(int), column.astype(int))), shape).tocsr()
