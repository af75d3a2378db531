"""Hot loops, compiled by Numba on first use and kept on disk for later processes."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """The function releases the interpreter's lock, so `thread_map` spreads it over the cores."""
    jit = partial(njit, function, nogil=True, error_model="numpy")
    try:
        return cast(F, jit(cache=True))
    except RuntimeError:  # Numba can write neither beside the package nor to the user's cache.
        return cast(F, jit())
