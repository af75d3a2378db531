"""SAE: a linear autoencoder whose code is the attributes."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from zslab.data.task import Task
from zslab.models.base import Tuning
from zslab.models.bilinear.base import ClosedForm, LinearClassifier, Moments
from zslab.runtime.arrays import Floats, unit_rows
from zslab.runtime.context import Context

_LAMBDAS = (1.0, 0.3, 3.0, 0.1, 10.0, 0.01, 100.0)


class SAE(ClosedForm):
    """Kodirov, Xiang and Gong 2017, "Semantic autoencoder for zero-shot learning".

    With rows X and each row's attributes S, all of unit length, W minimises

        ‖X − SW‖² + λ‖XWᵀ − S‖²,

    and so solves the Sylvester equation SᵀS W + λ W XᵀX = (1 + λ) SᵀX.

    Parameters
    ----------
    lam : float or None
        λ. None tunes it on an inner task.
    direction : {"to_visual", "to_semantic"}
        Whether a row x is compared with the decoded attributes Wᵀa, or the encoded row Wx with
        the attributes a. Either way the nearest by angle wins.
    centred : bool
        Measure attributes from the seen classes' mean.
    seen_penalty : float or None
        See `zslab.models.base.Model`.
    """

    lam: PositiveFloat | None = None
    direction: Literal["to_visual", "to_semantic"] = "to_visual"

    def tuning(self, task: Task, context: Context) -> Tuning:
        return Tuning.grid(self, lam=_LAMBDAS)

    def solve(self, moments: Moments) -> LinearClassifier:
        lam = self.lam or _LAMBDAS[0]
        codes = (moments.seen.T * moments.counts) @ moments.seen  # SᵀS
        decoder = _sylvester(codes, lam * moments.gram, (1 + lam) * moments.cross.T)
        decoded: Floats = moments.candidates @ decoder
        decoded = unit_rows(decoded) if self.direction == "to_visual" else decoded
        return LinearClassifier(decoded.T.astype(np.float32), {"lam": lam})


def _sylvester(left: Floats, right: Floats, target: Floats) -> Floats:
    """The least W with left·W + W·right = target, for positive semidefinite `left` and `right`.

    Both are singular where there are fewer classes than attributes and fewer rows than features.
    """
    (p, u), (q, v) = np.linalg.eigh(left), np.linalg.eigh(right)
    sums = p[:, None] + q
    sums[sums <= 1e-12 * sums.max()] = np.inf
    return u @ (u.T @ target @ v / sums) @ v.T
