"""A job's result, and the files of its folder. metrics.json comes last, and marks a whole one."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import yaml

from zslab.data.task import Trial
from zslab.evaluate.accuracy import per_class
from zslab.evaluate.ranking import Ranking
from zslab.experiment.config.overrides import bare
from zslab.experiment.config.plan import Job
from zslab.experiment.tracking.monitor import Monitor
from zslab.runtime.arrays import Array, Indices
from zslab.runtime.folder import Folder
from zslab.runtime.locations import CONFIG, SERIES
from zslab.runtime.secrets import redact

METRICS = "metrics.json"
DETAILS = "details.json"
OVERRIDES = ".hydra/overrides.yaml"
ERROR = "error.txt"
PREDICTIONS = "predictions.tsv"
PER_CLASS = "per_class.tsv"
CONFUSIONS = "confusions.tsv"
CURVES = "curves.tsv"
SEEN_UNSEEN = "seen_unseen.tsv"
SCORES = "scores.npz"
SNAPSHOT = "snapshot.npz"

HEADERS = {
    PREDICTIONS: ("id", "truth", "predicted"),
    PER_CLASS: ("class", "kind", "queries", "accuracy"),
    CONFUSIONS: ("truth", "predicted", "queries"),
    CURVES: ("name", "value", "step"),
    SEEN_UNSEEN: ("penalty", "seen", "unseen"),
}

_WORST_CONFUSIONS = 50
_DUMPER = yaml.CSafeDumper if yaml.__with_libyaml__ else yaml.SafeDumper


@dataclass(frozen=True)
class Result:
    """A job that was scored, and then failed to write its files, has `metrics` and an `error`."""

    job: Job
    metrics: dict[str, float] = field(default_factory=dict)
    error: str | None = None


def expected_files(job: Job) -> list[str]:
    """The files that a job may write, which must not be the user's."""
    names = [CONFIG, OVERRIDES, METRICS, DETAILS, ERROR]
    names += [CURVES] * (job.config.trains or job.config.transductive)
    if job.stage == "test":
        names += [PREDICTIONS, PER_CLASS, CONFUSIONS, SEEN_UNSEEN, SNAPSHOT]
        names += [SCORES] * job.config.export_scores
    return names


def begin(job: Job) -> None:
    """Clear an earlier attempt's files, so that none passes for this one's, and save the config."""
    folder = Folder(job.folder)
    folder.clear(keep=[SERIES])
    folder.write_text(CONFIG, config_text(job))
    folder.write_text(OVERRIDES, _as_yaml([bare(line) for line in job.overrides]))


def config_text(job: Job) -> str:
    """The job's resolved config, with no password in it."""
    return redact(_as_yaml(job.resolved))


def _as_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_DUMPER, sort_keys=False)


def finish(result: Result, details: Mapping[str, Any]) -> None:
    folder = Folder(result.job.folder)
    folder.write_json(DETAILS, {**details, "label": result.job.label})
    write_metrics(folder, result.metrics, result.job.config.dataset.simulated)


def write_metrics(folder: Folder, metrics: Mapping[str, float], simulated: bool) -> None:
    folder.write_json(METRICS, {**metrics, "simulated": True} if simulated else metrics)


def read_json(folder: Folder, name: str) -> dict[str, Any]:
    """A JSON file that zslab wrote, or nothing if it is absent or is not as it was written."""
    return json.loads((folder.path / name).read_bytes()) if folder.owns(name) else {}


def finished_result(job: Job, series: str) -> Result | None:
    """The result in the job's folder, if an earlier attempt at its command left it whole."""
    folder = Folder(job.folder)
    metrics, details = read_json(folder, METRICS), read_json(folder, DETAILS)
    is_its_own = (details.get("series"), details.get("label")) == (series, job.label)
    if not (metrics and is_its_own and folder.is_whole()):
        return None
    return Result(job, {name: value for name, value in metrics.items() if name != "simulated"})


def write_tables(
    job: Job, trial: Trial, predicted: Indices, ranking: Ranking | None, monitor: Monitor
) -> None:
    """Write the training curves, and for a tested job its predictions and their summaries."""
    folder, names = Folder(job.folder), trial.task.classes.answer_names()
    tables: dict[str, Any] = {CURVES: monitor.points} if monitor.points else {}
    if job.stage == "test":
        tables |= _test_tables(trial, predicted, names)
        _write_arrays(folder, SNAPSHOT, monitor.diagnostics.snapshot())
    if ranking and trial.is_seen.any():
        tables[SEEN_UNSEEN] = ranking.curve().tolist()
    if ranking and ranking.scores is not None:
        labels = {
            "ids": trial.ids.astype(str),
            "candidates": names[trial.task.candidates].astype(str),
        }
        _write_arrays(folder, SCORES, {"scores": ranking.scores, **labels})
    for name, rows in tables.items():
        has_species = name in (PREDICTIONS, CONFUSIONS) and _true_species(trial, names)
        folder.write_table(name, [*HEADERS[name], *["true_species"] * bool(has_species)], rows)


def _true_species(trial: Trial, names: Array) -> list[Array]:
    """One more column under `open_set`, where `truth` gives a held-out species' genus alone."""
    return [names[trial.labels]] if len(trial.task.genera) and trial.labels is not None else []


def _test_tables(trial: Trial, predicted: Indices, names: Array) -> dict[str, Any]:
    truth, wrong = trial.truth, predicted != trial.truth
    answers, counts, accuracy = per_class(truth, ~wrong)
    kinds = np.where(np.isin(answers, trial.task.seen), "seen", "unseen")
    worst = np.argsort(accuracy, kind="stable")
    columns = [names[truth], names[predicted], *_true_species(trial, names)]
    confusions = Counter(zip(*(column[wrong] for column in columns), strict=True))
    commonest = confusions.most_common(_WORST_CONFUSIONS)
    return {
        PREDICTIONS: zip(trial.ids, *columns, strict=True),
        PER_CLASS: ((names[answers[i]], kinds[i], counts[i], accuracy[i].round(2)) for i in worst),
        CONFUSIONS: ((*mistake[:2], count, *mistake[2:]) for mistake, count in commonest),
    }


def _write_arrays(folder: Folder, name: str, arrays: Mapping[str, Any]) -> None:
    if arrays:
        with folder.open(name, "wb") as file:
            np.savez(file, **arrays)
