"""A saved model: model.json, which names and checks one .npz of arrays. Nothing is pickled."""

import json
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from zslab import __version__
from zslab.runtime import storage
from zslab.runtime.errors import UserError
from zslab.runtime.files import sha256, write_json

T = TypeVar("T")

FORMAT_VERSION = 1
_MANIFEST = "model.json"
_KIND = "zslab model"


def check_target(folder: Path) -> None:
    if folder.exists() and not (
        folder.is_dir() and (_manifest(folder) or not any(folder.iterdir()))
    ):
        raise UserError(f"{folder} exists and is not a zslab model. Choose another folder.")


def save(folder: Path, model: object, write_extras: Callable[[Path], None]) -> None:
    """A reader finds the old model or the new, whole. Files that are not the model's stay."""
    check_target(folder)
    scratch = folder.absolute().with_name(f".{uuid.uuid4().hex}.partial")
    try:
        storage.save(scratch / "arrays", model)
        checksum = sha256(scratch / "arrays")
        (scratch / "arrays").rename(scratch / _arrays(checksum))
        write_extras(scratch)
        manifest = {"kind": _KIND, "format_version": FORMAT_VERSION, "zslab": __version__}
        write_json(scratch / _MANIFEST, manifest | {"sha256": checksum})
        if not folder.exists():
            scratch.rename(folder)
            return
        old = _manifest(folder).get("sha256", checksum)
        for file in sorted(scratch.iterdir(), key=lambda file: file.name == _MANIFEST):
            shutil.move(file, folder / file.name)
        if old != checksum:
            (folder / _arrays(old)).unlink(missing_ok=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def load(folder: Path, kind: type[T]) -> T:
    if not (manifest := _manifest(folder)):
        state = "is damaged" if (folder / _MANIFEST).exists() else "is not a zslab model"
        raise UserError(f"{folder} {state}. Make one with `zslab fit LIBRARY -o MODEL_DIR`.")
    if (version := manifest.get("format_version")) != FORMAT_VERSION:
        raise UserError(
            f"{folder} has format version {version}, from a newer zslab; "
            f"this one reads version {FORMAT_VERSION}. Upgrade zslab, or fit again."
        )
    try:
        arrays = folder / _arrays(manifest["sha256"])
        if sha256(arrays) == manifest["sha256"]:
            return storage.load(arrays, kind)
    except storage.DAMAGE:
        pass
    raise UserError(f"{folder} is damaged: its arrays are missing or changed. Fit it again.")


def _arrays(checksum: object) -> str:
    return f"arrays-{''.join(filter(str.isalnum, str(checksum)))[:12]}.npz"


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) and manifest.get("kind") == _KIND else {}
