"""BZSL's hyperparameters, and their defaults for each purpose."""

import math
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat, field_validator

from zslab.runtime.errors import UserError
from zslab.runtime.settings import Settings


class Prior(Settings):
    """The defaults are the paper's for DNA (Table 3), which `zslab.BZSL` has."""

    kappa0: PositiveFloat = 0.1
    kappa1: PositiveFloat = 10.0
    m: float | str = "25d"  # a multiple of d, or a plain number
    s: PositiveFloat = 0.5

    @field_validator("m", mode="before")
    @classmethod
    def _readable(cls, m: Any) -> float | str:
        text = str(m).strip().lower()
        try:
            number = float(text.removesuffix("d"))
        except ValueError:
            number = math.nan
        if not (1 if text.endswith("d") else 2) < number < math.inf:
            raise ValueError("must exceed d + 1: give a multiple of d such as 25d, or a number")
        return text if text.endswith("d") else number

    def degrees(self, d: int) -> float:
        """m as a number."""
        m = float(self.m[:-1]) * d if isinstance(self.m, str) else self.m
        if m <= d + 1:
            given = self.m if isinstance(self.m, str) else f"{self.m:g}"
            raise UserError(
                f"m={given} must exceed d + 1 = {d + 1}. Give a multiple of d, such as 25d."
            )
        return m

    def ridge(self, d: int) -> float:
        """a, where Σ0 = a·W."""
        return (self.degrees(d) - d - 1) / self.s


class LibraryPrior(Prior):
    """The defaults of runs and of `zslab fit`.

    Real barcode libraries have singletons and repeated reads, so they need shrinkage.
    """

    kappa1: PositiveFloat = 1.0
    m: float | str = "5d"
    s: PositiveFloat = 1.0
    shrinkage: NonNegativeFloat = 1.0


# What `zslab fit` changes for features and images, whose species overlap far more than barcodes'.
FOR_VECTORS = {"kappa1": 10.0, "s": 5.0}
