"""Zero-shot and open-set classification."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zslab.experiment.deployment import log_model as log_model
    from zslab.identify.fitting import fit as fit
    from zslab.identify.identifier import load as load
    from zslab.models.bayesian.estimator import BZSL as BZSL
    from zslab.runtime.errors import UserError as UserError

__version__ = "0.2.0"

# Loaded on first use, so that the command line starts at once.
_HOMES = {
    "BZSL": "zslab.models.bayesian.estimator",
    "fit": "zslab.identify.fitting",
    "load": "zslab.identify.identifier",
    "log_model": "zslab.experiment.deployment",
    "UserError": "zslab.runtime.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'zslab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
