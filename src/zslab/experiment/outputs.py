"""The files of a job's folder. metrics.json comes last, so it marks a whole one."""

import json
import shutil
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from zslab.data.task import Trial
from zslab.evaluate.accuracy import per_class
from zslab.evaluate.ranking import Ranking
from zslab.experiment.locations import CONFIG, WINNERS
from zslab.experiment.monitor import Monitor
from zslab.experiment.plan import Job
from zslab.runtime.arrays import Floats, Indices
from zslab.runtime.files import atomic, write_json, write_table, write_text

METRICS = "metrics.json"
DETAILS = "details.json"
PREDICTIONS = "predictions.tsv"
PER_CLASS = "per_class.tsv"
CONFUSIONS = "confusions.tsv"
CURVES = "curves.tsv"
SEEN_UNSEEN = "seen_unseen.tsv"
SCORES = "scores.npz"
SNAPSHOT = "snapshot.npz"
_ALL = (METRICS, DETAILS, PREDICTIONS, PER_CLASS, CONFUSIONS, CURVES, SEEN_UNSEEN, SCORES, SNAPSHOT)

_WORST_CONFUSIONS = 50


def clear(folder: Path) -> None:
    for name in (*_ALL, WINNERS, "error.txt"):
        (folder / name).unlink(missing_ok=True)


def begin(job: Job) -> None:
    """Save the config, and clear an earlier job's results so that none passes for this one's."""
    clear(job.folder)
    write_text(job.folder / CONFIG, yaml.safe_dump(job.resolved, sort_keys=False))
    overrides = [line.removeprefix("++") for line in job.overrides]
    write_text(job.folder / ".hydra/overrides.yaml", yaml.safe_dump(overrides))


def carry_over(job: Job, earlier: str, run_id: str) -> bool:
    """Bring a finished run's files from its `earlier` folder, if that still holds them."""
    folder = Path(earlier)
    if not (folder / METRICS).exists():
        return False
    if json.loads((folder / DETAILS).read_bytes())["run_id"] != run_id:
        return False
    if folder != job.folder:
        begin(job)
        for name in reversed(_ALL):
            if (folder / name).exists():
                with atomic(job.folder / name) as scratch:
                    shutil.copyfile(folder / name, scratch)
    return True


def finish(job: Job, metrics: Mapping[str, float], details: Mapping[str, Any]) -> None:
    write_json(job.folder / DETAILS, details)
    write_metrics(job.folder, metrics, job.config.dataset.simulated)


def write_metrics(folder: Path, metrics: Mapping[str, float], simulated: bool) -> None:
    write_json(folder / METRICS, {**metrics, "simulated": True} if simulated else metrics)


def write_tested(job: Job, trial: Trial, predicted: Indices) -> list[Path]:
    names, truth = trial.task.classes.answer_names(), trial.truth
    answers, counts, accuracy = per_class(truth, predicted == truth)
    kinds = np.where(np.isin(answers, trial.task.seen), "seen", "unseen")
    worst = np.argsort(accuracy, kind="stable")
    wrong = predicted != truth
    confusions = Counter(zip(names[truth[wrong]], names[predicted[wrong]], strict=True))
    tables: dict[str, tuple[tuple[str, ...], Any]] = {
        PREDICTIONS: (
            ("id", "truth", "predicted"),
            zip(trial.ids, names[truth], names[predicted], strict=True),
        ),
        PER_CLASS: (
            ("class", "kind", "queries", "accuracy"),
            ((names[answers[i]], kinds[i], counts[i], accuracy[i].round(2)) for i in worst),
        ),
        CONFUSIONS: (
            ("truth", "predicted", "queries"),
            ((*pair, count) for pair, count in confusions.most_common(_WORST_CONFUSIONS)),
        ),
    }
    for name, (header, rows) in tables.items():
        write_table(job.folder / name, header, rows)
    return [job.folder / name for name in tables]


def write_ranked(job: Job, trial: Trial, ranking: Ranking, scores: Floats | None) -> list[Path]:
    """Returns the files that are small enough for MLflow."""
    if scores is not None:
        names = trial.task.classes.answer_names()[trial.task.candidates]
        arrays = {"scores": scores, "ids": trial.ids.astype(str), "candidates": names.astype(str)}
        _write_arrays(job.folder / SCORES, arrays)
    if not trial.is_seen.any():
        return []
    write_table(job.folder / SEEN_UNSEEN, ("penalty", "seen", "unseen"), ranking.curve().tolist())
    return [job.folder / SEEN_UNSEEN]


def write_monitored(job: Job, monitor: Monitor) -> list[Path]:
    if job.stage == "test" and (snapshot := monitor.diagnose.snapshot()):
        _write_arrays(job.folder / SNAPSHOT, snapshot)
    if not monitor.points:
        return []
    write_table(job.folder / CURVES, ("name", "value", "step"), monitor.points)
    return [job.folder / CURVES]


def _write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)
