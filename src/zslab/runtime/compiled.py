"""Hot loops, compiled by Numba on first use and kept on disk for later processes.

Numba's cache notices changes to a function's own file alone. After changing `simd`, or a constant
that compiled code imports, delete the `.nbi` files in `__pycache__`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from numba import njit

# An unsigned index spares Numba's test for a negative one, which keeps a loop from vectorising.
unsigned: Callable[[Any], Any] = np.uint64


def compiled[F: Callable[..., Any]](function: F) -> F:
    """The function releases the interpreter's lock, so `thread_map` spreads it over the cores."""
    return _jit(function)


def summing[F: Callable[..., Any]](function: F) -> F:
    """As `compiled`, but floats may be added in any order, so that sums of them vectorise."""
    return _jit(function, fastmath={"reassoc", "contract"})


def inlined[F: Callable[..., Any]](function: F) -> F:
    """For a short step of a compiled loop, where a call would cost more than the step."""
    return _jit(function, forceinline=True)


def _jit[F: Callable[..., Any]](function: F, **options: object) -> F:
    jit = partial(njit, function, nogil=True, error_model="numpy", **options)
    try:
        return cast(F, jit(cache=True))
    except RuntimeError:  # Numba can write neither beside the package nor to the user's cache.
        return cast(F, jit())
