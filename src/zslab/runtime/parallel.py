"""Long loops: spread over the cores, with a progress bar on a terminal."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy  # noqa: F401  (the controller sees only the libraries already loaded)
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")


def progress(items: Iterable[T], label: str | None, total: int | None = None) -> Iterable[T]:
    """Show a bar once the loop has run for a second, and only on a terminal."""
    return tqdm(items, label, total, leave=False, delay=1, disable=None if label else True)


def thread_map(work: Callable[[T], R], items: Sequence[T], label: str | None = None) -> list[R]:
    """Map over as many threads as BLAS may use, giving each one core.

    NumPy spreads only matrix products over the cores; this spreads the rest too. Following
    BLAS's limit keeps a launcher's workers, and nested calls, from oversubscribing.
    """
    threads = min(len(items), cores())
    if threads <= 1:
        return [work(item) for item in progress(items, label)]
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        return list(progress(pool.map(work, items), label, len(items)))


def cores() -> int:
    return max((blas["num_threads"] for blas in _blas().info()), default=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
