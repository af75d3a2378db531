"""Between runs and identifiers: a run's settings for `fit`, and a model in MLflow."""

import csv
import tempfile
from importlib.metadata import version
from pathlib import Path

import yaml

from zslab.embed.barcodes.cnn import CnnEncoder
from zslab.embed.base import ViewEmbedder
from zslab.embed.images import ImageEncoder
from zslab.experiment.locations import CONFIG, WINNERS
from zslab.experiment.schema import build
from zslab.experiment.store import client_for, store_uri
from zslab.experiment.tracking import tracking
from zslab.identify.identifier import Identifier
from zslab.models.bayesian.prior import Prior
from zslab.models.hybrid.model import Hybrid
from zslab.runtime.errors import UserError
from zslab.runtime.secrets import conceal

_NEEDED_TO_ANSWER = (
    *("biopython", "filelock", "numpy", "pandas", "parasail", "pydantic", "pyyaml", "scipy"),
    *("threadpoolctl", "tqdm", "xopen"),
)


def settings_of_run(folder: Path) -> Hybrid:
    """The embedder and BZSL settings of a job's folder, or of a sweep's one winner."""
    if (folder / WINNERS).is_file():
        with (folder / WINNERS).open(encoding="utf-8") as file:
            jobs = [row["job"] for row in csv.DictReader(file, delimiter="\t")]
        if len(jobs) != 1:
            raise UserError(f"{folder} has {len(jobs)} winners. Give one of {folder / 'winners'}.")
        folder = folder / "winners" / jobs[0]
    try:
        config = yaml.safe_load((folder / CONFIG).read_bytes())
        parts = {key: config[key] for key in ("model", "embedder")}
    except (OSError, KeyError, TypeError, yaml.YAMLError):
        raise UserError(f"{folder} is not the folder of a run: it has no {CONFIG}.") from None
    model, embedder = (build(node, key, only="zslab.") for key, node in parts.items())
    if isinstance(model, Hybrid):
        return model
    if not (isinstance(model, Prior) and isinstance(embedder, ViewEmbedder)):
        raise UserError(
            f"fit takes the settings of a bzsl or hybrid run of one view, unlike {folder}."
        )
    if getattr(model, "local_prior", False):
        raise UserError(f"{folder} ran with model.local_prior, which fit does not offer.")
    shared = {name: getattr(model, name) for name in (*Prior.model_fields, "shrinkage")}
    return Hybrid(**shared, embedder=embedder)


def log_model(identifier: Identifier, name: str, uri: str | None = None) -> str:
    """Log to MLflow, and return the URI that `mlflow.pyfunc.load_model` takes."""
    uri = store_uri(uri and conceal(uri))
    with tracking(uri, "identifiers") as tracker, tempfile.TemporaryDirectory() as scratch:
        import mlflow

        report = identifier.report
        run = tracker.start(f"fit: {name}", {"stage": "fit", "mlflow.note.content": report})
        run.log({f"expected/{kind}": rate for kind, rate in report.accuracy.items()}, report.taxa)
        identifier.save(Path(scratch, "model"))
        mlflow.pyfunc.save_model(
            Path(scratch, "pyfunc"),
            loader_module="zslab.identify.pyfunc",
            data_path=str(Path(scratch, "model")),
            code_paths=[str(Path(__file__).parents[1])],
            pip_requirements=[
                f"{package}=={version(package)}" for package in _packages(identifier)
            ],
        )
        client_for(uri).log_artifacts(run.id, str(Path(scratch, "pyfunc")), "model")
        run.end()
    return f"runs:/{run.id}/model"


def _packages(identifier: Identifier) -> tuple[str, ...]:
    if isinstance(identifier.reader, ImageEncoder):
        return (*_NEEDED_TO_ANSWER, "pillow", "torch", "transformers")
    is_cnn = isinstance(identifier.fitted.reference.encoder, CnnEncoder)
    return (*_NEEDED_TO_ANSWER, "torch") if is_cnn else _NEEDED_TO_ANSWER
