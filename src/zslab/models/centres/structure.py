"""The structure losses, which pull predicted centres towards the centres of the queries' clusters.

Each is Σ plan · cost, where cost is squared distance. They differ only in the plan, which is held
fixed in the gradient: at an optimum that is the gradient of the optimal value.

They are from Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint". Its
supplement numbers no equation for them, so the formulas here follow the authors' released code.
"""

from abc import abstractmethod

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from zslab.models.centres.sinkhorn import sinkhorn
from zslab.runtime.arrays import Floats
from zslab.runtime.settings import Settings


class Structure(Settings):
    @abstractmethod
    def plan(self, cost: Floats) -> Floats:
        """(predicted centres, clusters): the weight of each pair."""


class Chamfer(Structure):
    """CDVSc's loss: every centre of each kind goes to its nearest of the other.

    For predicted centres pᵢ and cluster centres cⱼ::

        L = Σᵢ minⱼ ‖pᵢ − cⱼ‖² + Σⱼ minᵢ ‖pᵢ − cⱼ‖²

    Several centres may go to one (Wan et al., supplement, section 3 and Figure 3). It has no
    settings.
    """

    def plan(self, cost: Floats) -> Floats:
        plan = np.zeros_like(cost)
        plan[np.arange(cost.shape[0]), cost.argmin(axis=1)] += 1
        plan[cost.argmin(axis=0), np.arange(cost.shape[1])] += 1
        return plan


class Matching(Structure):
    """BMVSc's loss: the cost of the cheapest one-to-one matching.

    For predicted centres pᵢ, cluster centres cⱼ and a matching σ::

        L = min over σ of Σᵢ ‖pᵢ − c_σ(i)‖²

    No two centres go to one (Wan et al., supplement, section 3 and Figure 3). Where one kind
    outnumbers the other, its spare centres cost nothing. It has no settings.
    """

    def plan(self, cost: Floats) -> Floats:
        from scipy.optimize import linear_sum_assignment

        plan = np.zeros_like(cost)
        plan[linear_sum_assignment(cost)] = 1
        return plan


class Wasserstein(Structure):
    """WDVSc's loss (Wan et al.): the cost of a soft matching, with a total weight of 1.

    For predicted centres pᵢ, cluster centres cⱼ and Cᵢⱼ = ‖pᵢ − cⱼ‖²::

        L = ⟨P, C⟩,   P = argmin ⟨P, C⟩ − ε·H(P) over plans with uniform marginals

    Parameters
    ----------
    epsilon : float, default=0.01
        ε, the weight of the entropy H. The released code has 0.01, and `model=wdvsc` sets 0.1.
    iterations : int, default=1000
        The most Sinkhorn iterations at each training step. If they do not bring the marginals
        within 0.001 in L1, a `SinkhornWarning` says so.
    """

    epsilon: PositiveFloat = 0.01
    iterations: PositiveInt = 1000

    def plan(self, cost: Floats) -> Floats:
        return sinkhorn(cost, self.epsilon, self.iterations, tolerance=1e-3)
