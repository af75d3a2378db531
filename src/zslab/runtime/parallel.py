"""Long loops: spread over the cores, with a progress bar on a terminal."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice

import numpy  # noqa: F401  (the controller sees only the libraries already loaded)
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

# What limits Apple's Accelerate, and what launchers and schedulers set for any library.
_LIMITS = ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")
_this_thread = threading.local()


def progress[T](items: Iterable[T], label: str | None, total: int | None = None) -> Iterable[T]:
    """Show a bar once the loop has run for a second, and only on a terminal."""
    return tqdm(items, label, total, leave=False, delay=1, disable=None if label else True)


def thread_map[T, R](
    work: Callable[[T], R], items: Sequence[T], label: str | None = None
) -> list[R]:
    """Map over `cores` threads, giving each one core.

    NumPy spreads only matrix products over the cores; this spreads the rest too.
    """
    threads = min(len(items), cores())
    if threads <= 1:
        return [work(item) for item in progress(items, label)]
    with _blas().limit(limits=1), ThreadPoolExecutor(threads, initializer=_take_one_core) as pool:
        return list(progress(pool.map(work, items), label, len(items)))


def thread_stream[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `thread_map`, for a stream. The threads work a few items ahead of the caller."""
    rest = iter(items)
    first, threads = list(islice(rest, 2)), cores()
    if len(first) < 2 or threads == 1:  # A lone item may spread itself over the cores.
        yield from map(work, chain(first, rest))
        return
    with _blas().limit(limits=1), ThreadPoolExecutor(threads, initializer=_take_one_core) as pool:
        pending: deque[Future[R]] = deque()
        for item in chain(first, rest):
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def cores() -> int:
    """As many as BLAS may use, which keeps a launcher's workers from oversubscribing."""
    if getattr(_this_thread, "has_one_core", False):
        return 1
    if libraries := _blas().info():
        return max(blas["num_threads"] for blas in libraries)
    from joblib import cpu_count  # threadpoolctl cannot see Accelerate.

    limits = (os.environ.get(name, "").partition(",")[0] for name in _LIMITS)
    return min([cpu_count(), *(int(text) for text in limits if text.isdecimal() and int(text))])


def _take_one_core() -> None:
    _this_thread.has_one_core = True


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
