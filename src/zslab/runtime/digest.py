"""Hashes of content: data, settings and the code itself."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zslab.runtime.code import code_digest
from zslab.runtime.files import sha256
from zslab.runtime.settings import Settings


def digest(*values: object) -> str:
    """Hash values by content. A `Path` counts as its file's bytes, and a class as its code."""
    state = hashlib.sha256()
    for piece in _pieces(values):
        state.update(len(piece).to_bytes(8))
        state.update(piece)
    return state.hexdigest()[:24]


def _pieces(value: Any) -> Iterator[Any]:
    yield type(value).__qualname__.encode()
    if isinstance(value, Settings):
        yield from _pieces((type(value), dict(value), value.depends_on()))
    elif isinstance(value, type):
        yield value.__qualname__.encode() + code_digest(value.__module__)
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
