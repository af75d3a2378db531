"""Where the configs are, and where results go."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]

# A wheel carries conf/ inside the package; a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
OUTPUTS = Path("multirun_outputs")
DATABASE = OUTPUTS / "mlflow.db"
ARTIFACTS = OUTPUTS / "artifacts"

# In a job's folder.
CONFIG = ".hydra/config.yaml"
SAVED_MODEL = "saved_model"
LIGHTNING = "lightning"
# In a sweep's folder.
WINNERS = "winners.tsv"
RANKING = "ranking.tsv"
REPORT = "report.html"
COMPARISONS = ("comparison.csv", "comparison.md", "comparison.tex")
SUBMITIT = ".submitit"
# In either: the id of the series of attempts whose results these are.
SERIES = ".zslab-series"


def shown(path: Path) -> Path:
    """The path from the current folder, if it lies within that."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
