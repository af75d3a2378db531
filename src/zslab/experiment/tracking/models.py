"""`zslab.log_model`: a fitted library in MLflow."""

import tempfile
import uuid
from pathlib import Path

from zslab.experiment.tracking.pyfunc import attach_model
from zslab.experiment.tracking.store import Experiment, explaining, store_uri
from zslab.experiment.tracking.tracker import Record, tracking
from zslab.identify.identifier import Identifier
from zslab.runtime.errors import UserError


def log_model(identifier: Identifier, name: str, uri: str | None = None) -> str:
    """Log a fitted library to MLflow, with a copy of zslab and the accuracy to expect.

    Parameters
    ----------
    identifier : Identifier
        What `zslab.fit` returned.
    name : str
        The run is called "fit: NAME".
    uri : str, optional
        The store. By default it is MLFLOW_TRACKING_URI, or else multirun_outputs/mlflow.db. The
        experiment is MLFLOW_EXPERIMENT_NAME or MLFLOW_EXPERIMENT_ID, or else "identifiers".

    Returns
    -------
    str
        The URI that `mlflow.pyfunc.load_model` takes.
    """
    if not isinstance(identifier, Identifier):
        raise UserError("log_model takes a fitted library. A job's model is logged by the job.")
    uri, report = store_uri(uri), identifier.report
    experiment = Experiment.chosen(default="identifiers")
    tags = {"stage": "fit", "mlflow.note.content": report}
    accuracy = {f"expected/{kind}": rate for kind, rate in report.accuracy.items()}
    record = Record(f"fit: {name}", "FINISHED", tags, report.taxa, accuracy)
    with (
        tracking(uri, experiment, uuid.uuid4().hex, None) as tracker,
        tempfile.TemporaryDirectory() as scratch,
    ):
        if run_id := tracker.start("fit", record.name, tags):
            identifier.save(scratch)
            with explaining(uri):
                attach_model(uri, run_id, Path(scratch), with_code=True)
            tracker.send("fit", record)
        if tracker.outage():
            raise UserError(tracker.outage())
    return f"runs:/{run_id}/model"
