"""ESZSL: a bilinear model in closed form."""

import numpy as np
from pydantic import PositiveFloat

from zslab.data.task import Task
from zslab.models.base import Tuning
from zslab.models.bilinear.base import ClosedForm, LinearClassifier, Moments
from zslab.runtime.context import Context

_GAMMAS = (10.0, 1.0, 100.0, 0.1)
_LAMBDAS = (1.0, 0.1, 10.0, 0.01)


class ESZSL(ClosedForm):
    """Romera-Paredes and Torr 2015, "An embarrassingly simple approach to zero-shot learning".

    With rows X, their one-hot labels Y, and the seen classes' attributes A,

        W = (XᵀX + γI)⁻¹ XᵀYA (AᵀA + λI)⁻¹,

    and a row x scores xᵀWa for a class of attributes a. Rows and attributes are of unit length.

    Parameters
    ----------
    gamma, lam : float or None
        γ and λ. None tunes it on an inner task.
    centred : bool
        Measure attributes from the seen classes' mean.
    seen_penalty : float or None
        See `zslab.models.base.Model`.
    """

    gamma: PositiveFloat | None = None
    lam: PositiveFloat | None = None

    def tuning(self, task: Task, context: Context) -> Tuning:
        return Tuning.grid(self, gamma=_GAMMAS, lam=_LAMBDAS)

    def solve(self, moments: Moments) -> LinearClassifier:
        gamma, lam = self.gamma or _GAMMAS[0], self.lam or _LAMBDAS[0]
        width, size = moments.cross.shape
        left = np.linalg.solve(moments.gram + gamma * np.eye(width), moments.cross)
        right = np.linalg.solve(
            moments.seen.T @ moments.seen + lam * np.eye(size), moments.candidates.T
        )
        return LinearClassifier((left @ right).astype(np.float32), {"gamma": gamma, "lam": lam})
