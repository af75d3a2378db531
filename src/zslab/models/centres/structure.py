"""The structure losses, which pull predicted centres towards the centres of the queries' clusters.

Each is Σ plan · cost, where cost is squared distance. They differ only in the plan, which is held
fixed in the gradient: at an optimum that is the gradient of the optimal value.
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
    """CDVSc: every centre of each kind goes to its nearest of the other."""

    def plan(self, cost: Floats) -> Floats:
        plan = np.zeros_like(cost)
        plan[np.arange(cost.shape[0]), cost.argmin(axis=1)] += 1
        plan[cost.argmin(axis=0), np.arange(cost.shape[1])] += 1
        return plan


class Matching(Structure):
    """BMVSc: the cheapest one-to-one matching."""

    def plan(self, cost: Floats) -> Floats:
        from scipy.optimize import linear_sum_assignment

        plan = np.zeros_like(cost)
        plan[linear_sum_assignment(cost)] = 1
        return plan


class Wasserstein(Structure):
    """WDVSc: a soft matching, with a total weight of 1."""

    epsilon: PositiveFloat = 0.01
    iterations: PositiveInt = 1000

    def plan(self, cost: Floats) -> Floats:
        return sinkhorn(cost, self.epsilon, self.iterations, tolerance=1e-3)
