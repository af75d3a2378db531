"""Objects as a JSON tree and named arrays, without pickle.

A value may be made of arrays, numbers, text, paths, lists, tuples, dicts with text keys,
`Settings`, zslab's own dataclasses, and subclasses of `Storable`. No other class is ever
instantiated, and no constructor is run.
"""

import json
import re
import sys
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from zipfile import BadZipFile

import numpy as np

from zslab.runtime.arrays import Array, texts
from zslab.runtime.code import is_ours
from zslab.runtime.errors import UserError
from zslab.runtime.settings import Settings

# What reading raises for a file that was not written whole.
DAMAGE = (
    *(OSError, BadZipFile, EOFError, LookupError),
    *(ValueError, TypeError, AttributeError, NotImplementedError),
)


class Storable:
    """The base of the classes that a saved model may name beside zslab's own."""


class NotStorable(UserError):
    """A value holds something that only pickle could store."""


class Naming:
    """How classes and their fields are named in storage. This one uses Python's names."""

    def describe(self, value: object) -> tuple[dict[str, str], dict[str, Any]]:
        """What identifies the value's class, and the value's fields."""
        kind = type(value)
        if not self.allows(kind) or "<locals>" in kind.__qualname__:
            raise NotStorable(f"A {kind.__qualname__} cannot be saved without pickle.")
        names = [field.name for field in fields(kind)] if is_dataclass(kind) else []
        state = {name: getattr(value, name) for name in names} | getattr(value, "__dict__", {})
        return {"class": f"{kind.__module__}:{kind.__qualname__}"}, {
            name: item
            for name, item in state.items()
            if not isinstance(getattr(kind, name, None), cached_property)
        }

    def resolve(self, node: Mapping[str, Any], state: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The class that a node names, and its attributes."""
        kind = import_class(node["class"])
        if not self.allows(kind):
            raise UserError(f"{node['class']} is not a subclass of one of zslab's base classes.")
        return kind, state

    def allows(self, kind: type) -> bool:
        is_own = is_dataclass(kind) and is_ours(kind.__module__)
        return is_own or issubclass(kind, Storable | Settings)


def import_class(name: str) -> type:
    """Import the class that a file names. Its module may be in the current folder."""
    module = re.split("[.:]", name)[0]
    if module in sys.stdlib_module_names or ".__main__" in name:  # Some act as they are imported.
        raise UserError(f"{name} is not a subclass of one of zslab's base classes.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        kind = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"{name} cannot be imported ({error}). "
            "Its module must be installed, or in the current folder."
        ) from None
    if not isinstance(kind, type):
        raise UserError(f"{name} is not a subclass of one of zslab's base classes.")
    return kind


def pack(value: object, naming: Naming) -> tuple[Any, dict[str, Array]]:
    """The value's tree, and its arrays, each named after its place in the tree."""
    arrays: dict[str, Array] = {}

    def stored(array: Array, place: str) -> str:
        name = re.sub(r"[^a-z0-9_.]", "_", place.lower()).strip(".")[-150:] or "value"
        name += f"-{len(arrays)}" * (name in arrays)
        arrays[name] = array
        return name

    def node(value: Any, place: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, Path):
            return {"path": str(value)}
        if type(value) in (np.ndarray, np.memmap):
            if not value.dtype.hasobject:
                return {"array": stored(value, place)}
            for key, kind in (("texts", str), ("paths", Path)):
                if all(isinstance(item, kind) for item in value.flat):
                    text = json.dumps([str(item) for item in value.flat]).encode()
                    return {key: stored(np.frombuffer(text, np.uint8), place), "shape": value.shape}
        if type(value) is list and value and all(_is_like(item, value[0]) for item in value):
            flat = np.concatenate([array.ravel() for array in value])
            shapes = np.array([array.shape for array in value], np.int64)
            return {"ragged": stored(flat, place), "shapes": stored(shapes, f"{place}.shapes")}
        if type(value) in (list, tuple):
            items = [node(item, f"{place}.{i}") for i, item in enumerate(value)]
            return items if type(value) is list else {"items": items}
        is_plain = type(value) is dict and all(isinstance(key, str) for key in value)
        identity, state = ({}, value) if is_plain else naming.describe(value)
        return identity | {"fields": {k: node(v, f"{place}.{k}") for k, v in state.items()}}

    return node(value, ""), arrays


def unpack(node: Any, arrays: Mapping[str, Array], naming: Naming) -> Any:
    """The value that `pack` was given."""
    match node:
        case {"fields": children}:
            state = {key: unpack(child, arrays, naming) for key, child in children.items()}
            return state if len(node) == 1 else _instance(*naming.resolve(node, state))
        case {"items": items}:
            return tuple(unpack(items, arrays, naming))
        case {"ragged": name, "shapes": shapes}:
            pieces = np.split(arrays[name], np.cumsum(arrays[shapes].prod(axis=1))[:-1])
            return [p.reshape(shape) for p, shape in zip(pieces, arrays[shapes], strict=True)]
        case {"texts": name, "shape": shape}:
            return texts(json.loads(arrays[name].tobytes())).reshape(shape)
        case {"paths": name, "shape": shape}:
            return np.array([*map(Path, json.loads(arrays[name].tobytes()))], object).reshape(shape)
        case {"array": name}:
            return arrays[name]
        case {"path": text}:
            return Path(text)
        case list():
            return [unpack(item, arrays, naming) for item in node]
    return node


def stored_copy(value: Any, naming: Naming) -> Any:
    """The value as it would be after saving and loading. Raises `NotStorable` if it cannot be."""
    return unpack(*pack(value, naming), naming)


def _is_like(item: Any, first: Any) -> bool:
    is_numeric = isinstance(item, np.ndarray) and not item.dtype.hasobject
    return is_numeric and (item.dtype, item.ndim) == (first.dtype, first.ndim)


def _instance(kind: Any, state: dict[str, Any]) -> Any:
    if issubclass(kind, Settings):
        return kind.model_construct(**state)  # A file that a setting names may be gone by now.
    instance = object.__new__(kind)
    for field in fields(kind) if is_dataclass(kind) else ():
        if field.name not in state and field.default_factory is not MISSING:
            state[field.name] = field.default_factory()
    for name, value in state.items():
        object.__setattr__(instance, name, value)
    return instance
