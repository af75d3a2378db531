"""Seeding the global random generators, so that code which draws from them repeats."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

import numpy as np

from zslab.runtime.code import is_ours


def reseed(*entropy: int) -> None:
    """Seed Python's and NumPy's generators, and torch's if it is loaded."""
    seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(entropy[0] if len(entropy) == 1 else seed)


@contextmanager
def seeded(seed: int, owner: object = None) -> Iterator[None]:
    """Seed the generators for this block, and then restore the caller's random state.

    If `owner` is of a user's class, torch is loaded first, since its code may load it later.
    """
    if owner is not None and not is_ours(type(owner).__module__):
        import_module("torch")
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng(devices=[]))
        reseed(seed)
        yield
