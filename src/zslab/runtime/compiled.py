"""Hot loops, compiled by Numba on first use and kept on disk for later processes."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """The function releases the interpreter's lock, so `thread_map` spreads it over the cores."""
    return cast(F, njit(cache=True, nogil=True, error_model="numpy")(function))
