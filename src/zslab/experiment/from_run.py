"""`zslab fit --from-run`: a finished run's settings, as those of a library's model."""

from pathlib import Path

import yaml

from zslab.embed.base import ViewEmbedder
from zslab.experiment.config.schema import build
from zslab.identify.loading import job_folder
from zslab.models.bayesian.prior import LibraryPrior
from zslab.models.hybrid.model import Hybrid
from zslab.runtime.errors import UserError
from zslab.runtime.locations import CONFIG


def settings_of_run(folder: Path) -> Hybrid:
    """The embedder and BZSL settings of a job's folder, or of a sweep's one winner."""
    folder = job_folder(folder)
    try:
        config = yaml.safe_load((folder / CONFIG).read_bytes())
        parts = {key: config[key] for key in ("model", "embedder")}
    except OSError, KeyError, TypeError, yaml.YAMLError:
        raise UserError(f"{folder} is not the folder of a run: it has no {CONFIG}.") from None
    model, embedder = (build(node, key) for key, node in parts.items())
    if isinstance(model, Hybrid):
        return model
    if not (isinstance(model, LibraryPrior) and isinstance(embedder, ViewEmbedder)):
        raise UserError(
            f"fit takes the settings of a bzsl or hybrid run of one view, unlike {folder}."
        )
    if getattr(model, "local_prior", False):
        raise UserError(f"{folder} ran with model.local_prior, which fit does not offer.")
    shared = {name: getattr(model, name) for name in LibraryPrior.model_fields}
    return Hybrid(**shared, embedder=embedder)
