"""Where the configs are, and where results go."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]

# A wheel carries conf/ inside the package; a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
OUTPUTS = Path("multirun_outputs")
DATABASE = OUTPUTS / "mlflow.db"
ARTIFACTS = OUTPUTS / "artifacts"

CONFIG = ".hydra/config.yaml"  # in a job's folder
WINNERS = "winners.tsv"  # in a sweep's
