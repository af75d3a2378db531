"""The loader that `mlflow.pyfunc` calls for a logged model."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from zslab.identify.answers import Answer
from zslab.identify.identifier import Identifier, load


@dataclass(frozen=True)
class _Predictor:
    identifier: Identifier

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Takes whatever `identify` does."""
        return pd.DataFrame(self.identifier.identify(model_input), columns=Answer._fields)


def _load_pyfunc(path: str) -> _Predictor:
    return _Predictor(load(path))
