"""Zero-shot and open-set classification."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zslab.estimators import ALE as ALE
    from zslab.estimators import CADAVAE as CADAVAE
    from zslab.estimators import DEM as DEM
    from zslab.estimators import ESZSL as ESZSL
    from zslab.estimators import SAE as SAE
    from zslab.estimators import SJE as SJE
    from zslab.estimators import VCL as VCL
    from zslab.estimators import AttributeBZSL as AttributeBZSL
    from zslab.estimators import BMVSc as BMVSc
    from zslab.estimators import CDVSc as CDVSc
    from zslab.estimators import DeViSE as DeViSE
    from zslab.estimators import Estimator as Estimator
    from zslab.estimators import Ridge as Ridge
    from zslab.estimators import Transport as Transport
    from zslab.estimators import WDVSc as WDVSc
    from zslab.evaluate.model_selection import OpenSetSplit as OpenSetSplit
    from zslab.evaluate.model_selection import open_set_scorer as open_set_scorer
    from zslab.experiment.command import run as run
    from zslab.experiment.tracking.frames import results as results
    from zslab.experiment.tracking.models import log_model as log_model
    from zslab.identify.fitting import fit as fit
    from zslab.identify.loading import load as load
    from zslab.models.bayesian.estimator import BZSL as BZSL
    from zslab.runtime.errors import UserError as UserError
    from zslab.training.bzsl_module import BZSLModule as BZSLModule
    from zslab.training.model import LightningModel as LightningModel

__version__ = "0.3.0"

# Each module is loaded on first use, so that the command line starts at once.
_EXPORTS = {
    "experiment.command": "run",
    "experiment.tracking.frames": "results",
    "experiment.tracking.models": "log_model",
    "estimators": (
        "ALE AttributeBZSL BMVSc CADAVAE CDVSc DEM DeViSE ESZSL Estimator Ridge SAE SJE "
        "Transport VCL WDVSc"
    ),
    "evaluate.model_selection": "OpenSetSplit open_set_scorer",
    "identify.fitting": "fit",
    "identify.loading": "load",
    "models.bayesian.estimator": "BZSL",
    "runtime.errors": "UserError",
    "training.bzsl_module": "BZSLModule",
    "training.model": "LightningModel",
}
_HOMES = {name: f"zslab.{home}" for home, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'zslab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
