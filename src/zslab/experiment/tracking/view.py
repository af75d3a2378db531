"""Addresses in MLflow's dashboard, and the view of the runs that `zslab ui` opens on."""

import json
import time
from collections.abc import Sequence
from urllib.parse import quote

from zslab.experiment.tracking.store import Experiment, all_experiments, client_for

_TRAINING = "workflowType=machine_learning"  # Without it, pages open in their GenAI form.
_VIEW = "zslab"
_VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"
_SCORES = [f"metrics.`{s}/{name}`" for s in ("test", "val") for name in ("harmonic", "unseen")]
_DATASET, _NAME = "attributes.`Dataset`", "attributes.`Run Name`"


def first_page(uri: str) -> str:
    """The runs of the environment's experiment, or else of the newest run's."""
    client, experiment = client_for(uri), Experiment.chosen().find(uri)
    if experiment is None:
        experiments = {found.experiment_id: found for found in all_experiments(uri)}
        if not (newest := client.search_runs(list(experiments), max_results=1)):
            return f"#/experiments?{_TRAINING}"
        experiment = experiments[newest[0].info.experiment_id]
    if _VIEW_TAG not in experiment.tags and experiment.lifecycle_stage == "active":
        client.set_experiment_tag(experiment.experiment_id, _VIEW_TAG, _saved_view())
    return f"#/experiments/{experiment.experiment_id}/runs?{_TRAINING}&viewStateShareKey={_VIEW}"


def compare_page(experiment: str, runs: Sequence[str]) -> str:
    """It loads these runs itself, where the Compare button takes only those that the list has."""
    runs_, experiments = (json.dumps(ids, separators=(",", ":")) for ids in (runs, [experiment]))
    return f"#/compare-runs?{_TRAINING}&experiments={experiments}&runs={runs_}"


def artifact_page(experiment: str, run: str, name: str) -> str:
    return f"#/experiments/{experiment}/runs/{run}/artifacts/{quote(name)}?{_TRAINING}"


def _saved_view() -> str:
    """Whole names, and the scores beside them, as the dashboard's Views menu would save that."""
    state = {
        "selectedColumns": [_DATASET, *_SCORES],
        "columnOrder": [_NAME, *_SCORES, _DATASET],
        "columnWidths": {_NAME: 440} | dict.fromkeys(_SCORES, 125),
    }
    now = int(time.time() * 1000)
    return json.dumps({"name": "zslab: scores", "createdAt": now, "state": json.dumps(state)})
