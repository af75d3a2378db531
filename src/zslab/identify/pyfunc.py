"""The loader that `mlflow.pyfunc` calls for a logged model."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from zslab.identify.answers import Answer
from zslab.identify.identifier import Identifier
from zslab.identify.loading import load
from zslab.identify.predictor import Prediction, Predictor


@dataclass(frozen=True)
class _Served:
    model: Identifier | Predictor

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Takes whatever the model's `identify` does."""
        columns = Answer._fields if isinstance(self.model, Identifier) else Prediction._fields
        return pd.DataFrame(self.model.identify(model_input), columns=columns)


def _load_pyfunc(path: str) -> _Served:
    return _Served(load(path))
