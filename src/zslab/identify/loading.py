"""Finding the saved model that a folder stands for."""

from os import PathLike
from pathlib import Path

from zslab.identify import folder
from zslab.identify.format_1 import Format1Model
from zslab.identify.identifier import Identifier
from zslab.identify.predictor import Predictor
from zslab.runtime.errors import UserError
from zslab.runtime.files import read_table
from zslab.runtime.locations import CONFIG, SAVED_MODEL, WINNERS


def load(path: str | PathLike[str]) -> Identifier | Predictor:
    """Open a saved model. Nothing is unpickled.

    Parameters
    ----------
    path : str or path
        The folder that `zslab fit` or `save` wrote, the folder of a tested job, or that of a
        sweep with one winner. A class of the user's must be importable, as it was in the job.

    Returns
    -------
    Identifier or Predictor
        The first for a fitted library, and the second for a job.
    """
    path = Path(path)
    if not (path / folder.MANIFEST).exists():
        path = job_folder(path)
        if (path / CONFIG).exists() and not (path / SAVED_MODEL / folder.MANIFEST).exists():
            raise UserError(
                f"{path} has no saved model. A job saves one when it is tested, unless "
                "save_model=false, and 0.2.0 saved none: run it again without -m, or give the "
                "sweep's own folder."
            )
        path = path / SAVED_MODEL if (path / CONFIG).exists() else path
    model = folder.load(path)
    if isinstance(model, Format1Model):
        from zslab.identify.migration import migrated  # Fitting is slow to import.

        return migrated(model)
    if not isinstance(model, Identifier | Predictor):
        raise UserError(f"{path} is damaged. Fit it again.")
    return model


def job_folder(path: Path) -> Path:
    """The folder of a sweep's one winner, at its first seed; or any other folder as it is."""
    if not (path / WINNERS).is_file():
        return path
    jobs = [row.get("job", "") for row in read_table(path / WINNERS)]
    if len(jobs) != 1:
        raise UserError(f"{path} has {len(jobs)} winners. Give one of {path / 'winners'}.")
    return path / "winners" / jobs[0]
