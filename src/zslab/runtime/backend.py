"""Where arithmetic runs: NumPy on the CPU, or torch on any device, behind the calls they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from zslab.runtime.arrays import Array
from zslab.runtime.parallel import progress, thread_map

Tensor = Any  # an array of the backend's library


@dataclass(frozen=True)
class Backend:
    xp: Any
    device: Any
    precision: str

    @classmethod
    def on(cls, device: Any, precision: str) -> Backend:
        """The string "cpu" means NumPy. Any other, or a `torch.device`, means torch."""
        return cls(np if device == "cpu" else import_module("torch"), device, precision)

    def floats(self, array: Tensor, precision: str | None = None) -> Tensor:
        if self.xp is not np and isinstance(array, np.ndarray):
            array = np.require(array, None, ["C", "W"])  # torch takes none reversed or read-only
        dtype = getattr(self.xp, precision or self.precision)
        return self.xp.asarray(array, dtype=dtype, device=self.device)

    def indices(self, array: Array) -> Tensor:
        return self.xp.asarray(array, dtype=self.xp.int64, device=self.device)

    def empty(self, *shape: int) -> Tensor:
        return self.xp.empty(shape, dtype=getattr(self.xp, self.precision), device=self.device)

    def to_numpy(self, tensor: Tensor) -> Array:
        return tensor if self.xp is np else tensor.cpu().numpy()

    def map[T, R](
        self, work: Callable[[T], R], items: Sequence[T], label: str | None = None
    ) -> list[R]:
        """torch spreads each operation itself."""
        if self.xp is np:
            return thread_map(work, items, label)
        return [work(item) for item in progress(items, label)]
