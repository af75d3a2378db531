"""Turning torch's gradients off or on, without loading torch for models that do not use it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext


@contextmanager
def no_gradients() -> Iterator[None]:
    torch = sys.modules.get("torch")
    with torch.no_grad() if torch else nullcontext():
        yield


@contextmanager
def with_gradients() -> Iterator[None]:
    torch = sys.modules.get("torch")
    with torch.enable_grad() if torch else nullcontext():
        yield
