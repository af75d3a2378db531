"""The loader that `mlflow.pyfunc` calls for a logged model."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from zslab.identify.answers import Answer
from zslab.identify.identifier import Identifier, load
from zslab.runtime.errors import UserError


@dataclass(frozen=True)
class _Predictor:
    identifier: Identifier

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Takes what `identify` does, or a frame with the columns `sequence` and maybe `id`."""
        queries = model_input
        if isinstance(model_input, pd.DataFrame) and self.identifier.report.sites:
            frame = model_input.rename(columns=lambda name: str(name).lower())
            if "sequence" not in frame:
                raise UserError("The frame needs a column named sequence.")
            queries = zip(frame.get("id", frame.index), frame["sequence"].fillna(""), strict=True)
        return pd.DataFrame(self.identifier.identify(queries), columns=Answer._fields)


def _load_pyfunc(path: str) -> _Predictor:
    return _Predictor(load(path))
