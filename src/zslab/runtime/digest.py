"""Hashes of content: data, settings and the code itself."""

import hashlib
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from zslab import __version__
from zslab.runtime.files import sha256
from zslab.runtime.settings import Settings

_PACKAGE = Path(__file__).parents[1]
_NUMERIC_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "parasail")


def digest(*values: object) -> str:
    """Hash values by content. A `Path` to a file counts as that file's bytes."""
    state = hashlib.sha256()
    for piece in _pieces(values):
        state.update(len(piece).to_bytes(8))
        state.update(piece)
    return state.hexdigest()[:24]


@cache
def code_version() -> str:
    """The release, with a hash of its source and of the numeric libraries' versions."""
    libraries = [version(name) for name in _NUMERIC_LIBRARIES]
    return f"{__version__}+{digest(sorted(_PACKAGE.rglob('*.py')), libraries)[:12]}"


def _pieces(value: Any) -> Iterator[Any]:
    yield type(value).__qualname__.encode()
    if isinstance(value, Settings):
        yield from _pieces((_outside_sources(type(value)), dict(value), value.depends_on()))
    elif is_dataclass(value):
        yield from _pieces({field.name: getattr(value, field.name) for field in fields(value)})
    elif isinstance(value, Mapping):
        yield from _pieces(sorted(value.items()))
    elif isinstance(value, list | tuple):
        yield len(value).to_bytes(8)
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif isinstance(value, np.ndarray) and all(isinstance(item, str) for item in value):
        yield np.fromiter(map(len, value), np.int64).tobytes()
        yield "".join(value).encode(errors="surrogatepass")
    elif isinstance(value, np.ndarray):
        yield from _pieces(value.tolist())
    elif isinstance(value, Path) and value.is_file():
        yield sha256(value).encode()
    else:
        yield repr(value).encode()


def _outside_sources(kind: type) -> list[Path]:
    """The files of a user's own classes, which `code_version` does not cover."""
    modules = [inspect.getmodule(base) for base in kind.__mro__ if issubclass(base, Settings)]
    files = [Path(name) for module in modules if (name := getattr(module, "__file__", None))]
    return [file for file in files if not file.is_relative_to(_PACKAGE)]
