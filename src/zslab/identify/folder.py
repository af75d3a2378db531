"""A saved model's folder: model.json, and a folder of named .npy arrays. Nothing is pickled."""

import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from zslab import __version__
from zslab.identify import format_1
from zslab.identify.schema import Format2
from zslab.runtime import storage
from zslab.runtime.arrays import Array
from zslab.runtime.errors import UserError
from zslab.runtime.files import has_content, sha256
from zslab.runtime.folder import Folder

FORMAT_VERSION = 2
MANIFEST = "model.json"

_KIND = "zslab model"
_MAPPED_BYTES = 1 << 20  # Larger arrays are memory-mapped.


def check_target(path: Path, reports: Sequence[str] = ()) -> Folder:
    """Refuse any folder but an empty one or a model's, and any report that the user has edited."""
    folder, manifest = Folder(path), _manifest(path)
    if manifest.get("format_version") == 1 and not folder.has_ledger:
        folder.adopt([MANIFEST, format_1.arrays_file(manifest), *format_1.REPORTS])
    is_ours = manifest or any(name.startswith("arrays-") for name in folder.names())
    if has_content(path) and not is_ours and (path.is_file() or any(path.glob("[!.]*"))):
        raise UserError(f"{path} exists and is not a zslab model. Choose another folder.")
    folder.check([MANIFEST, *reports])
    return folder


def save(
    path: Path,
    model: object,
    reports: Sequence[str] = (),
    write_reports: Callable[[Folder], None] | None = None,
) -> None:
    """A reader finds the old model or the new, whole. Files that are not the model's stay."""
    tree, arrays = storage.pack(model, Format2())
    folder, subfolder = check_target(path, reports), f"arrays-{uuid.uuid4().hex[:12]}"
    with folder.locked():
        earlier = set(folder.names())
        try:
            checksums = _write_arrays(folder, subfolder, arrays)
            if write_reports:
                write_reports(folder)
            header = {"kind": _KIND, "format_version": FORMAT_VERSION, "zslab": __version__}
            body = {"arrays": subfolder, "sha256": checksums, "model": tree}
            with folder.open(MANIFEST, internal=True) as file:
                json.dump(header | body, file, indent=1)
        except BaseException:
            folder.clear(keep=earlier, for_good=not earlier)
            raise
        folder.clear(keep={MANIFEST, subfolder, *reports})


def load(path: Path) -> Any:
    """The model in a folder. One of format 1 comes as a `Format1Model`, to be migrated."""
    if not (manifest := _manifest(path)):
        state = "is damaged" if (path / MANIFEST).exists() else "is not a zslab model"
        raise UserError(f"{path} {state}. Make one with `zslab fit LIBRARY -o MODEL_DIR`.")
    if (version := manifest.get("format_version")) not in (1, FORMAT_VERSION):
        raise UserError(
            f"{path} has format version {version}, from a newer zslab; "
            f"this one reads up to version {FORMAT_VERSION}. Upgrade zslab, or fit again."
        )
    try:
        if version == 1:
            return format_1.read(path, manifest)
        return storage.unpack(*_read(path, manifest), Format2())
    except UserError as error:
        raise UserError(f"{path} cannot be loaded. {error}") from None
    except storage.DAMAGE:
        raise UserError(
            f"{path} is damaged: its arrays are missing or changed. Fit it again."
        ) from None


def _write_arrays(folder: Folder, subfolder: str, arrays: Mapping[str, Array]) -> dict[str, str]:
    target, checksums = folder.subfolder(subfolder), {}
    target.path.mkdir()
    if (manifest := folder.path / MANIFEST).exists():  # A private model stays private.
        readable = manifest.stat().st_mode & 0o044
        target.path.chmod(0o700 | readable | readable >> 2)
    for name, array in arrays.items():
        with target.open(f"{name}.npy", "wb", internal=True) as file:
            np.save(file, array, allow_pickle=False)
        checksums[name] = sha256(target.path / f"{name}.npy")
    return checksums


def _read(path: Path, manifest: Mapping[str, Any]) -> tuple[Any, dict[str, Array]]:
    arrays = {}
    for name, checksum in manifest["sha256"].items():
        file = path / Path(manifest["arrays"]).name / Path(f"{name}.npy").name
        if sha256(file) != checksum:
            raise ValueError("the checksum differs")
        is_large = file.stat().st_size > _MAPPED_BYTES
        # Copy-on-write, so that a user's classifier may change its own arrays.
        arrays[name] = np.asarray(np.load(file, "c" if is_large else None, allow_pickle=False))
    return manifest["model"], arrays


def _manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
    except OSError, ValueError:
        return {}
    return manifest if isinstance(manifest, dict) and manifest.get("kind") == _KIND else {}
