"""Dataclasses of arrays as .npz files, with no pickle.

A value is a tree of dataclasses, dicts, tuples, arrays, lists of arrays and JSON scalars. The
caller names the type to load, so a file cannot choose what is constructed.
"""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints
from zipfile import BadZipFile

import numpy as np

from zslab.runtime.arrays import Array, texts
from zslab.runtime.files import atomic

T = TypeVar("T")

# What `load` raises for a file that `save` did not write whole.
DAMAGE = (OSError, BadZipFile, EOFError, KeyError, ValueError, TypeError, NotImplementedError)


def save(path: Path, value: object) -> None:
    arrays: dict[str, Any] = {}
    arrays["layout"] = _as_json(_pack(value, arrays))
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def load(path: Path, kind: type[T]) -> T:
    with np.load(path, allow_pickle=False) as arrays:
        return _unpack(json.loads(arrays["layout"].tobytes()), arrays, kind)


def _as_json(value: object) -> Array:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _pack(value: Any, arrays: dict[str, Array]) -> Any:
    def stored(array: Array) -> str:
        name = str(len(arrays))
        arrays[name] = array
        return name

    if is_dataclass(value):
        own = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"kind": type(value).__name__, **_pack(own, arrays)}
    if isinstance(value, dict):
        return {"fields": {key: _pack(item, arrays) for key, item in value.items()}}
    if isinstance(value, tuple):
        return {"items": [_pack(item, arrays) for item in value]}
    if isinstance(value, list):
        flat = np.concatenate([array.ravel() for array in value]) if value else np.empty(0)
        return {"ragged": stored(flat), "shapes": [array.shape for array in value]}
    if isinstance(value, np.ndarray) and value.dtype == object:
        kind = "paths" if len(value) and isinstance(value.flat[0], Path) else "texts"
        return {kind: stored(_as_json([str(item) for item in value.flat])), "shape": value.shape}
    if isinstance(value, np.ndarray):
        return {"array": stored(value)}
    return value.item() if isinstance(value, np.generic) else value


def _unpack(node: Any, arrays: Any, kind: Any) -> Any:
    match node:
        case {"kind": name, "fields": children}:
            allowed = get_args(kind) if get_origin(kind) is UnionType else (kind,)
            kind = {option.__name__: option for option in allowed}[name]
            hints = get_type_hints(kind)
            return kind(**{k: _unpack(child, arrays, hints[k]) for k, child in children.items()})
        case {"fields": children}:
            return {key: _unpack(child, arrays, None) for key, child in children.items()}
        case {"items": items}:
            return tuple(_unpack(item, arrays, (*get_args(kind), None)[0]) for item in items)
        case {"ragged": name, "shapes": shapes}:
            pieces = np.split(arrays[name], np.cumsum([np.prod(s) for s in shapes], dtype=int))
            return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=False)]
        case {"texts": name, "shape": shape}:
            return texts(json.loads(arrays[name].tobytes())).reshape(shape)
        case {"paths": name}:
            return np.array([Path(text) for text in json.loads(arrays[name].tobytes())], object)
        case {"array": name}:
            return arrays[name]
    return node
