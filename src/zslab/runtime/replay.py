"""Checks that a user's encoder or classifier, once saved or fitted again, computes what it did."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from zslab.runtime.arrays import Floats
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError
from zslab.runtime.storage import Naming, stored_copy

PROBE_ROWS = 16

_REPORTING_OPTIONS = ("profiler", "enable_checkpointing", "enable_progress_bar", "default_root_dir")


@dataclass(frozen=True)
class SavedContext:
    """What is kept of a `Context`, so that a fit can be repeated elsewhere. Callbacks are not."""

    seed: int
    threads: int | None
    trainer: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, context: Context) -> Self:
        plain = {k: v for k, v in context.trainer.items() if isinstance(v, int | float | str)}
        options = {k: v for k, v in plain.items() if k not in _REPORTING_OPTIONS}
        return cls(context.seed, context.threads, options)

    def restored(self) -> Context:
        return Context(self.seed, trainer=self.trainer, threads=self.threads)


def survives_saving[T](
    value: T, probe: Callable[[T], Floats], expected: Floats, naming: Naming
) -> bool:
    """Whether a saved and loaded copy of the value gives the expected result."""
    try:
        return _is_close(probe(stored_copy(value, naming)), expected)
    except Exception:  # The copy may lack anything that the user's code needs.
        return False


def check_repeats(settings: object, found: Floats, expected: Floats) -> None:
    if not _is_close(found, expected):
        raise UserError(
            f"{type(settings).__qualname__} was saved as its training rows, and gives other "
            "results when it is fitted to them again. Restore its code, or run it again."
        )


def _is_close(found: Floats, expected: Floats) -> bool:
    scale = np.abs(expected).max(where=np.isfinite(expected), initial=0)
    return found.shape == expected.shape and np.allclose(found, expected, 0, 1e-4 * scale, True)
