"""The attribute models as estimators in scikit-learn's conventions.

Each has the settings and the defaults of its config, and does what a job does: the same
preprocessing, seeding, tuning on an inner task, and penalty on seen classes.
"""

from zslab.estimators.base import AttributeEstimator, Estimator
from zslab.estimators.baselines import ALE, CADAVAE, ESZSL, SAE, SJE, DeViSE
from zslab.estimators.closed_form import AttributeBZSL, Ridge, Transport
from zslab.estimators.networks import DEM, VCL, BMVSc, CDVSc, WDVSc

__all__ = [
    "ALE",
    "CADAVAE",
    "DEM",
    "ESZSL",
    "SAE",
    "SJE",
    "VCL",
    "AttributeBZSL",
    "AttributeEstimator",
    "BMVSc",
    "CDVSc",
    "DeViSE",
    "Estimator",
    "Ridge",
    "Transport",
    "WDVSc",
]
